"""Every command gives the same answers on every Python."""

from pathlib import Path

import pytest
from extensions.packages import faults_of

LEXICON = ["--package", "lexicon"]
FAULT = "iterator-outlives-lexicon"
TITLE = "lexicon.EntryIterator from lexicon.Lexicon.__iter__: owner dropped"
# The sweeps' title for meaning-borrowed depends on which value they meet first, so its own script
# stands for it.
TITLES = {
    FAULT: TITLE,
    "merge-with-itself": "lexicon.Lexicon.merge: freed inside the call",
    "lexicon-init-skipped": "lexicon.Lexicon: ",
    "speller-init-raised": "lexicon.Speller: used after its constructor raised",
    "failed-speller-frees-twice": "lexicon.Speller.__init__: error path of a refused allocation",
}
# The owner dies as a function returns, whose frame the interpreter has already unlinked.
SCRIPT = """\
import lexicon
def entries():
    words = lexicon.Lexicon("English")
    words.define("fen", "a marsh")
    return iter(words)
kept = entries()
print(next(kept).word)
"""


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_doctor(python):
    python.mend()
    done = python.dangle("doctor", *LEXICON)
    assert done.returncode == 0
    assert "it made and dropped an object" in done.stdout
    assert "degraded" not in done.stdout


def test_fuzz_names_each_fault(python):
    python.plant(*TITLES)
    done = python.sweep()
    assert done.returncode == 1
    titles = [finding["title"] for finding in python.findings()]
    assert [each for each in TITLES.values() if not any(each in it for it in titles)] == [], titles
    assert not list(Path("out").glob("unconfirmed/*"))


@pytest.mark.parametrize("name", ["plain.py", "façade 字.py"])
def test_stress_names_the_lines(python, name):
    python.plant(FAULT)
    done = python.dangle("stress", "--out=out", "--", python.path, write(name, SCRIPT))
    [finding] = python.findings()
    assert (done.returncode, finding["title"].endswith(TITLE)) == (1, True)
    assert "degraded" not in done.stderr
    sites = [finding["sites"][event] for event in ("allocated", "freed", "used")]
    # Before 3.11, nothing leads to a frame that is returning, so its caller's line is named.
    lines = (3, 6 if python.version in ("3.9", "3.10") else 5, 7)
    assert [(Path(it["file"]).name, it["line"]) for it in sites] == [(name, n) for n in lines]


def test_stress_names_a_miscounted_reference(python):
    [fault] = [it for it in faults_of("lexicon") if it.name == "meaning-borrowed"]
    python.plant(fault.name)
    done = python.dangle("stress", "--out=out", "--", python.path, write("it.py", fault.script))
    [finding] = python.findings()
    assert done.returncode == 1
    assert "lexicon.Entry.meaning: one reference too few" in finding["title"]


@pytest.mark.parametrize("value", ["[1, 2]", "dict(a=1)", "tuple([1, 2])"])
def test_a_container_that_python_would_keep_for_reuse_is_seen_to_die(python, value):
    if python.version.endswith("t"):
        pytest.skip("a free-threaded build keeps its free lists")
    python.plant("meaning-borrowed")
    script = f"import lexicon\nwords = lexicon.Lexicon('English')\nwords.define('fen', {value})\n"
    script += "entry = words[0]\nwords.clear()\nentry.meaning\nentry.meaning\ngo_on = 1\n"
    python.dangle("stress", "--fence=all", "--out=out", "--", python.path, write("it.py", script))
    [finding] = python.findings()
    assert "lexicon.Entry.meaning: one reference too few" in finding["title"]
    assert finding["sites"]["used"]["line"] == 7


@pytest.mark.parametrize("options", [[], ["--release=early"], ["--fence=all"]], ids=str)
def test_stress_passes_an_intact_library(python, options):
    python.mend()
    script = write("all.py", "".join(fault.script for fault in faults_of("lexicon")))
    done = python.dangle("stress", *LEXICON, *options, "--", python.path, "-Werror", script)
    assert done.returncode == 0
    assert "checked the extension modules of lexicon" in done.stderr


def test_stress_releases_early_and_reduces(python):
    python.plant(FAULT)
    script = "import lexicon\nwords = lexicon.Lexicon('English')\nwords.define('fen', 'a marsh')\n"
    script += "padding = 1\nkept = iter(words)\nprint(next(kept).word)\n"
    options = ["--release=early", "--reduce", "--out=out"]
    done = python.dangle("stress", *options, "--", python.path, write("long.py", script))
    [reduced] = Path("out").glob("findings/*/repro.py")
    assert done.returncode == 1
    assert "padding" not in reduced.read_text()


def test_repro_reads_an_issue(python):
    issue = write("issue.md", f"It crashes:\n\n```python\nimport os\n{SCRIPT}```\n")
    write("ast.py", "raise SystemExit('the current folder was on the module path')")
    python.plant(FAULT)
    done = python.run(python.path.with_name("dangle"), "repro", issue, "--runs=1")
    assert (done.returncode, TITLE in done.stdout) == (1, True)
    python.mend()
    assert python.run(python.path.with_name("dangle"), "repro", issue, "--runs=1").returncode == 0


def test_every_module_imports(python):
    code = """if True:
        import dangle, importlib, pathlib
        home = pathlib.Path(dangle.__file__).parent
        for pattern in ("*.py", "paste/*.py", "reduce/*.py", "inside/*.py", "profiles/*/**/*.py"):
            for file in home.glob(pattern):
                name = ".".join(file.relative_to(home.parent).with_suffix("").parts)
                if file.stem not in ("__main__", "pytest_schedulers"):  # The last needs xdist.
                    print(importlib.import_module(name).__name__)
    """
    done = python.run("-Werror", "-c", code)
    assert (done.returncode, "dangle.machine\n" in done.stdout) == (0, True)


def test_the_pytest_plugin(python):
    python.plant(FAULT)
    suite = f"""
import lexicon, pytest
def test_dangles():
    exec({SCRIPT!r}, {{}})
@pytest.mark.dangle_leaks
def test_is_sound():
    lexicon.Lexicon("English")
"""
    done = python.run("-m", "pytest", "--dangle", "-Werror", write("test_it.py", suite))
    assert (done.returncode, TITLE in done.stdout) == (1, True)
    assert "1 failed, 1 passed" in done.stdout


@pytest.mark.parametrize(
    "command",
    [
        "dangle doctor --package lexicon",
        "dangle fuzz --package lexicon --time 1",
        "dangle repro test_it.py",
        "dangle stress -- PYTHON test_it.py",
        "dangle stress -- sh wrapper.sh",
        "dangle record --package lexicon --out out -- sh wrapper.sh",
        "pytest --dangle test_it.py",
    ],
)
def test_another_free_threaded_build_is_refused_by_name(refused, command):
    write("test_it.py", "import lexicon\ndef test(): lexicon.Lexicon('English')\ntest()\n")
    write("wrapper.sh", f"exec '{refused.path}' test_it.py")
    words = [refused.path if it == "PYTHON" else it for it in command.split()]
    done = refused.run("-m", *words)
    assert done.returncode == (pytest.ExitCode.USAGE_ERROR if words[0] == "pytest" else 2)
    assert "is a free-threaded build of Python 3." in done.stdout + done.stderr
