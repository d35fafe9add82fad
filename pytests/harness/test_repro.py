"""`dangle repro`, end to end, on pasted scripts and logs."""

import json
import os
from pathlib import Path

import pytest
from builds import SAFE_MLIR, dangle, stock
from extensions.packages import install

REPORTS = Path(__file__).parent / "testdata" / "reports"
SETUP = """\
from mlir import ir
ctx = ir.Context()
ctx.allow_unregistered_dialects = True
module = ir.Module.parse('%0 = "a.b"() : () -> i32', ctx)
op = module.body.operations[0].operation
"""


@pytest.fixture
def upstream():
    return stock("mlir-19.1.7")


def repro(file, *flags, runs=1, **options):
    done = dangle("repro", file, "--json", "--runs", runs, *flags, **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize(
    ("report", "freed", "used", "verdict"),
    [
        ("script-in-fence.md", "return module", "print(op)", "bug"),
        ("script-mixed-with-shell.md", "erase()", "print(value.type)", "misuse"),
        ("test-fragment.md", "erase()", "print(len(block.arguments))", "misuse"),
    ],
)
def test_sample_script(upstream, report, freed, used, verdict):
    status, answer = repro(REPORTS / report, *upstream.flags, runs=2)
    (result,) = answer["results"]
    finding = result["finding"]
    assert (status, result["failed"], result["package"]) == (1, True, "mlir")
    assert (finding["kind"], finding["verdict"]) == ("use-after-free", verdict)
    assert "Module.parse" in finding["sites"]["allocated"]["source"]
    assert freed in finding["sites"]["freed"]["source"]
    assert finding["sites"]["used"]["source"] == used
    assert finding["reproduced"] == {"runs": 2, "failures": 2}


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        ("definitions-never-called.md", "it only defines Loader"),
        ("fragment-without-imports.md", "Output, VmInstance, VmModule, binary, load_vm_module"),
    ],
)
@pytest.mark.parametrize("build", ["mlir-19.1.7", "jaxlib-0.10.2"])
def test_sample_that_cannot_run(build, report, reason):
    done = dangle("repro", REPORTS / report, *stock(build).flags)
    assert (done.returncode, reason in done.stderr) == (2, True), done.stderr
    assert "symbolizer" not in done.stdout


@pytest.mark.parametrize(
    ("report", "use"),
    [
        ("definitions-never-called.md", "mlir::Operation::print("),
        ("first-frame-on-fence-line.md", "demo::NameTable::rebuild("),
        ("lldb-backtrace.md", "mlir::Operation::getContext("),
    ],
)
def test_sample_backtrace_starts_at_the_use(upstream, report, use):
    log = repro(REPORTS / report, *upstream.flags)[1]["log"]
    assert log["sites"]["used"]["frames"][0].startswith(use)


def test_a_valid_file_runs_as_it_is():
    flags = stock("jaxlib-0.10.2").flags
    scripts = REPORTS.parent / "scripts"
    status, answer = repro(scripts / "no-break-space-in-literal.py", *flags)
    assert (status, answer["results"][0]["outcome"]) == (0, "passes")
    finding = repro(scripts / "latin-1-script.py", *flags)[1]["results"][0]["finding"]
    assert (finding["kind"], finding["sites"]["used"]["line"]) == ("use-after-free", 9)


def test_syntax_that_only_the_target_knows_is_no_error(upstream, tmp_path):
    script = "from mlir import ir\ntype Contexts = list[ir.Context]\nir.Context()\n"
    (tmp_path / "new.py").write_text(script)
    done = dangle("repro", tmp_path / "new.py", "--show", *upstream.flags)
    assert (done.returncode, done.stdout) == (0, script)


def test_sample_faulthandler_log():
    status, answer = repro(REPORTS / "faulthandler-only.txt")
    assert (status, answer["results"]) == (0, [])
    assert answer["log"]["detail"] == "Segmentation fault"
    assert [frame["line"] for frame in answer["log"]["python"]] == [22, 9, 22]


def test_saved_findings_replay_and_rank_against_the_sample_asan_log(upstream, tmp_path):
    out = tmp_path / "results"
    own_op = SETUP + "del op\nmodule.operation.erase()\ndel module\n"
    ids = [
        repro("-", *upstream.flags, "--out", out, input=script)[1]["results"][0]["finding"]["id"]
        for script in (own_op, SETUP + "value = op.result\nop.erase()\nprint(value)\n")
    ]
    status, answer = repro(REPORTS / "asan-double-free.log", "--known", out)
    assert (status, answer["log"]["kind"]) == (0, "double-free")
    assert all(site["frames"] for site in answer["log"]["sites"].values())
    grades = [(match["id"], match["grade"]) for match in answer["matches"]]
    assert grades == [(ids[0], "close"), (ids[1], "possible")]

    status, answer = repro(out / "findings" / ids[1], *upstream.flags, "--known", out)
    assert status == 1
    assert (answer["matches"][0]["id"], answer["matches"][0]["grade"]) == (ids[1], "same-id")


def resave(text):
    stamped = "".join(f"2026-01-02T03:04:05.678Z \x1b[36m{x}\x1b[0m\n" for x in text.splitlines())
    yield text.replace("\n", "\r\n").encode("utf-16")
    yield text.replace("    ", "\t").encode("utf-8-sig")
    yield stamped.replace("    ", "\u00a0" * 4).encode()


@pytest.mark.parametrize("report", sorted(REPORTS.iterdir()), ids=lambda path: path.name)
def test_a_sample_reads_the_same_however_it_was_saved(report, tmp_path):
    flag = "--show" if "```py" in report.read_text() else "--json"
    expected = dangle("repro", report, flag).stdout
    assert expected
    for content in resave(report.read_text()):
        variant = tmp_path / f"caf\u00e9 {report.name}"
        variant.write_bytes(content)
        assert dangle("repro", variant, flag).stdout.expandtabs(4) == expected


def test_builds_are_compared_in_a_table(upstream):
    script = SETUP + "value = op.result\nop.erase()\nprint(value.type)\n"
    flags = [*upstream.flags, *stock("jaxlib-0.1.75").flags, *SAFE_MLIR.flags]
    done = dangle("repro", "-", "--runs", "1", *flags, input=script)
    rows = done.stdout.splitlines()
    assert done.returncode == 1, done.stderr
    assert "FAILS" in rows[1] and "FAILS" in rows[2] and "refuses" in rows[3]
    assert f"First that fails: {upstream.python}" in done.stdout
    assert f"Last that fails:  {stock('jaxlib-0.1.75').python}" in done.stdout


@pytest.mark.parametrize(
    ("tail", "status", "outcome", "reason"),
    [
        ("print(op)\n", 0, "passes", "no failure"),
        ("op.erase()\nprint(op.name)\nprint('end')\n", 0, "refuses", "invalidated"),
        ("op.no_such_call()\n", 2, "cannot-run", "AttributeError"),
        ("ir.Module.parse('not IR', ctx)\n", 2, "cannot-run", "parse"),
        ("raise RuntimeError('erased')\n", 2, "cannot-run", "at line 6"),
        ("print(op\n", 2, "cannot-run", "syntax error at line 6"),
        ("import sys\nsys.exit(77)\n", 2, "cannot-run", "status 77"),
    ],
)
def test_endings_that_are_no_failure(tail, status, outcome, reason):
    code, answer = repro("-", input=SETUP + tail)
    (result,) = answer["results"]
    assert (code, result["outcome"], result["failed"]) == (status, outcome, False)
    assert reason in result["reason"]


def test_a_script_that_never_calls_the_binding_does_not_pass(tmp_path):
    defines = "class Builder:\n    def build(self):\n        return ir.Context()\n"
    for number, text in enumerate([defines, "print(ir)\n"]):
        script = tmp_path / f"idle{number}.py"
        script.write_text("from safe_mlir import ir\n" + text)
        status, answer = repro(script)
        assert (status, answer["results"][0]["outcome"]) == (2, "cannot-run")


def test_a_crash_that_the_fill_pattern_hides_is_found(tmp_path):
    """The fence fills new memory with "*", and on that the script raises before it can crash."""
    script = (
        "import ctypes, lexicon\nlexicon.Lexicon('a')\nmalloc = ctypes.CDLL(None).malloc\n"
        "malloc.restype = ctypes.c_void_p\n"
        "if ctypes.string_at(malloc(64), 4) == b'****':\n    raise ValueError('garbage')\n"
        "ctypes.string_at(8)\n"
    )
    status, answer = repro("-", *install(tmp_path, "lexicon").flags, input=script)
    finding = answer["results"][0]["finding"]
    assert (status, finding["kind"], finding["plain_run"]) == (1, "crash", "dies of SIGSEGV")
    assert finding["detector"] == "reuse"


@pytest.mark.parametrize(
    ("tail", "status", "outcome"),
    [
        ("for _ in range(14):\n    time.sleep(0.05)\n    print(op)\n", 0, "passes"),
        ("time.sleep(600)\n", 1, "fails"),
    ],
    ids=["slow", "stuck"],
)
def test_only_a_script_that_makes_no_progress_hangs(tail, status, outcome):
    code, answer = repro("-", "--timeout", "0.6", input=f"import time\n{SETUP}{tail}")
    (result,) = answer["results"]
    assert (code, result["outcome"]) == (status, outcome), result["reason"]
    assert not result["failed"] or result["finding"]["kind"] == "hang"


def test_pressure_rises_to_forced_collection():
    script = (
        "import weakref\nfrom safe_mlir import ir\nclass Node: pass\nnode = Node()\n"
        "node.self, node.context = node, ir.Context()\n"
        "watch = weakref.ref(node)\ndel node\nprint(1)\nassert watch(), 'refcount: collected'\n"
    )
    done = dangle("repro", "-", "--runs", "1", input=script)
    assert done.returncode == 1, done.stderr
    assert "gc always" in done.stdout and "refcount" in done.stdout


def test_a_mode_that_ran_out_of_time_is_not_said_to_have_passed():
    script = f"import gc, time\n{SETUP}gc.callbacks.append(lambda *_: time.sleep(600))\n"
    script += "gc.set_threshold(0)\nprint(op)\ngc.callbacks.clear()\n"
    status, answer = repro("-", "--timeout", "0.6", input=script)
    reason = answer["results"][0]["reason"]
    assert (status, "gc always" in reason) == (0, False)
    assert "With a collection at every line it ran out of time" in reason


def test_a_generated_script_keeps_its_cause_and_the_contract_sets_the_status():
    script = "# cause: Value after erase\n# verdict: misuse\nassert False, 'stale-handle: moved'\n"
    status, answer = repro("-", "--contract", "upstream", input=script)
    finding = answer["results"][0]["finding"]
    assert (status, finding["kind"], finding["verdict"]) == (0, "stale-handle", "misuse")
    assert finding["id"].startswith("value-after-erase-")


@pytest.mark.parametrize(
    ("content", "size", "complaint"),
    [
        (b" \r\n", None, "is empty"),
        (bytes(range(256)) * 4, None, "is binary"),
        (b"It crashes. Please fix it.\n", None, "neither a Python script nor a crash report"),
        (b"x = 1\n" * 400_000, None, "limit of 2 MiB"),
        (b"log\n", 513 << 20, "limit of 512 MiB"),
    ],
    ids=["empty", "binary", "prose", "long script", "long log"],
)
def test_bad_input_is_refused(tmp_path, content, size, complaint):
    file = tmp_path / "report"
    file.write_bytes(content)
    os.truncate(file, size or len(content))
    done = dangle("repro", file)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_a_crash_at_the_end_of_a_long_log_is_found():
    text = "[ 12%] Building object\n" * 200_000 + (REPORTS / "asan-double-free.log").read_text()
    assert repro("-", input=text)[1]["log"]["kind"] == "double-free"


PROGRAM = """\
dangle-program 1
v0 = context.new
v1 = module.parse context=v0 source=one
v2 = module.operation module=v1
op.erase op=v2
drop value=v2
drop value=v1
"""


def test_a_program_replays_and_a_search_matches_its_finding(upstream, tmp_path):
    """The search starts with the finding in its folder, so that the test needs no luck."""
    status, answer = repro("-", *upstream.flags, "--out", tmp_path, input=PROGRAM)
    finding = answer["results"][0]["finding"]
    assert (status, finding["sites"]["freed"]["source"]) == (1, "op.erase()")
    search = ["--search", "0.5", "--out", tmp_path]
    status, answer = repro(REPORTS / "asan-double-free.log", *upstream.flags, *search)
    assert (status, answer["results"][0]["finding"]["id"]) == (1, finding["id"])


def test_a_search_says_when_nothing_matches():
    status, answer = repro(REPORTS / "asan-double-free.log", "--search", "0.5")
    assert status == 0 and "no matching failure" in answer["results"][0]["reason"]


def test_a_program_is_shown_as_a_script_and_a_malformed_one_is_refused():
    assert (
        "op.erase()" in dangle("repro", "-", "--show", input=PROGRAM.replace("\n", "\r\n")).stdout
    )
    done = dangle("repro", "-", input=PROGRAM + "no.such_action\n")
    assert done.returncode == 2 and "no.such_action" in done.stderr


def test_a_handle_that_a_pass_invalidated_is_a_safe_refusal():
    script = SETUP + "PassManager.parse('builtin.module(cse)', ctx).run(module.operation)\n"
    assert (
        repro("-", input=script + "print(op)\nprint(1)\n")[1]["results"][0]["outcome"] == "refuses"
    )
    unknown = script.replace("cse", "no-such-pass")
    assert repro("-", input=unknown)[1]["results"][0]["outcome"] == "cannot-run"
