"""The HTML report, as headless Chromium shows it."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from builds import dangle
from result_folders import AWKWARD, SCRIPT, write_awkward_finding, write_mixed_run, write_summary

# Uses the page as a reader would, and leaves what it saw in the title.
READER = """<script>
const all = (selector) => Array.from(document.querySelectorAll(selector));
const texts = (selector) => all(selector).map((element) => element.textContent);
function filterBy(values) {
  for (const field of all("#filter input, #filter select")) {
    field.value = values[field.name] ?? "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const visible = (selector) => all(selector).filter((element) => element.checkVisibility());
  return [visible(".finding").map((element) => element.id.replace("finding-", "")),
          visible(".group").length, texts("output")[0]];
}
const seen = {
  words: filterBy({ words: "TITLE eraseframe" }),
  kind: filterBy({ kind: "abort" }),
  both: filterBy({ verdict: "bug", status: "known" }),
  labels: filterBy({ class: "leak", origin: "own" }),
  nothing: filterBy({ words: "(.*" }),
  cleared: filterBy({}),
  linked: all(".finding[open]").map((element) => element.id),
  marks: all("#finding-fresh [data-mark]").map((line) => [line.dataset.mark, line.textContent]),
  script: texts("#finding-fresh .script")[0],
  stacks: texts("#finding-fresh .site .telling"),
  tags: texts(".finding > summary .tag"),
  planted: all(".planted, .script b").length,
  awkward: texts("#finding-awkward :is(.title, .site code, .log pre), h1, .names li"),
  squares: all(".by-handle i").map((square) => [square.title, square.className]),
  lines: all("svg .line").map((line) => line.getBBox().height > 0),
  loaded: all("[src], link").length + performance.getEntriesByType("resource").length,
};
document.title = encodeURIComponent(JSON.stringify(seen));
</script>"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        pytest.skip("chromium is not on PATH; set CHROMIUM to name another browser of its family")
    out = tmp_path_factory.mktemp("page")
    write_mixed_run(out)
    write_awkward_finding(out)
    write_summary(
        out,
        package=AWKWARD,
        python=AWKWARD,
        contract="upstream",
        timeline=[{"seconds": n, "coverage": 90 * n, "findings": n} for n in range(1, 7)],
        grid=[
            ["Block", "erased", "print", 0],
            ["Block", "alive", "print", 1200],
            [AWKWARD, AWKWARD, AWKWARD, 3],
        ],
        api_not_reached=[AWKWARD],
    )
    page = out / "report.html"
    assert dangle("report", out, "--html", page).returncode == 0
    page.write_text(page.read_text() + READER)
    flags = [
        *("--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"),
        *("--disable-quic", "--disable-component-update", "--disable-sync"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={out / 'profile'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    command = [chromium, *flags, "--dump-dom", page.as_uri() + "#finding-listed"]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(unquote(re.search("<title>(.*?)</title>", dom)[1]))


def test_page_in_a_browser(seen):
    """One test, so that parallel runs start one browser."""
    assert seen["words"] == [["erased"], 1, "1 of 6"]
    assert seen["kind"] == [["returned"], 1, "1 of 6"]
    assert seen["both"] == [["listed"], 1, "1 of 6"]
    assert seen["labels"] == [["gone"], 1, "1 of 6"]
    assert seen["nothing"] == [[], 0, "0 of 6"]
    everything = ["fresh", "awkward", "erased", "listed", "gone", "returned"]
    assert seen["cleared"] == [everything, 3, "6 of 6"]
    assert seen["tags"] == ["new", "new", "allowed", "known", "fixed", "back-again", "flaky"]
    assert seen["linked"] == ["finding-listed"]

    lines = SCRIPT.splitlines(keepends=True)
    assert seen["marks"] == [["allocated", lines[3]], ["freed", lines[5]], ["used", lines[6]]]
    assert seen["script"] == SCRIPT
    assert seen["stacks"] == ["mlirBlockGetFirstOperation\n"] * 3

    assert seen["planted"] == 0
    assert [text[: len(AWKWARD)] for text in seen["awkward"]] == [AWKWARD] * 5
    assert seen["squares"] == [
        [f"{AWKWARD}: 3", "few"],
        ["print: 1,200", "many"],
        ["print: not tried", "untried"],
    ]
    assert seen["lines"] == [True, True]
    assert seen["loaded"] == 0
