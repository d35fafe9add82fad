"""What release 0.1.0 stored opens whole, and the bugs that it accepted stay known."""

import json
import shutil
from pathlib import Path

import pytest
import tomllib
from builds import dangle, stock
from campaigns import findings_in, summary_of

TESTDATA = Path(__file__).parent / "testdata"
RELEASED = TESTDATA / "released" / "0.1.0"
KNOWN = RELEASED / "known-bugs.toml"
BUGS = tomllib.loads(KNOWN.read_text())["bug"]
# Enough to replay what is stored, and to draw nothing that fails.
IDLE = ["--time", "0.1", "--jobs", "1", "--no-discovery", "--no-seeds", "--only", "context.new"]


@pytest.fixture
def jaxlib():
    return stock("jaxlib-0.10.2")


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(RELEASED / "results", tmp_path / "results")


def files_in(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


@pytest.mark.parametrize("form", [[], *([f"--{it}", "-"] for it in ("html", "junit", "markdown"))])
def test_report_shows_every_finding(results, form):
    done = dangle("report", results, "--check", *form)
    assert (done.returncode, done.stderr) == (1, "")
    assert all(it["id"] in done.stdout for it in findings_in(results).values())
    assert dangle("report", results, "--check", "--known", KNOWN, *form).returncode == 0
    assert files_in(results) == files_in(RELEASED / "results")


def test_merge_loses_no_field_and_no_file(results, tmp_path):
    out = tmp_path / "merged"
    assert dangle("merge", results, "--out", out).returncode == 0
    before, after = files_in(results), files_in(out)
    for name, content in before.items():
        if name.name == "finding.json":
            assert json.loads(after[name]).items() >= json.loads(content).items()
        elif name.name not in ("report.md", "summary.json"):
            assert after[name] == content
    earlier, merged = summary_of(results), summary_of(out)
    for summary in earlier, merged:  # Merging sorts the names, and counts the findings afresh.
        summary["api_reached"].sort()
        summary["api_not_reached"].sort()
        for sample in summary["timeline"]:
            del sample["findings"]
    assert {key: merged[key] for key in earlier} == earlier
    assert dangle("report", out, "--check", "--known", KNOWN).returncode == 0


def test_a_campaign_resumes_with_its_actions_and_its_bugs_stay_known(jaxlib, results, tmp_path):
    flags = [*jaxlib.flags, "--actions", RELEASED / "actions.toml", "--known", KNOWN]
    shutil.move(results / "corpus", tmp_path)  # Its programs would meet bugs that are not listed.
    done = dangle("fuzz", *flags, *IDLE, "--only", "op.first_operand_type", "--out", results)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "5 findings: 5 known" in done.stdout and "not seen" not in done.stdout
    findings = findings_in(results).values()
    assert {it["status"] for it in findings} == {"still-failing"}
    assert {id for it in findings for id in [it["id"], *it["aliases"]]} >= {it["id"] for it in BUGS}
    assert summary_of(results)["programs"] > summary_of(RELEASED / "results")["programs"]

    known = shutil.copy(KNOWN, tmp_path)
    assert "0 added, 5 already listed" in dangle("accept", results, "--known", known).stdout
    assert dangle("merge", RELEASED / "results", results, "--out", results).returncode == 0
    assert "5 findings: 5 known" in dangle("report", results, "--known", KNOWN).stdout


def test_a_fresh_campaign_replays_the_known_bug_file(jaxlib, tmp_path):
    done = dangle("fuzz", *jaxlib.flags, *IDLE, "--known", KNOWN, "--out", tmp_path)
    assert (done.returncode, "5 findings: 5 known" in done.stdout) == (0, True), done.stdout


def test_every_stored_program_is_read(jaxlib):
    """A program with a step that cannot be read is refused."""
    programs = [*RELEASED.glob("results/corpus/*"), *RELEASED.glob("results/*/*/program.txt")]
    actions = dangle("doctor", *jaxlib.flags, "--actions", RELEASED / "actions.toml", "--list")
    listed = {line.split()[1].rstrip(":") for line in actions.stdout.splitlines()}
    for program in programs:
        for line in program.read_text().splitlines()[1:]:
            assert line.rpartition(" = ")[2].split()[0] in listed, program.name


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug["id"])
def test_an_accepted_script_is_known_to_stress_and_repro(jaxlib, tmp_path, bug):
    script = tmp_path / "script.py"
    lines = bug["script"].splitlines(keepends=True)
    script.write_text("".join(line for line in lines if not line.startswith("#")))
    done = dangle("stress", "--known", KNOWN, "--out", tmp_path, "--", jaxlib.python, script)
    assert (done.returncode, "known: " in done.stdout + done.stderr) == (0, True), done.stderr
    assert dangle("report", tmp_path, "--check", "--known", KNOWN).returncode == 0
    done = dangle("repro", script, *jaxlib.flags, "--known", KNOWN, "--json", "--runs", "1")
    matches = json.loads(done.stdout)["matches"]
    assert (bug["id"], "same-id") in [(match["id"], match["grade"]) for match in matches]


def test_an_entry_does_not_hide_a_bug_that_only_shared_its_id(jaxlib, tmp_path):
    accepted, other = (
        next(TESTDATA.glob(f"causes/*/*/{it}-op-erased.py")) for it in ("used", "module")
    )
    known = tmp_path / "known.toml"
    known.write_text(
        '[[bug]]\nid = "use-after-free-release-after-erase-1fd041a3"\nkind = "use-after-free"\n'
        f"script = {json.dumps(accepted.read_text())}\n"
    )
    for script, status in (accepted, 0), (other, 1):
        out = tmp_path / script.stem
        dangle("stress", "--out", out, "--", jaxlib.python, script)
        (finding,) = findings_in(out).values()
        assert finding["aliases"] == ["use-after-free-release-after-erase-1fd041a3"]
        assert dangle("report", out, "--check", "--known", known).returncode == status
        assert dangle("stress", "--known", known, "--", jaxlib.python, script).returncode == status
        done = dangle("repro", script, *jaxlib.flags, "--known", known, "--runs", "1")
        assert ("Known: the same id" in done.stdout) == (status == 0)
