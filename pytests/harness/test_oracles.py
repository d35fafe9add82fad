"""Each oracle fires on a fault, planted through an action file or shipped in a stock build."""

import json
import subprocess

import pytest
from builds import ROOT, SAFE_MLIR, dangle, environment, stock

START = "dangle-program 1\nctx = context.new\n"
MODULE = "module = module.parse context=ctx source=nested\nop = module.child module=module\n"


def run_program(folder, steps, build=SAFE_MLIR, fault=None):
    program, actions = folder / "program.txt", folder / "actions.toml"
    program.write_text(START + steps)
    actions.write_text(
        '[imports]\natexit = "import atexit"\n'
        '[[action]]\nname = "fault"\ntakes = ["op: Operation"]\n'
        f"python = '''{fault or 'pass'}'''\n"
    )
    return dangle("repro", program, *build.flags, "--actions", actions, "--json", "--out", folder)


def replay(folder, steps, build=SAFE_MLIR, fault=None):
    done = run_program(folder, steps, build, fault)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["results"][0]["finding"]


@pytest.mark.parametrize(
    ("fault", "then", "kind"),
    [
        (None, "op.name op=op\nexit\n", None),
        ("ctypes.string_at(8)", "", "crash"),
        ("while True: pass", "", "hang"),
        ("ctypes.pythonapi.Py_IncRef(ctypes.py_object(ir.Block))", "", "refcount"),
        ("ctypes.pythonapi.Py_IncRef(ctypes.py_object($op))", "", "leak"),
        ("ctypes.pythonapi.PyMem_RawMalloc(2000)", "", "leak"),
        ("$op.erase()", "op.name op=op\n", "stale-handle"),
        (
            "$op.detach_from_parent()",
            "b = module.body module=module\nblock.length block=b\n",
            "wrong-result",
        ),
        ("atexit.register(ctypes.string_at, 8)", "exit\n", "crash"),
    ],
)
def test_planted(tmp_path, fault, then, kind):
    finding = replay(tmp_path, MODULE + "fault op=op\n" + then, fault=fault)
    assert (finding and finding["kind"]) == kind


def test_one_script_that_is_too_big_for_the_fence_is_no_broken_set_up(tmp_path):
    in_a_script = "list(map(ctypes.CDLL(None).malloc, [250_000] * 4500))"
    fault = f'{in_a_script} if "__file__" in globals() else ctypes.string_at(8)'
    done = run_program(tmp_path, MODULE + "fault op=op\n", fault=fault)
    assert "but not as a script (the fence ran out of pages" in done.stderr


def test_garbage_is_no_drift_where_an_exit_that_could_not_run_stands_for_the_teardown(tmp_path):
    steps = [
        "fault op=op",
        "op.erase op=op",
        "never = context.of value=op",
        *(f"drop value={name}" for name in ("op", "module", "ctx")),
        "exit.entered context=never\n",
    ]
    fault = "cycle = [ir.Block]; cycle.append(cycle)"
    assert replay(tmp_path, MODULE + "\n".join(steps), fault=fault) is None


@pytest.mark.parametrize(
    ("build", "steps", "kind", "cause", "verdict"),
    [
        (
            "jaxlib-0.10.2",
            MODULE + "drop value=module\nop.print op=op\n",
            "use-after-free",
            "child after Module dropped",
            "bug",
        ),
        (
            "jaxlib-0.10.2",
            MODULE + "b = op.block op=op\nop.erase op=op\nblock.count_arguments block=b\n",
            "use-after-free",
            "Block after erase",
            "misuse",
        ),
        (
            "mlir-19.1.7",
            MODULE + "drop value=module\nm = module.parse context=ctx source=nested\n"
            "new = module.child module=m\n",
            "stale-handle",
            "stale entry in the live map after Module dropped",
            "bug",
        ),
        (
            "jaxlib-0.1.75",
            "t = type.parse context=ctx\nmhlo_dialect.TokenType.__init__/wrong value=t given=two\n",
            "uninitialized",
            "constructor given wrong arguments",
            "bug",
        ),
    ],
)
def test_shipped(tmp_path, build, steps, kind, cause, verdict):
    finding = replay(tmp_path, steps, stock(build))
    assert (finding["kind"], finding["cause"], finding["verdict"]) == (kind, cause, verdict)


def test_a_crash_in_the_teardown_becomes_a_line_of_the_script(tmp_path):
    steps = MODULE + "top = module.operation module=module\nop.erase op=top\n"
    finding = replay(tmp_path, steps, stock("jaxlib-0.10.2"))
    assert finding["cause"] == "erase of a Module's own op"
    assert finding["sites"]["freed"]["source"] == "op.erase()"
    assert finding["sites"]["used"]["source"].startswith("del ")


def test_steps_that_play_no_part_are_left_out_of_the_script(tmp_path):
    noise = "l = location.unknown context=ctx\nmodule.print module=module\nr = op.region op=op\n"
    replay(tmp_path, MODULE + noise + "drop value=module\nop.print op=op\n", stock("jaxlib-0.10.2"))
    (script,) = tmp_path.glob("findings/*/repro.py")
    assert script.read_text().splitlines()[2:] == [
        "from jaxlib.mlir import ir",
        "",
        "ctx = ir.Context()",
        "ctx.allow_unregistered_dialects = True",
        """module = ir.Module.parse('%0 = "t.a"() : () -> i32', ctx)""",
        "op = module.body.operations[0].operation",
        "del module",
        "str(op)",
    ]


def test_a_crash_while_a_server_warms_up_does_not_end_the_run(tmp_path):
    """A server parses every sample text as it starts. This one crashes only without the fence."""
    program, actions = tmp_path / "program.txt", tmp_path / "actions.toml"
    program.write_text(START + MODULE)
    actions.write_text("""
[imports]
os = "import os"
[choices]
fickle = [{ name = "a", python = "'' if 'DANGLE_GUARD' in os.environ else ctypes.string_at(8)" }]
[[action]]
name = "parse_fickle"
takes = ["context: Context", "source: fickle"]
gives = "Module"
effect = "parse"
python = "$out = ir.Module.parse($source, $context)"
""")
    done = dangle("repro", program, *SAFE_MLIR.flags, "--actions", actions)
    assert done.returncode == 0, done.stderr


def test_a_malformed_program_is_status_2(tmp_path):
    (tmp_path / "program.txt").write_text(START + "op.erase op=ctx\n")
    done = dangle("repro", tmp_path / "program.txt")
    assert done.returncode == 2
    assert "line 3: op cannot be a Context" in done.stderr


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('name = "x"', "actions.toml:1: this entry needs 'python'"),
        ('name = "x"\npython = "1"\ntakes = ["a: Opp"]', "actions.toml:1: unknown type 'Opp'"),
        ('name = "x"\npython = "$a"', "uses $a, which it neither takes nor gives"),
        ('name = "x"\npython = "1 +"', "its Python is not valid"),
        ('name = "x"\npython = "1"\neffect = "erase"', "does not fit what it takes"),
        ('name = "drop"\npython = "1"', "already defined"),
        ('name = "x"\npyton = "1"', "actions.toml:3: unknown key 'pyton'"),
    ],
)
def test_a_wrong_action_file_names_the_cause(tmp_path, entry, message):
    (tmp_path / "actions.toml").write_text("[[action]]\n" + entry)
    done = dangle("doctor", "--no-discovery", "--actions", tmp_path / "actions.toml")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    "seed",
    [
        file
        for target in ("lifetime", "pass", "adaptor")
        for file in sorted((ROOT / "corpus" / f"{target}_fuzzer").iterdir())
    ],
    ids=lambda file: file.name,
)
def test_a_seed_is_a_valid_program_whose_script_is_safe(seed):
    """CTest replays the seeds too, but there a step that does not parse is left out."""
    shown = dangle("repro", seed, "--show")
    assert shown.returncode == 0, shown.stderr
    done = subprocess.run(
        [SAFE_MLIR.python, "-c", shown.stdout],
        env={**environment(), "PYTHONPATH": str(ROOT / "build" / "release" / "python")},
        capture_output=True,
        text=True,
    )
    refusal = done.stderr.strip().rpartition("\n")[2].partition(":")[0]
    refusals = "RuntimeError", "ValueError", "TypeError", "safe_mlir.ir.MLIRError"
    assert done.returncode == 0 or refusal in refusals, done


def test_a_crash_in_a_rehearsal_is_no_finding(tmp_path):
    pipeline = '"builtin.module(func.func(convert-to-llvm))"'
    fault = f"""module = ir.Module.parse("func.func @f() {{ return }}", $op.context)
try:
    passmanager.PassManager.parse({pipeline}, $op.context).run(module.operation)
except ir.MLIRError as error:
    assert "crashes MLIR" in str(error)
else:
    ctypes.string_at(8)
del module"""
    assert replay(tmp_path, MODULE + "fault op=op\nexit\n", fault=fault) is None
