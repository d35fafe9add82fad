"""`dangle merge` and `dangle accept`."""

import fcntl
import json

import pytest
import tomllib
from builds import dangle
from markdown_it import MarkdownIt
from result_folders import (
    SCRIPT,
    site,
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
    (runs[1] / "recordings/files").mkdir(parents=True)
    for name in ("a.py", "files/b.pdb"):
        (runs[1] / "recordings" / name).write_text(name)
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
    assert snapshot(out / "recordings") == snapshot(runs[1] / "recordings")
    summary = json.loads((out / "summary.json").read_text())
    assert summary["findings"] == ["alone", "half-fixed", "shared", "steady"]
    assert (summary["programs"], summary["steps"], summary["cpu_seconds"]) == (2400, 18000, 40)
    assert summary["grid"] == [["Block", "erased", "print", 4]]
    assert (summary["api_reached"], summary["api_not_reached"]) == (["a", "b"], ["c"])
    timeline = [(at["seconds"], at["programs"], at["findings"]) for at in summary["timeline"]]
    assert timeline == [(10, 1200, 3), (20, 2400, 4)]


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("folded", "members", "known"),
    [("", ["old"], "listed"), ("", ["old", "new"], ""), ("one fix", ["old", "new"], "listed")],
)
def test_merge_does_not_excuse_a_new_member_of_a_group(tmp_path, order, folded, members, known):
    diagnosis = {"hazard": "owner-dropped", "folded": folded}
    write_finding(tmp_path / "a", "group", diagnosis=diagnosis, also_in=["old"], known="listed")
    write_finding(tmp_path / "b", "group", diagnosis=diagnosis, also_in=members)
    dangle("merge", *order, "--out", "all", cwd=tmp_path)
    assert stored(tmp_path / "all", "group")["known"] == known


NEW_FIELDS = {
    "class": "constructor",
    "origin": "inherited",
    "aliases": ["old-id"],
    "also_in": ["Chain"],
    "status": "cannot-run",
    "status_reason": "no module grids",
    "plain_run": "exits with 0",
    "diagnosis": {
        "hazard": "never-constructed",
        **dict.fromkeys(["handle", "given_by", "ended_by", "failed_in", "folded"], "Grid"),
    },
    "environment": {
        "python": "3.12.4",
        "distribution": "grid-tools",
        "version": "0.7.3",
        "platform": "linux-x86-64",
        "dangle": "0.2.0",
    },
}


def test_merge_keeps_every_field(tmp_path):
    first, second, out = (tmp_path / name for name in ("first", "second", "all"))
    write_finding(first, "alone", **NEW_FIELDS)
    write_finding(first, "shared", **NEW_FIELDS)
    write_finding(second, "shared", status="in-baseline", aliases=["older-id"])
    write_summary(first, fail_on=["own"], total_cpu_seconds=50)
    write_summary(second, fail_on=["leak"])
    assert dangle("merge", first, second, "--out", out).returncode == 0
    assert stored(out, "alone").items() >= NEW_FIELDS.items()
    both = NEW_FIELDS | {"aliases": ["old-id", "older-id"]}
    assert stored(out, "shared").items() >= both.items()
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["fail_on"], summary["total_cpu_seconds"]) == (["leak", "own"], 70)

    write_summary(second)
    dangle("merge", out, second, "--out", out)
    assert json.loads((out / "summary.json").read_text())["fail_on"] == []
    accept = ["accept", out, "--known", tmp_path / "known.toml", "--id"]
    assert "1 added" in dangle(*accept, "older-id").stdout
    assert "several findings" in dangle(*accept, "old-id").stderr


def test_merge_loses_nothing_that_is_damaged(runs):
    first, second = runs
    for file in ("summary.json", "findings/shared/finding.json"):
        (first / file).write_text("{")
    (second / "findings/alone/finding.json").write_text("[")
    done = dangle("merge", *runs, "--out", first)
    assert (done.returncode, "alone/finding.json" in done.stderr) == (0, True)
    files = snapshot(first)
    assert files["damaged/summary.json"] == files["damaged/shared/finding.json"] == b"{"
    assert (stored(first, "shared")["hits"], files["findings/alone/finding.json"]) == (7, b"[")


def test_the_issue_text_is_ready_to_file(tmp_path):
    frames = ["abort (libc.so.6+0x1)", "Grid<std::pair<int, int> >::at(int) (grids.so+0x2)"]
    log = "terminate called after throwing 'std::out_of_range'\n  what():  row 9\n#0 0x1 abort\n"
    sites = {"used": site(7, frames=[*frames, "PyObject_Size (python3.12+0x3)"])}
    write_finding(tmp_path / "run", "a", kind="abort", log=log, sites=sites, **NEW_FIELDS)
    dangle("merge", tmp_path / "run", "--out", tmp_path / "all")
    text = (tmp_path / "all/findings/a/report.md").read_text()
    for words in (
        "**Package:** grid-tools 0.7.3\n",
        "**Python:** 3.12.4 on linux-x86-64\n",
        "**A plain run:** exits with 0\n",
        "**Class:** constructor\n",
        "what():  row 9\n```",
        "```text\nused:\n  Grid::at\n```",
    ):
        assert words in text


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
