"""Builtin types, attributes and locations, buffers, and diagnostics."""

import gc
import threading

import numpy as np
import pytest
from ir_samples import FLAT, create, i32, live_contexts, new_context, parse
from ir_samples import context as context
from safe_mlir import ir


def parsed(text):
    return ir.Type.parse(text)


def one():
    return ir.IntegerAttr.get(i32(), 1)


BUILT = {
    "si8": lambda: ir.IntegerType.get_signed(8),
    "complex<f32>": lambda: ir.ComplexType.get(ir.F32Type.get()),
    "vector<2x[4]xi32>": lambda: ir.VectorType.get([2, 4], i32(), scalable_dims=[1]),
    "tensor<?xi32>": lambda: ir.RankedTensorType.get([ir.ShapedType.get_dynamic_size()], i32()),
    "tensor<*xi32>": lambda: ir.UnrankedTensorType.get(i32()),
    "memref<2xi32, 1 : i32>": lambda: ir.MemRefType.get([2], i32(), memory_space=one()),
    "memref<*xi32>": lambda: ir.UnrankedMemRefType.get(i32(), None),
    "(i32) -> index": lambda: ir.FunctionType.get([i32()], [ir.IndexType.get()]),
    "-1 : i128": lambda: ir.IntegerAttr.get(parsed("i128"), -1),
    "true": lambda: ir.BoolAttr.get(True),
    "5.000000e-01 : f16": lambda: ir.FloatAttr.get(ir.F16Type.get(), 0.5),
    "@a::@b": lambda: ir.SymbolRefAttr.get(["a", "b"]),
    "{a = [1 : i32]}": lambda: ir.DictAttr.get({"a": ir.ArrayAttr.get([one()])}),
    "array<i1: true, false>": lambda: ir.DenseBoolArrayAttr.get([True, False]),
    "array<i64: 1, 2>": lambda: ir.DenseI64ArrayAttr.get([1, 2]),
    "dense<1> : tensor<2xi32>": lambda: ir.DenseElementsAttr.get([one(), one()]),
    "dense<1> : vector<3xi32>": lambda: ir.DenseElementsAttr.get_splat(
        parsed("vector<3xi32>"), one()
    ),
}


@pytest.mark.parametrize(("text", "build"), BUILT.items(), ids=BUILT)
def test_what_is_built_equals_what_is_parsed(text, build):
    built = build()
    base = ir.Type if isinstance(built, ir.Type) else ir.Attribute
    again = base.parse(text)
    assert (str(built), type(built), hash(built)) == (text, type(again), hash(again))
    assert type(built)(base(built)) == again == base(built).maybe_downcast()


def test_parts_can_be_read():
    tensor = parsed("tensor<2x?xf32>")
    assert (tensor.rank, tensor.shape[0], tensor.is_dynamic_dim(1)) == (2, 2, True)
    assert (tensor.element_type.width, tensor.encoding) == (32, None)
    assert parsed("(i1) -> tuple<i32>").results[0].get_type(0) == i32()
    assert ir.IntegerAttr.get(parsed("ui128"), 2**128 - 1).value == 2**128 - 1
    assert [item.value for item in ir.Attribute.parse('[-3, 0.5, "é", @a]')] == [-3, 0.5, "é", "a"]
    assert list(ir.Attribute.parse("dense<[1, 2]> : tensor<2xi7>")) == [1, 2]
    assert ir.Attribute.parse("{a = i32}")["a"].value == i32()
    inner = ir.Location.name("n", ir.Location.file("f", 1, 2))
    assert repr(ir.Location.from_attr(inner.attr)) == 'loc("n"("f":1:2))'


INVALID = {
    "width": lambda: ir.IntegerType.get_signless(2**24),
    "vector size": lambda: ir.VectorType.get([0], i32()),
    "tensor size": lambda: ir.RankedTensorType.get([-2], i32()),
    "tensor element": lambda: ir.RankedTensorType.get([1], parsed("tensor<i1>")),
    "layout": lambda: ir.MemRefType.get([1], i32(), one()),
    "complex": lambda: ir.ComplexType.get(ir.IndexType.get()),
    "rank": lambda: parsed("tensor<*xi1>").rank,
    "cast": lambda: ir.F32Type(i32()),
    "integer type": lambda: ir.IntegerAttr.get(ir.F32Type.get(), 1),
    "integer range": lambda: ir.IntegerAttr.get(parsed("si8"), 128),
    "float type": lambda: ir.FloatAttr.get(i32(), 1.0),
    "float range": lambda: ir.FloatAttr.get(parsed("f4E2M1FN"), float("nan")),
    "contexts": lambda: ir.ArrayAttr.get([one()], new_context()),
    "location": lambda: ir.Location.from_attr(one()),
    "splat type": lambda: ir.DenseElementsAttr.get_splat(parsed("tensor<2xf32>"), one()),
    "dynamic": lambda: ir.DenseElementsAttr.get_splat(parsed("tensor<?xi32>"), one()),
    "buffer size": lambda: ir.DenseElementsAttr.get(bytes(7), type=parsed("tensor<2xi32>")),
    "buffer shape": lambda: ir.DenseElementsAttr.get(bytes(1), shape=[2**62, 2**62]),
    "resource size": lambda: ir.DenseResourceElementsAttr.get_from_buffer(
        bytes(7), "blob", parsed("tensor<2xi32>")
    ),
}
LEFT_TO_MLIR = {"vector size", "tensor size", "tensor element", "float type", "float range"}


@pytest.mark.parametrize("name", INVALID)
def test_invalid_parameters_are_refused(name):
    with pytest.raises(ir.MLIRError if name in LEFT_TO_MLIR else ValueError):
        INVALID[name]()


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("values", [[[1, 0, 0], [1, 1, 0]], [1] * 900, [1, 0, 0] * 300, [], 1])
def test_a_buffer_survives_a_round_trip_and_outlives_its_attribute(dtype, values):
    array = np.array(values, dtype)
    view = memoryview(ir.DenseElementsAttr.get(array, signless=False, context=new_context()))
    gc.collect()
    assert view.readonly
    np.testing.assert_array_equal(np.asarray(view), array, strict=True)


@pytest.mark.parametrize("type", ["tensor<1000000000000xi32>", "tensor<2xi7>"])
def test_what_cannot_be_exported_raises(type):
    with pytest.raises(BufferError):
        memoryview(ir.Attribute.parse(f"dense<1> : {type}"))


def test_a_resource_copies_its_buffer_and_goes_with_its_context_on_any_thread():
    data = bytearray(b"\x01\x02")
    box = [parse(FLAT).operation]
    box[0].attributes["t.blob"] = ir.DenseResourceElementsAttr.get_from_buffer(
        data, "blob", ir.Type.parse("tensor<2xi8>", box[0].context)
    )
    data.clear()
    assert '0102"' in str(box[0])
    before = live_contexts()
    worker = threading.Thread(target=box.clear)
    worker.start()
    worker.join()
    assert live_contexts() == before - 1


def test_an_error_holds_its_diagnostics():
    with pytest.raises(ir.MLIRError, match="Verification failed:\nerror: unknown: ") as caught:
        create("builtin.module").verify()
    (diagnostic,) = caught.value.error_diagnostics
    assert diagnostic.severity is ir.DiagnosticSeverity.ERROR
    assert "see current operation" in str(diagnostic.notes[0])


def test_a_handler_may_keep_diagnostics_and_destroy_the_ir(context):
    op, kept = create("builtin.module"), []

    def handle(diagnostic):
        kept.extend(diagnostic.notes)
        op.erase()
        handler.detach()
        return True

    context.emit_error_diagnostics = True
    handler = context.attach_diagnostic_handler(handle)
    with pytest.raises(ir.MLIRError):
        op.verify()
    assert kept[0].location == ir.Location.unknown() and not handler.attached


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_handlers_are_asked_newest_first(context, capsys):
    seen = []
    with context.attach_diagnostic_handler(lambda diagnostic: seen.append(str(diagnostic))):
        with context.attach_diagnostic_handler(lambda diagnostic: True):
            ir.Location.unknown().emit_error("taken")
        with context.attach_diagnostic_handler(lambda diagnostic: 1 / 0) as broken:
            ir.Location.unknown().emit_error("passed on")
    assert seen == ["passed on"] and broken.had_error
    assert capsys.readouterr().err == "error: unknown: passed on\n"


def test_a_cycle_through_a_handler_is_collected():
    def build():
        op = parse(FLAT).body.operations[0]
        op.context.attach_diagnostic_handler(lambda diagnostic: op)

    before = live_contexts()
    build()
    assert live_contexts() == before
