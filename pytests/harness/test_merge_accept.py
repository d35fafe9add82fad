"""`dangle merge` and `dangle accept`."""

import fcntl
import json

import pytest
import tomllib
from builds import dangle
from markdown_it import MarkdownIt
from result_folders import (
    SCRIPT,
    write_awkward_finding,
    write_finding,
    write_mixed_run,
    write_summary,
)


def stored(out, id):
    return json.loads((out / "findings" / id / "finding.json").read_text())


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def runs(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    write_finding(first, "shared", script=SCRIPT + "pass\n", hits=5, known="old news")
    write_finding(second, "shared", hits=7)
    write_finding(first, "steady", script=SCRIPT + "pass\n")
    write_finding(second, "steady", reproduced={"runs": 3, "failures": 1})
    write_finding(first, "half-fixed", status="fixed")
    write_finding(second, "half-fixed", status="still-failing")
    write_finding(second, "alone", found_at=4)
    for out, reached, missed in [(first, "a", "b"), (second, "b", "c")]:
        write_summary(
            out,
            package="mlir",
            seconds=10,
            timeline=[{"seconds": 10, "programs": 1200, "coverage": 50}],
            grid=[["Block", "erased", "print", 2]],
            api_reached=[reached],
            api_not_reached=[missed],
        )
        (out / "corpus/pass_fuzzer").mkdir(parents=True)
        for name in ("same", f"pass_fuzzer/{out.name}"):
            (out / "corpus" / name).write_text(name)
        (out / "corpus/clash").write_text(out.name)
    return first, second


def test_merge_adds_up_and_keeps_the_best_script(runs, tmp_path):
    out = tmp_path / "all"
    (runs[0] / "corpus/.draft.1.tmp").write_text("left by a kill")
    assert dangle("merge", *runs, runs[0], "--out", out).returncode == 0
    assert (stored(out, "shared")["hits"], stored(out, "shared")["known"]) == (12, "old news")
    assert (out / "findings/shared/repro.py").read_text() == SCRIPT
    assert (out / "findings/steady/repro.py").read_text() == SCRIPT + "pass\n"
    assert stored(out, "half-fixed")["status"] == "still-failing"
    assert snapshot(out / "corpus") == {
        "same": b"same",
        "clash": b"first",
        "2-clash": b"second",
        "pass_fuzzer/first": b"pass_fuzzer/first",
        "pass_fuzzer/second": b"pass_fuzzer/second",
    }
    summary = json.loads((out / "summary.json").read_text())
    assert summary["findings"] == ["alone", "half-fixed", "shared", "steady"]
    assert (summary["programs"], summary["steps"], summary["cpu_seconds"]) == (2400, 18000, 40)
    assert summary["grid"] == [["Block", "erased", "print", 4]]
    assert (summary["api_reached"], summary["api_not_reached"]) == (["a", "b"], ["c"])
    timeline = [(at["seconds"], at["programs"], at["findings"]) for at in summary["timeline"]]
    assert timeline == [(10, 1200, 3), (20, 2400, 4)]


def test_merge_into_an_input_gives_the_same(runs, tmp_path):
    dangle("merge", *runs, "--out", tmp_path / "all")
    assert dangle("merge", *runs, "--out", runs[0]).returncode == 0
    assert snapshot(runs[0]) == snapshot(tmp_path / "all")


def test_a_refused_merge_changes_nothing(runs, tmp_path):
    first, second = runs
    write_summary(tmp_path / "other", package="jaxlib.mlir")
    before = snapshot(tmp_path)
    for arguments, complaint in [
        ((first, "--out", second), "already holds results"),
        ((first, tmp_path / "other", "--out", tmp_path / "all"), "runs of one package"),
        ((first, tmp_path / "absent", "--out", tmp_path / "all"), "is not a folder"),
        ((first, "--out", first / "corpus/all"), "inside the corpus"),
    ]:
        result = dangle("merge", *arguments)
        assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr
    with open(first / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another dangle is writing" in dangle("merge", *runs, "--out", first).stderr
    assert snapshot(tmp_path) == before


def test_the_issue_text_holds_the_script_and_no_stray_markup(tmp_path):
    write_awkward_finding(tmp_path / "run")
    write_finding(tmp_path / "run", "plain")
    dangle("merge", tmp_path / "run", "--out", tmp_path / "all")
    parser = MarkdownIt("commonmark").enable("table")
    plain = parser.parse((tmp_path / "all/findings/plain/report.md").read_text())
    assert [token.content for token in plain if token.info == "python"] == [SCRIPT]
    awkward = parser.render((tmp_path / "all/findings/awkward/report.md").read_text())
    assert "&lt;img class=planted&gt;" in awkward
    assert not [tag for tag in ("<img", "<b>", "<a ", "<em>", "</script>") if tag in awkward]


def test_accepted_findings_no_longer_fail(tmp_path):
    out, known = tmp_path / "out", tmp_path / "known bugs.toml"
    write_mixed_run(out)
    write_awkward_finding(out)
    assert "1 added" in dangle("accept", out, "--known", known, "--id", "fresh").stdout
    assert dangle("report", out, "--known", known, "--check").returncode == 1
    result = dangle("accept", out, "--known", known, "--reason", 'see "notes"')
    assert "4 added, 1 already listed" in result.stdout
    assert dangle("report", out, "--known", known, "--check").returncode == 0

    file = tomllib.loads(known.read_text())
    bugs = {bug["id"]: bug for bug in file["bug"]}
    assert file["format"] == 1
    assert "gone" not in bugs
    assert (bugs["fresh"]["reason"], bugs["fresh"]["script"]) == ("Title of fresh", SCRIPT)
    assert bugs["erased"]["reason"] == 'see "notes"'


def test_accept_refuses_an_id_that_the_run_lacks(tmp_path):
    write_mixed_run(tmp_path)
    result = dangle("accept", tmp_path, "--known", tmp_path / "known.toml", "--id", "frseh")
    assert (result.returncode, "no finding frseh" in result.stderr) == (2, True)
    assert not (tmp_path / "known.toml").exists()
