"""What would crash or hang MLIR raises, and the helper process stays out of the program's way."""

import collections
import io
import os
import random
import shutil
import time
from pathlib import Path

import pytest
import safe_mlir
from ir_samples import FLAT, body, new_context, run_alone
from ir_samples import context as context
from safe_mlir import ir
from safe_mlir._mlir_libs._mlir.ir import _helper_usage
from safe_mlir.passmanager import PassManager

from lib import single_edits

ADDITION = """func.func @f(%a: f32) -> f32 {
  %0 = arith.addf %a, %a fastmath<fast> : f32
  return %0 : f32 }"""
CYCLE = '%c = arith.constant 1 : i32\n%0 = arith.addi %0, %c : i32\n"t.use"(%0) : (i32) -> ()'
# For scripts that run alone. Each call needs the helper anew.
WORKS = """
import itertools, os, signal, sys, threading, time
numbers = itertools.count()
def works():
    text = f"%0 = index.constant {next(numbers)}"
    module = ir.Module.parse(text, ir.Context())
    assert module.operation.verify() and str(module).startswith("module {")
def helpers():
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if open(f"/proc/{pid}/environ").read().count(f"/no/such/{os.getpid()}/folder"):
                yield int(pid)
        except OSError:
            pass
# The helper inherits this, which tells it from those of other programs.
os.environ["LD_LIBRARY_PATH"] = f"/no/such/{os.getpid()}/folder"
"""


def alone(script):
    done = run_alone(WORKS + script)
    assert done.returncode == 0, done.stderr
    return done.stdout


def requests():
    return _helper_usage()[1]


def canonicalize(module):
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)


def test_random_single_edits_work_or_raise():
    counts = collections.Counter(single_edits.outcomes(range(600)))
    assert counts["valid"] > 150 and counts["invalid"] > 300


def test_deleting_an_attribute_that_has_a_default_restores_it():
    module = ir.Module.parse(ADDITION)
    addition = body(module.body.operations[0]).operations[0]
    del addition.attributes["fastmath"]
    assert str(addition.attributes["fastmath"]) == "#arith.fastmath<none>"
    assert "%0 = arith.addf %arg0, %arg0 : f32" in str(module)


def test_creating_with_a_default_attribute_of_the_wrong_kind_keeps_the_default():
    value = body(ir.Operation.parse(ADDITION)).arguments[0]
    attributes = {"fastmath": ir.UnitAttr.get()}
    op = ir.Operation.create("arith.negf", [value.type], [value], attributes)
    assert str(op.attributes["fastmath"]) == "#arith.fastmath<none>"


def test_a_value_that_feeds_itself_is_refused_without_the_helper():
    module = ir.Module.parse(
        """func.func @f(%m: memref<?xf32>) { affine.for %i = 0 to 4 {
          %0 = affine.apply affine_map<(d) -> (d + 1)>(%i)
          %1 = affine.load %m[%i] : memref<?xf32> }
          return }"""
    )
    loop = body(body(module.body.operations[0]).operations[0])
    loop.arguments[0].replace_all_uses_with(loop.operations[0].result)
    before = requests()
    with pytest.raises(ir.MLIRError, match="does not dominate"):
        module.operation.verify()
    assert '"affine.apply"(%0)' in str(module) and requests() == before


def test_a_pass_that_never_ends_raises_and_changes_nothing():
    module = ir.Module.parse(CYCLE)
    before, held = str(module), module.body.operations[1]
    with pytest.raises(ir.MLIRError, match="does not end"):
        canonicalize(module)
    assert str(module) == before and held.operation.name == "arith.addi"


def test_what_a_python_pass_leaves_is_tried_before_the_next_pass():
    module = ir.Module.parse(CYCLE.replace("addi %0", "addi %c"))

    def tie(op, pass_):
        addition = body(op).operations[1]
        addition.operands[0] = addition.result

    manager = PassManager("builtin.module")
    manager.add(tie)
    manager.add("canonicalize")
    with pytest.raises(ir.MLIRError, match=r"does not end.*was stopped"):
        manager.run(module.operation)


def test_the_deadline_can_be_set(monkeypatch):
    text = "func.func @f() { affine.for %i = 0 to 300000 { %0 = index.add %i, %i }\n return }"
    unroll = PassManager.parse("builtin.module(func.func(affine-loop-unroll{unroll-factor=-1}))")
    module = ir.Module.parse(text)
    monkeypatch.setenv("SAFE_MLIR_DEADLINE", "0.001")
    with pytest.raises(ir.MLIRError, match="SAFE_MLIR_DEADLINE"):
        unroll.run(module.operation)
    monkeypatch.setenv("SAFE_MLIR_DEADLINE", "soon")
    with pytest.raises(ValueError, match="number of seconds"):
        unroll.run(module.operation)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (ir.Type.parse, "!xegpu.tensor_desc<8xnone>"),
        (ir.Type.parse, "!xegpu<tensor_desc<8xnone>>"),
        (ir.Attribute.parse, "affine_map<(d) -> ((d * (-9223372036854775807 - 1)) floordiv -1)>"),
        (ir.Module.parse, r'"\6cinalg.copy"() ({}) : () -> ()'),
    ],
)
def test_text_that_crashes_a_parser_raises(parse, text):
    with pytest.raises(ir.MLIRError, match="crashes MLIR"):
        parse(text)


def test_slashes_in_a_dialects_text_hide_no_nesting():
    with pytest.raises(ValueError, match="nests too deeply"):
        ir.Attribute.parse("[#my.url<http://x>, " + "[" * 200_000 + "]" * 200_001)
    assert str(ir.Attribute.parse("[#my.url<http://x>, // ((\n 1]")) == "[#my.url<http://x>, 1]"


def test_ir_that_the_helper_cannot_rebuild_is_not_trusted():
    module = ir.Module.parse(ADDITION)
    square = ir.AffineDimExpr.get(0) * ir.AffineDimExpr.get(0)
    module.operation.attributes["t.map"] = ir.AffineMapAttr.get(ir.AffineMap.get(1, 0, [square]))
    with pytest.raises(ir.MLIRError, match="cannot read back"):
        module.operation.verify()
    assert '"arith.addf"' in str(module)


def test_verdicts_are_remembered_until_the_ir_changes():
    module = ir.Module.parse(ADDITION.replace("@f", f"@f{os.getpid()}"))
    text, before = str(module), requests()
    twin = ir.Module.parse(ADDITION.replace("@f", f"@f{os.getpid()}"), new_context())
    assert str(module) == str(twin) == text and module.operation.verify()
    assert str(ir.Module.parse(FLAT)) and requests() == before
    module.body.operations[0].attributes["t.new"] = ir.UnitAttr.get()
    assert module.operation.verify() and requests() == before + 1


def test_an_inner_operation_is_verified_with_the_symbols_around_it():
    module = ir.Module.parse(
        """memref.global @g : memref<f32>
        func.func @f() { %0 = memref.get_global @g : memref<f32>\n return }"""
    )
    assert module.body.operations[1].verify()
    PassManager.parse("func.func(canonicalize)").run(module.body.operations[1])
    assert "get_global" not in str(module)


def test_damaged_bytecode_works_or_raises():
    stream, choices = io.BytesIO(), random.Random(1)
    ir.Module.parse(single_edits.SAMPLES[2]).operation.write_bytecode(stream)
    refused = 0
    for _ in range(60):
        damaged = bytearray(stream.getvalue())
        damaged[choices.randrange(4, len(damaged))] = choices.randrange(256)
        try:
            assert str(ir.Module.parse(bytes(damaged)))
        except ir.MLIRError as error:
            assert "bytecode" in str(error)
            refused += 1
    assert refused > 20


def test_the_program_is_never_forked_and_has_no_child():
    script = """
import ctypes
forks = []
before_fork = ctypes.CFUNCTYPE(None)(lambda: forks.append(1))
getattr(ctypes.CDLL(None), "__register_atfork")(before_fork, None, None, None)
works()
try: os.wait()
except ChildProcessError: print(len(forks), "forks, no child")
if os.fork() == 0: os._exit(0)
print(len(forks), flush=True)
"""
    assert alone(script) == "0 forks, no child\n1\n"


def test_it_works_beside_a_numpy_thread():
    script = """
import numpy as np
matrix, stop = np.ones((300, 300)), threading.Event()
def multiply():
    while not stop.is_set(): matrix @ matrix
thread = threading.Thread(target=multiply); thread.start()
try:
    for _ in range(20): works()
finally:
    stop.set(); thread.join()
print("ended")
"""
    assert alone(script) == "ended\n"


def test_it_works_with_the_standard_streams_closed_or_its_descriptor_reused(tmp_path):
    script = f"""
os.close(0); os.close(1)
works()
os.closerange(3, 100)
files = [open({str(tmp_path / "log")!r}, "a") for _ in range(30)]
works()
"""
    alone(script)
    assert (tmp_path / "log").read_text() == ""


def test_signals_for_the_program_are_not_taken_for_crashes():
    script = """
os.setpgid(0, 0)
signal.signal(signal.SIGINT, lambda *_: None)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGINT))
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
for _ in range(100): works()
signal.setitimer(signal.ITIMER_REAL, 0)
print(sys.modules["safe_mlir._mlir_libs._mlir"].ir._helper_usage()[0], "start")
"""
    assert alone(script) == "1 start\n"


def test_it_works_where_a_sandbox_refuses_setsid_and_close_range():
    script = """
import ctypes, errno, select, struct
LOAD, IF_EQUAL, RETURN, FAIL, ALLOW = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
setsid, close_range = {"x86_64": 112, "aarch64": 157}[os.uname().machine], 436
rules = [(LOAD, 0, 0, 0), (IF_EQUAL, 2, 0, setsid), (IF_EQUAL, 1, 0, close_range),
         (RETURN, 0, 0, ALLOW), (RETURN, 0, 0, FAIL | errno.EPERM)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
os.setpgid(0, 0)
prctl, NO_NEW_PRIVILEGES, SECCOMP = ctypes.CDLL(None).prctl, 38, 22
assert prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0
assert prctl(SECCOMP, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
reader, writer = os.pipe()
os.set_inheritable(writer, True)
works()
os.close(writer)
signal.signal(signal.SIGINT, lambda *_: None)
os.killpg(0, signal.SIGINT)
works()
(helper,) = helpers()
print(os.getpgid(helper) == os.getpid(), select.select([reader], [], [], 0)[0] == [reader])
print(sys.modules["safe_mlir._mlir_libs._mlir"].ir._helper_usage()[0], "start")
"""
    assert alone(script) == "True True\n1 start\n"


def test_a_program_that_adopts_orphans_keeps_no_crashed_helper():
    script = """
import ctypes
SET_CHILD_SUBREAPER = 36
assert ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
try: ir.Type.parse("!xegpu.tensor_desc<8xnone>", ir.Context())
except ir.MLIRError as error: print(error)
try: os.wait()
except ChildProcessError: print("no child")
"""
    assert alone(script) == "Unable to parse type: it crashes MLIR\nno child\n"


def test_a_killed_helper_is_replaced_and_the_last_ends_with_the_program():
    script = """
works()
(first,) = helpers()
os.kill(first, signal.SIGKILL)
works()
(second,) = set(helpers()) - {first}
print(second)
"""
    watched = Path(f"/proc/{alone(script).strip()}/exe")
    for _ in range(2000):
        if not watched.exists():
            return
        time.sleep(0.01)
    pytest.fail("the helper outlived its program")


def test_a_forked_child_has_its_own_helper_and_threads():
    script = """
from safe_mlir.passmanager import PassManager
context = ir.Context(); context.enable_multithreading(True)
module = ir.Module.parse("".join(f"func.func @f{i}() {{ return }}" for i in range(50)), context)
def run(): PassManager.parse("builtin.module(func.func(cse))", context).run(module.operation)
run()
child = os.fork()
signal.alarm(120)
run()
for _ in range(30): works()
if child == 0: os._exit(7)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert alone(script) == "7\n"


def test_a_missing_helper_is_an_error_that_names_it(tmp_path, monkeypatch):
    leave_out = shutil.ignore_patterns("safe_mlir_helper", "dialects")
    shutil.copytree(safe_mlir.__path__[0], tmp_path / "safe_mlir", ignore=leave_out)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = run_alone(WORKS + "works()")
    assert (
        f"RuntimeError: cannot start {tmp_path}/safe_mlir/_mlir_libs/safe_mlir_helper"
        in done.stderr
    )
