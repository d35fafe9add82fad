"""`dangle stress` on stock builds, as a user runs it."""

import json
import os
import pty
import subprocess
import sys
import textwrap

import pytest
from builds import ROOT, command, dangle, environment, stock

JAX, OLD_JAX, UPSTREAM = "jaxlib-0.10.2", "jaxlib-0.1.75", "mlir-19.1.7"
PRELUDE = """\
import gc, subprocess, sys, threading, unittest
from {package} import ir
def context():
    made = ir.Context()
    made.allow_unregistered_dialects = True
    return made
def parse():
    return ir.Module.parse('%0 = "x.box"() ({{ ^entry(%v: f32): }}) : () -> f32', context())
"""
OUTLIVES = """
    module = parse()  # allocated
    box = module.body.operations[0]
    del module  # freed
    str(box)  # used
"""
IN_A_CYCLE = """
    ring = [parse()]
    ring.append(ring)
    box = ring[0].body.operations[0]
    del ring  # freed
    str(box)  # used
"""
LOCAL = """
    def first_op(_):
        module = parse()
        return module.body.operations[0]  # freed
    [box] = map(first_op, "x")
    str(box)  # used
"""
# The build, the options, the kind, and a script whose comments mark the lines to be named.
BUGS = {
    "op outlives module": (JAX, [], "use-after-free", OUTLIVES),
    "on Python 3.9": (OLD_JAX, [], "use-after-free", OUTLIVES),
    "on Python 3.12": (UPSTREAM, ["--gc", "off"], "use-after-free", OUTLIVES),
    "with everything fenced": (JAX, ["--fence", "all", "--switch"], "use-after-free", OUTLIVES),
    "owner in a cycle": (JAX, ["--gc", "always"], "use-after-free", IN_A_CYCLE),
    "owner in a local variable": (JAX, [], "use-after-free", LOCAL),
    "local variable on Python 3.12": (UPSTREAM, [], "use-after-free", LOCAL),
    "block of an erased op": (
        JAX,
        ["--package", "jaxlib.mlir"],
        "use-after-free",
        """
        module = parse()
        entry = module.body.operations[0].regions[0].blocks[0]
        module.body.operations[0].erase()  # freed
        worker = threading.Thread(
            target=lambda: len(entry.arguments)  # used
        )
        worker.start()
        """,
    ),
    "pass manager outlives context": (
        JAX,
        [],
        "use-after-free",
        """
        from jaxlib.mlir.passmanager import PassManager
        owner = context()  # allocated
        passes = PassManager(context=owner)
        del owner  # freed
        passes.run(parse().operation)  # used
        """,
    ),
    "code outlives engine": (
        UPSTREAM,
        [],
        "use-after-free",
        """
        from mlir.execution_engine import ExecutionEngine
        text = "llvm.func @_mlir_ciface_idle() { llvm.return }"
        engine = ExecutionEngine(ir.Module.parse(text, context()))
        idle = engine.lookup("idle")
        del engine  # freed
        idle(None)  # used
        """,
    ),
    "constructor reads unbuilt self": (
        OLD_JAX,
        [],
        "uninitialized",
        """
        from jaxlib.mlir.dialects import mhlo
        mhlo.TokenType("wrong", "arguments")  # used
        """,
    ),
    "plain crash behind faulthandler": (
        JAX,
        [],
        "crash",
        """
        import faulthandler; faulthandler.enable()
        module = parse()
        loose = ir.Operation.create("x.loose", loc=module.operation.location)
        loose.move_after(module.body.operations[0])  # used
        """,
    ),
}


@pytest.fixture
def stress(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(body, *options, build=JAX, through=(), **more):
        target = stock(build)
        script = tmp_path / "résumé 例.py"
        script.write_text(PRELUDE.format(package=target.package) + textwrap.dedent(body))
        out = tmp_path / "out"
        done = dangle(
            "stress", "--out", out, *options, "--", *through, target.python, script, **more
        )
        done.findings = [json.loads(path.read_text()) for path in out.glob("*/*/finding.json")]
        return done

    return run


@pytest.mark.parametrize("name", BUGS)
def test_names_the_lines_of_a_bug(stress, tmp_path, name):
    build, options, kind, body = BUGS[name]
    done = stress(body, *options, build=build)
    assert done.returncode == 1, done.stderr
    [finding] = done.findings
    assert finding["kind"] == kind
    for role in ("allocated", "freed", "used"):
        if f"# {role}" not in body:
            continue
        site = finding["sites"][role]
        assert site["file"] == str(tmp_path / "résumé 例.py")
        assert site["frames"] or name == "code outlives engine"
        # What is allocated through a helper is placed in the helper.
        assert site["source"].endswith(f"# {role}") or (role == "allocated" and site["line"] < 9)
        assert site["source"] in done.stdout
    assert "degraded" not in done.stderr
    assert json.loads((tmp_path / "out/summary.json").read_text())["findings"] == [finding["id"]]


def test_forced_collection_is_what_exposes_a_cycle(stress):
    body = "\n    gc.set_threshold(0)" + IN_A_CYCLE
    assert stress(body, "--gc", "off").returncode == 0
    assert stress(body).returncode == 1


@pytest.mark.parametrize("build", [JAX, OLD_JAX, UPSTREAM, "iree"])
def test_correct_code_runs_unchanged(stress, build):
    body = """
        def work():
            for _ in range(3):
                module = parse()
                module.body.operations[0].operation.erase()
                assert "box" not in str(module)
        threads = [threading.Thread(target=work) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(input(), ir.Context._get_live_count(), [p for p in sys.path if "hook" in p])
    """
    done = stress(body, "--switch", build=build, input="typed\n")
    assert (done.returncode, done.stdout, done.findings) == (0, "typed 0 []\n", [])
    first, *others, last = done.stderr.splitlines()
    package = stock(build).package.partition(".")[0]
    assert first.startswith(f"dangle: checked the extension modules of {package}")
    assert all(line.startswith("dangle: to keep its speed") for line in others)
    assert last == "dangle: no findings"


def test_a_commands_own_failure_is_not_a_finding(stress):
    done = stress("sys.exit(5)")
    assert (done.returncode, done.findings) == (2, [])
    assert "failed for its own reasons (exit status 5)" in done.stderr


def test_stops_at_a_subprocess_whose_parent_goes_on(stress, tmp_path):
    done = stress(
        OUTLIVES, through=["sh", "-c", 'PYTHONPATH=/none "$@"; sleep 600', "sh"], timeout=60
    )
    assert done.returncode == 1
    script = tmp_path / "out/findings" / done.findings[0]["id"] / "repro.py"
    assert "sleep 600" in script.read_text()
    compile(script.read_text(), script, "exec")


def test_names_unittest_tests(stress):
    done = stress("""
        class Suite(unittest.TestCase):
            def test_drops(self): Suite.box = parse().body.operations[0]
            def test_prints(self): str(Suite.box)
        unittest.main()
    """)
    assert "Suite.test_drops" in done.stdout
    assert "Suite.test_prints" in done.stdout


def test_a_known_finding_does_not_fail_the_run(stress, tmp_path):
    known = tmp_path / "known.toml"
    [finding] = stress(OUTLIVES).findings
    accepted = dangle("accept", tmp_path / "out", "--known", known, "--reason", "reported")
    assert accepted.returncode == 0, accepted.stderr
    moved = stress("\n\n" + OUTLIVES.replace("box", "renamed"), "--known", known)
    assert moved.returncode == 0
    assert "the rest of that process was not checked" in moved.stderr
    assert [(again["id"], again["hits"]) for again in moved.findings] == [(finding["id"], 2)]
    assert stress(BUGS["block of an erased op"][3], "--known", known).returncode == 1


def test_a_fixed_finding_is_back_again(stress, tmp_path):
    [finding] = stress(OUTLIVES).findings
    [stored] = tmp_path.glob("out/findings/*/finding.json")
    stored.write_text(json.dumps(finding | {"status": "fixed"}))
    assert [again["status"] for again in stress(OUTLIVES).findings] == ["back-again"]


def test_reuse_exposes_a_stale_entry_that_the_fence_hides(stress):
    body = """
        owner = context()
        def fill():
            module = ir.Module.parse('"x.op"() : () -> ()' * 50, owner)
            return module, list(module.body.operations)
        stale = fill()[1]
        module, fresh = fill()
        assert not {id(op.operation) for op in stale} & {id(op.operation) for op in fresh}
    """
    assert stress(body, build=UPSTREAM).returncode == 0
    assert "AssertionError" in stress(body, "--reuse", build=UPSTREAM).stderr


def test_repeats_with_the_next_seed_until_one_fails():
    code = "import os, sys; sys.exit(os.environ['PYTHONHASHSEED'] == '8')"
    done = dangle("stress", "--repeat", 5, "--seed", 7, "--", sys.executable, "-c", code)
    assert "run 2 of 5, --seed 8" in done.stderr
    assert "run 3" not in done.stderr


def test_keeps_the_users_sitecustomize_and_warns_if_nothing_was_checked(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    env = {**environment(), "PYTHONPATH": str(tmp_path)}
    done = dangle("stress", "--", sys.executable, "-c", "pass", env=env)
    assert (done.returncode, done.stdout) == (0, "mine\n")
    assert "nothing was checked" in done.stderr


def test_the_command_can_read_the_terminal():
    ours, theirs = pty.openpty()
    os.write(ours, b"typed\n")
    arguments = ["setsid", "-wc", command(), "stress", "--", "head", "-n", "1"]
    done = subprocess.run(arguments, stdin=theirs, capture_output=True, timeout=30)
    os.close(ours)
    os.close(theirs)
    assert done.stdout == b"typed\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "no-such-command"], "cannot run no-such-command"),
        (["--known", "absent.toml", "--", "true"], "absent.toml"),
        (["--out", "/dev/null/out", "--", "true"], "cannot create"),
        (["--package", "a b", "--", "true"], "not a package name"),
        (["--repeat", "0", "--", "true"], "at least 1"),
        (["--time", "nan", "--", "true"], "--time: must be a number"),
    ],
)
def test_bad_usage(arguments, words):
    done = dangle("stress", *arguments)
    assert done.returncode == 2
    assert words in done.stderr


def test_an_instrumented_build_runs_under_asan(tmp_path):
    if not (ROOT / "build/asan/python/safe_mlir/ir.py").exists():
        pytest.skip("the asan preset is not built")
    script = tmp_path / "planted.py"
    script.write_text(
        "import ctypes, safe_mlir.ir\n"
        "data = bytes(100); address = id(data)\n"
        "del data\n"
        "ctypes.string_at(address, 50)\n"
    )
    done = dangle("stress", "--out", tmp_path, "--", sys.executable, script, preset="asan")
    assert done.returncode == 1, done.stderr
    [path] = tmp_path.glob("findings/*/finding.json")
    finding = json.loads(path.read_text())
    assert finding["detector"].startswith("asan")
    assert [finding["sites"][role]["line"] for role in ("allocated", "freed", "used")] == [2, 3, 4]
