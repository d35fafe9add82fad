"""Numbers, arrays and ctypes pointers on their way into and out of compiled code."""

import ctypes
import gc
from ctypes import pointer

import numpy as np
import pytest
from lib.jit_support import ExecutionEngine, engine_of, parse
from safe_mlir import runtime
from safe_mlir.passmanager import PassManager

SOURCE = """
memref.global constant @table : memref<2xf32> = dense<[1.0, 2.0]>
func.func @scale(%x: f32, %n: i8) -> f32 {
  %f = arith.sitofp %n : i8 to f32
  %y = arith.mulf %x, %f : f32
  return %y : f32
}
func.func @poke(%m: memref<2x?xf32>, %x: f32) {
  %one = arith.constant 1 : index
  memref.store %x, %m[%one, %one] : memref<2x?xf32>
  return
}
func.func @gather(%m: memref<3xf32, strided<[?], offset: ?>>) -> memref<3xf32> {
  %new = memref.alloc() : memref<3xf32>
  memref.copy %m, %new : memref<3xf32, strided<[?], offset: ?>> to memref<3xf32>
  return %new : memref<3xf32>
}
func.func @same(%m: memref<3xf32>) -> memref<3xf32> { return %m : memref<3xf32> }
func.func @several(%m: memref<f64>, %b: i1) -> (i1, memref<2xf32>, memref<f64>) {
  %t = memref.get_global @table : memref<2xf32>
  return %b, %t, %m : i1, memref<2xf32>, memref<f64>
}
func.func @free(%m: memref<3xf32>) { memref.dealloc %m : memref<3xf32>
  return
}"""
Vector = runtime.make_nd_memref_descriptor(1, ctypes.c_float)


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def described(array):
    return pointer(pointer(runtime.get_ranked_memref_descriptor(array)))


@pytest.fixture(scope="module")
def engine():
    return engine_of(SOURCE)


def test_scalars_in_either_form(engine):
    assert engine.invoke("scale", 1.5, np.int64(-2)) == -3
    result = ctypes.c_float()
    assert engine.invoke("scale", (ctypes.c_float * 1)(2), 4, pointer(result)) is None
    assert result.value == 8


@pytest.mark.parametrize("form", [np.asarray, described])
def test_an_array_is_written_in_place_unless_read_only(engine, form):
    array = floats(2, 2)
    engine.invoke("poke", form(array), 9)
    assert array.tolist() == [[0, 1], [2, 9]]
    frozen = bytes(16)
    engine.invoke("poke", form(np.frombuffer(frozen, np.float32).reshape(2, 2)), 9)
    assert not any(frozen)


def test_results_are_copied_and_counted():
    engine = engine_of(SOURCE)
    assert engine.invoke("gather", floats(6)[::-2]).tolist() == [5, 3, 1]
    flag, table, scalar = engine.invoke("several", np.array(2.5), True)
    engine.invoke("free", floats(3))
    assert engine.buffer_counts == (1, 0, 1, 1)
    del engine
    assert (flag, table.tolist(), scalar.tolist()) == (True, [1, 2], 2.5)


@pytest.mark.parametrize("name", ["gather", "same"])
def test_a_view_of_a_result_keeps_its_memory(name):
    result = pointer(pointer(Vector()))
    engine_of(SOURCE).invoke(name, result, floats(3))
    view = runtime.ranked_memref_to_numpy(result[0])
    engine_of(SOURCE).invoke(name, result, floats(3) + 7)
    del result
    gc.collect()
    assert view.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("scale", (1.0,), TypeError),
        ("scale", (1.0, 1, 1.0), TypeError),
        ("scale", (1.0, 1, None, None), TypeError),
        ("scale", (None, 1), TypeError),
        ("scale", ("1", 1), TypeError),
        ("scale", (1.0, 1.5), TypeError),
        ("scale", (1.0, 256), ValueError),
        ("scale", ((ctypes.c_double * 1)(), 1), TypeError),
        ("scale", ((ctypes.c_float * 0)(), 1), ValueError),
        ("scale", (ctypes.POINTER(ctypes.c_float)(), 1), ValueError),
        ("scale", (ctypes.c_void_p(), 1), TypeError),
        ("scale", (1.0, 1, (ctypes.c_int8 * 1)()), TypeError),
        ("poke", (7, 1), TypeError),
        ("poke", (floats(2, 2).astype(np.int32), 1), TypeError),
        ("poke", (floats(2, 2).astype(object), 1), TypeError),
        ("poke", (floats(2, 2).astype(">f4"), 1), TypeError),
        ("poke", (floats(4), 1), ValueError),
        ("poke", (floats(1, 2), 1), ValueError),
        ("poke", (floats(2, 2).T, 1), ValueError),
        ("poke", (described(floats(1, 2)), 1), ValueError),
        ("poke", (described(floats(2, 2))[0], 1), TypeError),
        ("poke", (pointer(pointer(ctypes.c_int())), 1), TypeError),
        ("same", (pointer(pointer(Vector())),), ValueError),
        ("same", (pointer(ctypes.POINTER(Vector)()), floats(3)), ValueError),
        ("same", (described(np.array(1.0)), floats(3)), TypeError),
        ("same", (described(np.zeros(3)), floats(3)), TypeError),
        ("same", (pointer(pointer((ctypes.py_object * 9)())), floats(3)), TypeError),
    ],
)
def test_wrong_arguments_are_refused(engine, name, args, error):
    with pytest.raises(error, match=name):
        engine.invoke(name, *args)


def test_a_module_lowered_by_hand_takes_descriptors_of_the_right_size():
    module = parse(
        """func.func @first(%m: memref<?xf32>) -> f32 attributes {llvm.emit_c_interface} {
          %zero = arith.constant 0 : index
          %x = memref.load %m[%zero] : memref<?xf32>
          return %x : f32
        }"""
    )
    pipeline = "builtin.module(convert-to-llvm,reconcile-unrealized-casts)"
    PassManager.parse(pipeline, module.context).run(module.operation)
    engine = ExecutionEngine(module)
    assert engine.invoke("first", described(floats(3)[2:])) == 2
    for wrong in (floats(3), described(floats(2, 2)), described(np.array(1, np.float32))):
        with pytest.raises(TypeError, match="argument 1"):
            engine.invoke("first", wrong)


def test_a_callback_sees_a_memref():
    engine = engine_of(
        """func.func private @edit(memref<*xf32>) attributes {llvm.emit_c_interface}
        func.func @go(%m: memref<*xf32>) {
          call @edit(%m) : (memref<*xf32>) -> ()
          return
        }"""
    )

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(runtime.UnrankedMemRefDescriptor))
    def edit(memref):
        runtime.unranked_memref_to_numpy(memref, np.float32)[1] = -1

    engine.register_runtime("edit", edit)
    array = floats(2, 2)
    engine.invoke("go", array)
    assert array.tolist() == [[0, 1], [-1, -1]]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c8", "c16"])
def test_descriptors_round_trip(dtype):
    array = np.arange(12).astype(dtype).reshape(3, 4)[::-1, 1::2]
    ranked = runtime.ranked_memref_to_numpy(described(array)[0])
    unranked = pointer(runtime.get_unranked_memref_descriptor(array))
    for view in (ranked, runtime.unranked_memref_to_numpy(unranked, dtype)):
        assert view.dtype == array.dtype
        assert np.array_equal(view, array)
        assert np.shares_memory(view, array)


def test_helpers_refuse_what_they_cannot_view():
    unranked = pointer(runtime.get_unranked_memref_descriptor(floats(3)))
    with pytest.raises(TypeError, match="float32"):
        runtime.unranked_memref_to_numpy(unranked, np.float64)
    with pytest.raises(ValueError, match="not been filled"):
        runtime.ranked_memref_to_numpy(pointer(Vector()))
    with pytest.raises(TypeError, match="descriptor"):
        runtime.ranked_memref_to_numpy(unranked)
