"""What an ExecutionEngine compiles, links and keeps alive."""

import ctypes
import gc
import os
import re
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from lib.jit_support import ExecutionEngine, engine_of, parse
from safe_mlir import ir
from safe_mlir.execution_engine import runner_libraries

Action = ctypes.CFUNCTYPE(None)
PING = """
llvm.func @_mlir_ciface_ping()
llvm.func @_mlir_ciface_go() {
  llvm.call @_mlir_ciface_ping() : () -> ()
  llvm.return
}"""
ADD = "func.func @add(%a: i32, %b: i32) -> i32 { %c = arith.addi %a, %b : i32\n return %c : i32 }"
HOOK = "llvm.mlir.global_{0} {0} = [@_mlir_ciface_go], priorities = [0 : i32], data = [#llvm.zero]"


def pinging(action, text=PING):
    engine = ExecutionEngine(parse(text))
    engine.register_runtime("ping", Action(action))
    return engine


@pytest.mark.parametrize("page", ["jit.md", "adaptors.md"])
def test_the_examples_in_the_docs_run(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize("level", range(4))
def test_the_level_drives_passes_and_code_generation(level):
    # Only an optimiser sees through the memory.
    engine = engine_of(
        """llvm.func @_mlir_ciface_folds() -> i1 {
          %one = llvm.mlir.constant(1 : i32) : i32
          %cell = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
          llvm.store %one, %cell : i32, !llvm.ptr
          %read = llvm.load %cell : !llvm.ptr -> i32
          %known = "llvm.intr.is.constant"(%read) : (i32) -> i1
          llvm.return %known : i1
        }""",
        opt_level=level,
    )
    assert engine.invoke("folds") == (level > 0)
    assert engine.opt_level == level


@pytest.mark.parametrize("level", [-1, 4, 100, 1 << 70])
def test_other_levels_are_a_value_error(level):
    with pytest.raises(ValueError, match="0 to 3"):
        ExecutionEngine(parse(PING), opt_level=level)


def body(*lines):
    return "llvm.func @_mlir_ciface_go() {\n" + "\n".join(lines) + "\nllvm.return }"


@pytest.mark.parametrize(
    ("text", "error", "why"),
    [
        (ADD, ir.MLIRError, "lower_to_llvm"),
        ("%0 = llvm.mlir.constant(1 : i32) : i32", ir.MLIRError, "top of a module"),
        (body("%0 = arith.constant 1 : i32"), ir.MLIRError, "arith.constant"),
        (body('llvm.call_intrinsic "llvm.nothing"() : () -> ()'), ir.MLIRError, "intrinsic"),
        (
            body('llvm.inline_asm has_side_effects "nonsense", "" : () -> ()'),
            RuntimeError,
            "nonsense",
        ),
        (body("nvvm.barrier0"), RuntimeError, "Cannot select"),
        (body() + "llvm.func @ciface_go() { llvm.return }", RuntimeError, "reserved"),
        (body() + "llvm.func @_mlir_memref_to_llvm_free(i32)", RuntimeError, "must have the type"),
    ],
)
def test_a_module_that_cannot_be_compiled_raises(text, error, why):
    with pytest.raises(error, match=why):
        ExecutionEngine(parse(text)).invoke("go")
    assert engine_of(ADD).invoke("add", 1, 2) == 3


def test_an_invalid_module_or_no_module_is_refused():
    module = parse(body())
    module.body.operations[0].regions[0].blocks[0].operations[0].erase()
    with pytest.raises(ir.MLIRError):
        ExecutionEngine(module)
    with pytest.raises(TypeError):
        ExecutionEngine(None)


def test_a_missing_symbol_can_be_supplied_afterwards():
    engine, calls = ExecutionEngine(parse(PING)), []
    with pytest.raises(RuntimeError, match="unresolved symbols: _mlir_ciface_ping"):
        engine.invoke("go")
    engine.register_runtime("ping", Action(lambda: calls.append("replaced")))
    engine.register_runtime("ping", Action(lambda: calls.append("used")))
    gc.collect()
    engine.invoke("go")
    assert calls == ["used"]
    with pytest.raises(RuntimeError, match="linked already"):
        engine.register_runtime("ping", Action(print))


@pytest.mark.parametrize(
    ("name", "callback", "error"),
    [
        ("ping", print, TypeError),
        ("ping", None, TypeError),
        (None, Action(print), TypeError),
        ("ping", ctypes.CFUNCTYPE(None, ctypes.py_object)(print), TypeError),
        ("ping", Action(), ValueError),
        ("go", Action(print), ValueError),
    ],
)
def test_an_unfit_callback_is_refused(name, callback, error):
    with pytest.raises(error):
        ExecutionEngine(parse(PING)).register_runtime(name, callback)


def test_raw_symbols():
    engine, calls = ExecutionEngine(parse(PING)), []
    address = ctypes.cast(Action(lambda: calls.append(1)), ctypes.c_void_p)
    engine.raw_register_runtime("_mlir_ciface_ping", address)
    del address
    gc.collect()
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.raw_lookup("_mlir_ciface_go"))(None)
    assert calls == [1]
    assert engine.raw_lookup("go") == 0
    with pytest.raises(RuntimeError, match="Unknown function ping"):
        engine.lookup("ping")


def test_a_function_keeps_its_code_and_callbacks_and_no_longer():
    calls = []

    def action():
        calls.append(1)

    alive, function = weakref.ref(action), pinging(action).lookup("go")
    del action
    gc.collect()
    function(None)
    assert calls == [1]
    del function
    gc.collect()
    assert alive() is None


def test_a_function_checks_its_packed_array():
    function = engine_of(ADD).lookup("add")
    cells = [ctypes.c_int(value) for value in (2, 3, 0)]
    function((ctypes.c_void_p * 3)(*map(ctypes.addressof, cells)))
    assert cells[2].value == 5
    for packed in (None, 7, (ctypes.c_void_p * 3)(), (ctypes.c_void_p * 1)(8)):
        with pytest.raises(TypeError):
            function(packed)


def test_a_cycle_through_a_callback_is_collected():
    box = []
    box.append(pinging(box.clear))
    alive = weakref.ref(box[0])
    del box
    gc.collect()
    assert alive() is None


def test_a_callback_may_release_its_own_engine():
    def release():
        engine._testing_release()
        gc.collect()

    engine = pinging(release)
    engine.invoke("go")
    with pytest.raises(RuntimeError, match="released"):
        engine.invoke("go")


def test_constructors_and_destructors_may_call_back():
    calls = []
    engine = pinging(lambda: calls.append(engine.lookup("go")), PING + HOOK.format("ctors"))
    engine.initialize()
    engine.initialize()
    assert len(calls) == 1

    other = pinging(lambda: calls.append("end"), PING + HOOK.format("dtors"))
    other.initialize()
    del other
    assert calls[1:] == ["end"]


def test_an_engine_that_was_never_initialised_raises():
    class Skips(ExecutionEngine):
        def __init__(self):
            pass

    for engine in (ExecutionEngine.__new__(ExecutionEngine), Skips()):
        with pytest.raises(RuntimeError, match="never initialised"):
            engine.invoke("go")


def test_a_capsule_shares_the_code():
    engine = engine_of(ADD)
    capsule = engine._CAPIPtr
    engine._testing_release()
    twins = [ExecutionEngine._CAPICreate(capsule) for _ in range(2)]
    del capsule
    assert [twins.pop().invoke("add", 1, 1) for _ in range(2)] == [2, 2]
    with pytest.raises(ValueError, match="expected a capsule named"):
        ExecutionEngine._CAPICreate(ir.Context()._CAPIPtr)


def test_threads_run_at_once_and_outlast_a_release():
    barrier = threading.Barrier(4, action=lambda: engine._testing_release(), timeout=60)
    passed = []
    engine = pinging(lambda: passed.append(barrier.wait()))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(engine.invoke, ["go"] * 4))
    assert sorted(passed) == [0, 1, 2, 3]


def test_a_runner_library_provides_its_symbols(capfd):
    engine = engine_of(
        """func.func private @printMemrefF32(memref<*xf32>) attributes {llvm.emit_c_interface}
        func.func @show(%m: memref<*xf32>) {
          call @printMemrefF32(%m) : (memref<*xf32>) -> ()
          return
        }""",
        shared_libs=[Path(runner_libraries()["mlir_runner_utils"])],
    )
    engine.invoke("show", np.array([1.5, 2.5], np.float32))
    ctypes.CDLL(None).fflush(None)
    assert "[1.5,  2.5]" in capfd.readouterr().out


def test_a_library_with_state_outlives_each_engine():
    text = """func.func private @mlirAsyncRuntimGetNumWorkerThreads() -> index
    func.func @workers() -> index {
      %n = call @mlirAsyncRuntimGetNumWorkerThreads() : () -> index
      return %n : index
    }"""
    libraries = [runner_libraries()["mlir_async_runtime"]]
    for _ in range(2):
        assert engine_of(text, shared_libs=libraries).invoke("workers") > 0


def test_bad_libraries_are_named(tmp_path):
    whole = Path(runner_libraries()["mlir_c_runner_utils"]).read_bytes()
    (tmp_path / "cut.so").write_bytes(whole[:5000])
    (tmp_path / "text.so").write_text("not a library")
    os.mkfifo(tmp_path / "pipe.so")
    for name in ("cut.so", "text.so", "pipe.so", "absent.so", ""):
        with pytest.raises(RuntimeError, match=re.escape(str(tmp_path / name))):
            ExecutionEngine(parse(PING), shared_libs=[tmp_path / name])
    for libraries in ("libm.so.6", [None], None):
        with pytest.raises(TypeError):
            ExecutionEngine(parse(PING), shared_libs=libraries)
    for libraries in ([""], ["a\0b"], ["libm.so.6"] * 1025):
        with pytest.raises(ValueError, match=r"shared.lib"):
            ExecutionEngine(parse(PING), shared_libs=libraries)


ASKING = """
llvm.func @_mlir_ciface_ask(i32) -> i32
llvm.func @_mlir_ciface_until_yes() -> i32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  llvm.br ^again(%zero : i32)
^again(%n: i32):
  %answer = llvm.call @_mlir_ciface_ask(%n) : (i32) -> i32
  %next = llvm.add %n, %one : i32
  %no = llvm.icmp "eq" %answer, %zero : i32
  llvm.cond_br %no, ^again(%next : i32), ^done
^done:
  llvm.return %n : i32
}"""


def asking(function):
    engine = ExecutionEngine(ir.Module.parse(ASKING, ir.Context()))
    engine.register_runtime("ask", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(function))
    return engine


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_in_a_callback_ends_the_call_and_reaches_the_caller(error):
    asked = []

    def ask(n):
        asked.append(n)
        if len(asked) == 3:
            raise error("stop")
        return n == 4

    engine = asking(ask)
    with pytest.raises(error, match="stop"):
        engine.invoke("until_yes")
    assert asked == [0, 1, 2] and engine.invoke("until_yes") == 4


def test_a_callback_that_returns_the_wrong_thing_raises():
    with pytest.raises(TypeError):
        asking(lambda n: None).invoke("until_yes")


def test_an_exception_ends_only_the_innermost_call():
    inner = asking(lambda n: 1 // 0)

    def ask(n):
        with pytest.raises(ZeroDivisionError):
            inner.invoke("until_yes")
        return n == 2

    assert asking(ask).invoke("until_yes") == 2
