"""`dangle report`: the table, SARIF, JUnit and Markdown."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from builds import command, dangle, environment
from markdown_it import MarkdownIt
from result_folders import (
    AWKWARD,
    site,
    write_awkward_finding,
    write_finding,
    write_mixed_run,
    write_summary,
)

SARIF_SCHEMA = Path(__file__).parent / "testdata" / "sarif-schema-2.1.0.json"


@pytest.fixture
def out(tmp_path):
    folder = tmp_path / "résultats d'été"
    write_mixed_run(folder)
    return folder


def written(out, form):
    file = out.parent / "new folder" / form
    result = dangle("report", out, f"--{form}", file)
    assert result.returncode == 0, result.stderr
    return file.read_text()


def on_terminal(out, **variables):
    ours, theirs = pty.openpty()
    variables = environment() | {"TERM": "xterm", "NO_COLOR": ""} | variables
    subprocess.run([command(), "report", out], stdout=theirs, env=variables, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return shown


def test_table_puts_what_fails_the_run_first(out):
    lines = dangle("report", out).stdout.splitlines()
    assert [line.split()[:3] for line in lines[1:6]] == [
        ["new", "bug", "use-after-free"],
        ["back-again", "bug", "abort"],
        ["allowed", "misuse", "use-after-free"],
        ["known", "bug", "use-after-free"],
        ["fixed", "bug", "leak"],
    ]
    assert "2/3 flaky" in lines[2]
    assert "5 findings: 2 failing, 1 allowed, 1 known, 1 fixed" in lines


def test_misuse_fails_under_the_strict_contract(out):
    write_summary(out, contract="strict")
    assert "5 findings: 3 failing, 1 known, 1 fixed" in dangle("report", out).stdout


def test_colour_only_on_a_terminal_that_wants_it(out):
    assert "\x1b[31m" in on_terminal(out)
    assert "\x1b" not in on_terminal(out, NO_COLOR="1")
    write_awkward_finding(out)
    assert "\x1b" not in dangle("report", out).stdout


def test_sarif_meets_its_schema(out):
    write_awkward_finding(out)
    write_finding(out, "native", script="", sites={"used": {"frames": ["f"]}, "freed": None})
    in_test = {"file": "/a b/test_é.py", "line": 9, "source": "x.name", "frames": []}
    write_finding(out, "suite", script="", sites={"used": in_test})
    log = json.loads(written(out, "sarif"))
    jsonschema.Draft4Validator(json.loads(SARIF_SCHEMA.read_text())).validate(log)

    (run,) = log["runs"]
    results = {each["partialFingerprints"]["dangleFinding/v1"]: each for each in run["results"]}
    assert {each["ruleId"] for each in results.values()} <= {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }
    assert all(rule["fullDescription"] and rule["help"] for rule in run["tool"]["driver"]["rules"])
    assert run["originalUriBaseIds"]["RESULTS"]["uri"] == out.as_uri() + "/"
    places = {id: each["locations"][0]["physicalLocation"] for id, each in results.items()}
    assert places["fresh"]["artifactLocation"]["uri"] == "findings/fresh/repro.py"
    assert places["fresh"]["region"]["startLine"] == 7
    assert places["suite"]["artifactLocation"]["uri"] == "findings/suite/finding.json"
    (step,) = results["suite"]["codeFlows"][0]["threadFlows"][0]["locations"]
    outside = step["location"]["physicalLocation"]["artifactLocation"]
    assert outside == {"uri": "file:///a%20b/test_%C3%A9.py"}
    flow = results["fresh"]["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [step["location"]["message"]["text"] for step in flow] == ["allocated", "freed", "used"]
    assert not {"listed", "gone"} & set(results), "GitHub would open an alert for each"
    assert (results["fresh"]["level"], results["erased"]["level"]) == ("error", "warning")


def test_sarif_points_into_the_repository(tmp_path):
    for folder in (".git", "tests", "src"):
        (tmp_path / folder).mkdir()
    for file in ("tests/test_é.py", "src/grid.cpp", "tests/repro.py"):
        (tmp_path / file).write_text("x.name\n")
    out = tmp_path / "tests/results"
    write_summary(out, package="grids")
    write_finding(out, "script")
    write_finding(out, "suite", sites={"freed": {"file": "test_é.py", "line": 1}, "used": site(7)})
    frames = ["free (libc.so.6+0x1)", "Grid::at(int) /build/checkout/src/grid.cpp:40:3"]
    write_finding(out, "native", sites={"used": site(7, frames=frames)})
    (run,) = json.loads(dangle("report", out, "--sarif", "-", cwd=out.parent).stdout)["runs"]
    places = {
        result["partialFingerprints"]["primaryLocationLineHash"]: (
            place["artifactLocation"]["uri"],
            place["region"]["startLine"],
        )
        for result in run["results"]
        for place in [result["locations"][0]["physicalLocation"]]
    }
    assert places == {
        "script:1": ("tests/results/findings/script/repro.py", 7),
        "suite:1": ("tests/test_%C3%A9.py", 1),
        "native:1": ("src/grid.cpp", 40),
    }
    assert run["automationDetails"]["id"] == "dangle/grids/"


@pytest.fixture
def labelled(tmp_path):
    out = tmp_path / "labelled"
    write_summary(out, cpu_seconds=20, total_cpu_seconds=75)
    write_finding(out, "a-argument", kind="abort", hits=90, **{"class": "argument"})
    write_finding(out, "b-inherited", origin="inherited", hits=50)
    write_finding(out, "c-count", kind="refcount", hits=10)
    write_finding(out, "d-own", title="use-after-free: Grid: owner dropped")
    return out


def ids_in(text):
    return list(dict.fromkeys(re.findall(r"\b[a-d]-(?:argument|inherited|count|own)", text)))


@pytest.mark.parametrize("form", [[], ["--html", "-"], ["--markdown", "-"]], ids=str)
def test_own_lifetime_bugs_come_first_and_filters_narrow_the_list(labelled, form):
    def report(*flags):
        return dangle("report", labelled, *form, *flags).stdout

    whole = report()
    assert ids_in(whole) == ["d-own", "c-count", "b-inherited", "a-argument"]
    assert "Grid: owner dropped" in whole and "use-after-free: Grid" not in whole
    assert "75 s" in whole
    assert ids_in(report("--class", "lifetime,argument")) == ["d-own", "b-inherited", "a-argument"]
    narrow = report("--class", "lifetime", "--origin", "inherited")
    assert ids_in(narrow) == ["b-inherited"] and "The filter hides 3 findings" in narrow


@pytest.mark.parametrize(
    ("stored", "flags", "status", "headline"),
    [
        ([], ["--fail-on", "refcount, inherited"], 1, "2 failing, 2 exempt"),
        ([], ["--fail-on", "leak"], 0, "4 exempt"),
        (["leak"], [], 0, "4 exempt"),
        (["leak"], ["--fail-on", "own"], 1, "3 failing, 1 exempt"),
        ([], ["--class", "leak"], 1, "4 failing"),
    ],
)
def test_fail_on_limits_what_fails(labelled, stored, flags, status, headline):
    write_summary(labelled, fail_on=stored)
    done = dangle("report", labelled, "--check", *flags)
    assert (done.returncode, f"4 findings: {headline}\n" in done.stdout) == (status, True)


@pytest.mark.parametrize("flag", ["--fail-on", "--class", "--origin"])
def test_an_unknown_label_is_refused(labelled, flag):
    done = dangle("report", labelled, flag, "lifetme")
    assert done.returncode == 2
    assert f'{flag} does not know "lifetme"; choose from ' in done.stderr


@pytest.mark.parametrize(
    ("status", "exit_status", "level", "junit"),
    [("in-baseline", 0, "note", "skipped"), ("cannot-run", 1, "error", "failure")],
)
def test_a_status_decides_and_shows_its_reason(tmp_path, status, exit_status, level, junit):
    out = tmp_path / "out"
    write_summary(out)
    write_finding(out, "only", status=status, status_reason="some reason")
    done = dangle("report", out, "--check")
    assert done.returncode == exit_status
    for text in (done.stdout, *(written(out, form) for form in ("html", "markdown", "sarif"))):
        assert f"{status}: some reason" in text.replace("*", "")
    assert json.loads(written(out, "sarif"))["runs"][0]["results"][0]["level"] == level
    assert ElementTree.fromstring(written(out, "junit")).find(".//testcase")[0].tag == junit


@pytest.mark.parametrize("summary", [None, {"programs": 0, "steps": 0}])
def test_a_run_that_never_started_passes_in_no_form(tmp_path, summary):
    out = tmp_path / "out"
    (out / "findings").mkdir(parents=True)
    if summary:
        write_summary(out, **summary)
    done = dangle("report", out, "--check")
    assert (done.returncode, "its run never started" in done.stderr) == (2, True)
    for text in (done.stdout, written(out, "html"), written(out, "markdown")):
        assert "No findings" not in text and "no run that started" in text
    assert ElementTree.fromstring(written(out, "junit")).get("errors") == "1"
    (run,) = json.loads(written(out, "sarif"))["runs"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_junit_fails_only_what_fails_the_run(out):
    write_awkward_finding(out)
    suite = ElementTree.fromstring(written(out, "junit")).find("testsuite")
    assert {case.get("name"): case[0].tag for case in suite} == {
        "awkward": "failure",
        "fresh": "failure",
        "returned": "failure",
        "erased": "skipped",
        "listed": "skipped",
        "gone": "system-out",
    }
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["6", "3", "2"]
    failure = suite.find("testcase[@name='awkward']/failure")
    assert failure.get("message").startswith(AWKWARD)
    assert "del module" in suite.find("testcase[@name='fresh']/failure").text


def test_markdown_keeps_text_as_text(out):
    write_awkward_finding(out)
    tokens = MarkdownIt("commonmark").enable("table").parse(written(out, "markdown"))
    inline = [child for token in tokens for child in token.children or []]
    kinds = {token.type for token in tokens + inline}
    assert not kinds & {"html_block", "html_inline", "link_open", "image", "em_open"}
    assert sum(token.type == "tr_open" for token in tokens) == 1 + 6
    assert sum(token.type == "fence" for token in tokens) == 3
    assert any(token.content.startswith(AWKWARD) for token in inline)
    assert any(token.content == "known: reported upstream" for token in inline)


def test_a_clean_run_passes_in_every_form(tmp_path):
    out = tmp_path / "out"
    write_summary(out)
    assert dangle("report", out, "--check").returncode == 0
    assert json.loads(written(out, "sarif"))["runs"][0]["results"] == []
    assert ElementTree.fromstring(written(out, "junit")).get("failures") == "0"
    assert "No findings" in written(out, "markdown")
    assert "No findings" in written(out, "html")


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_form_on_standard_output_replaces_the_table(out, name):
    assert json.loads(dangle("report", out, "--sarif", name).stdout)["version"] == "2.1.0"


def test_a_link_is_written_through(out, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    dangle("report", out, "--markdown", tmp_path / "link")
    assert "5 findings" in (tmp_path / "real").read_text()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{"format": 1, "id": "a"', "cut short after 23 bytes"),
        ('{"format": 1, "id": "../a", "kind": "leak"}', "is not an id"),
        ('{"format": 1, "id": "a", "kind": "odd"}', 'unknown kind "odd"'),
        ('{"format": 1, "id": "a", "kind": "leak", "hits": -1}', '"hits" must be a number'),
        ('{"format": 1, "id": "a", "title": []}', '"title" has the wrong type'),
        ("[" * 1000, "limit of 32"),
    ],
    ids=range(6),
)
def test_a_damaged_finding_is_named(out, content, complaint):
    (out / "findings/fresh/finding.json").write_text(content)
    result = dangle("report", out)
    assert (result.returncode, "4 findings: 1 failing" in result.stdout) == (0, True)
    assert "fresh/finding.json" in result.stderr
    assert complaint in result.stderr
    assert dangle("report", out, "--check", "--fail-on", "leak").returncode == 2
    assert (out / "findings/fresh/finding.json").read_text() == content


def test_a_newer_format_is_refused(out):
    (out / "findings/fresh/finding.json").write_text('{"format": 2}')
    result = dangle("report", out)
    assert (result.returncode, "upgrade dangle" in result.stderr) == (2, True)


def test_other_folders_are_refused(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        result = dangle("report", folder)
        assert result.returncode == 2
        assert "give the --out folder of a run" in result.stderr
