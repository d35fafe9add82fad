"""OpView and its builders, what can be registered, and result type inference."""

import subprocess

import pytest
from ir_samples import NESTED, body, create, i32, invalidated, run_alone
from ir_samples import context as context
from safe_mlir import _registry, ir
from safe_mlir.dialects import arith, func, linalg, memref, scf, tensor


class Grouped(ir.OpView):
    OPERATION_NAME = "t.grouped"
    _ODS_REGIONS = (1, False)
    _ODS_OPERAND_SEGMENTS = [1, 0, -1]  # noqa: RUF012
    _ODS_RESULT_SEGMENTS = [-1, 0]  # noqa: RUF012


def values(count):
    return list(create(results=[i32()] * count).results)


@pytest.fixture
def tables():
    """Undoes what a test registers."""
    native = _registry._native
    kept = [(table, dict(table)) for table in (native._type_casters, native._value_casters)]
    yield
    for table, contents in kept:
        table.clear()
        table.update(contents)


def test_build_generic_records_the_groups():
    a, b, c = values(3)
    op = Grouped.build_generic([[i32(), i32()], None], [a, None, [b, c]], regions=3)
    assert type(op) is Grouped and list(op.operands) == [a, b, c] and len(op.regions) == 3
    assert list(op.attributes["operandSegmentSizes"]) == [1, 0, 2]
    assert list(op.attributes["resultSegmentSizes"]) == [2, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda v: {"operands": [v]}, "requires 3 operand segments"),
        (lambda v: {"operands": [None, v, []]}, "cannot be None"),
        (lambda v: {"operands": [v, v, []], "regions": 0}, "minimum of 1 regions"),
        (lambda v: {"operands": [create(), None, []]}, "has 0 results"),
        (
            lambda v: {
                "operands": [v, v, []],
                "attributes": {"operandSegmentSizes": ir.UnitAttr.get()},
            },
            "worked out",
        ),
    ],
)
def test_build_generic_refuses_what_does_not_fit(arguments, message):
    with pytest.raises(ValueError, match=message):
        Grouped.build_generic([[], None], **arguments(*values(1)))


def test_a_view_follows_the_rules_of_ownership():
    function = ir.Module.parse(
        "func.func @f() { %0 = arith.constant 1 : i32\n return }"
    ).body.operations[0]
    constant = function.entry_block.operations[0]
    assert (type(function), type(constant)) == (func.FuncOp, arith.ConstantOp)
    assert constant == constant.operation == constant.result.owner and constant.literal_value == 1
    assert isinstance(function, ir.Operation) and not isinstance(function.operation, ir.OpView)
    function.erase()
    with invalidated("erase"):
        _ = constant.value


def test_an_operation_without_a_class_is_its_own_view():
    op = ir.Module.parse(NESTED).body.operations[0]
    assert op is op.operation and isinstance(op, ir.OpView) and isinstance(op, ir.Operation)
    assert not isinstance(op, func.FuncOp) and not hasattr(op, "entry_block")


def test_a_program_that_imports_no_dialect_sees_plain_operations():
    done = run_alone(
        """
        from safe_mlir.dialects import gpu, pdl
        module = ir.Module.parse("func.func @f() { return }", ir.Context())
        function = module.body.operations[0]
        print(type(function).__name__, function.name, function is function.operation)
        print(function.sym_name, function.name, type(module.body.operations[0]).__name__)
        """
    )
    assert done.stdout == 'Operation func.func True\n"f" func.func FuncOp\n', done.stderr


def test_a_class_parses_only_its_own_operation():
    assert func.FuncOp.parse("func.func private @f()").is_external
    with pytest.raises(ir.MLIRError, match=r"Expected a 'func.func' op"):
        func.FuncOp.parse("module {}")
    with pytest.raises(TypeError, match="OPERATION_NAME"):
        ir.OpView.build_generic()


def test_a_name_is_registered_once_unless_it_is_replaced():
    with pytest.raises(RuntimeError, match="already registered"):
        _registry.register_operation(ir.Dialect)(func.FuncOp)
    with pytest.raises(RuntimeError, match="already registered"):
        ir.register_attribute_builder("I32Attr")(print)
    with pytest.raises(TypeError, match="subclass of OpView"):
        _registry.register_operation(ir.Dialect)(int)
    with pytest.raises(IndexError, match="not found"):
        ir.Context.current.dialects["none_such"]


def test_casters_make_the_objects_that_the_binding_returns(tables):
    @ir.register_type_caster(ir.IntegerType.static_typeid)
    class Word(ir.IntegerType):
        pass

    @ir.register_value_caster(ir.IntegerType.static_typeid)
    class Number(ir.Value):
        def __add__(self, other):
            return arith.addi(self, other)

    one = arith.constant(i32(), 1)
    total = one + one
    assert (type(total), type(total.type), type(total.owner.lhs)) == (Number, Word, Number)
    assert type(arith.constant(ir.F32Type.get(), 1.0)) is ir.OpResult
    with pytest.raises(RuntimeError, match="already registered"):
        ir.register_value_caster(ir.IntegerType.static_typeid)(Number)
    total.owner.erase()
    with invalidated("erase"):
        total + one


def test_a_caster_may_destroy_the_ir_that_is_being_listed(tables):
    op = create(results=[i32()] * 3)

    @ir.register_value_caster(ir.IntegerType.static_typeid)
    def destroy(value):
        op.erase()

    with invalidated("erase"):
        list(op.results)


def test_results_are_inferred():
    buffer = create(results=[ir.Type.parse("memref<f16>")]).result
    assert memref.LoadOp(buffer, []).result.type == ir.F16Type.get()
    one, two = values(2)
    assert str(arith.CmpIOp(arith.CmpIPredicate.eq, one, two).type) == "i1"
    parts = [create(results=[ir.Type.parse("tensor<2x?xf32>")]).result] * 2
    shapes = ir.InferShapedTypeOpInterface(ir.Operation.create("tosa.add"))
    (shape,) = shapes.inferReturnTypeComponents(parts)
    assert shape.shape == [2, ir.ShapedType.get_dynamic_size()] and shape.rank == 2


def test_inference_on_unfit_operands_raises():
    with pytest.raises(ir.MLIRError):
        # MLIR takes the integer for a memref, and reads whatever lies beside it.
        memref.LoadOp(*values(1), []).verify()
    with pytest.raises(ValueError, match=r"infer"):
        ir.Operation.create("arith.addi", infer_type=True)
    with pytest.raises(ValueError, match="cannot infer"):
        create(infer_type=True)
    with pytest.raises(ValueError, match="does not implement"):
        ir.InferTypeOpInterface(func.FuncOp)


def test_a_linalg_body_that_cannot_be_built_leaves_nothing():
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        integers = tensor.empty([2], i32())
        for build in (lambda: linalg.exp(integers, outs=[integers]), lambda: linalg.add(outs=[])):
            with pytest.raises(ir.MLIRError):
                build()
    assert len(module.body.operations) == 1
    with pytest.raises(ValueError, match="named operation of linalg"):
        linalg.fill_builtin_region(integers.owner)


def test_the_conveniences_that_upstream_19_lacks():
    module, f32 = ir.Module.create(), ir.F32Type.get()
    identity = ir.AffineMap.get_identity(1)
    with ir.InsertionPoint(module.body):

        @func.func(ir.RankedTensorType.get([8], f32), ir.RankedTensorType.get([1, 9, 1], f32))
        def function(x, image):
            @linalg.generic([x], [x], [identity] * 2, [linalg.IteratorType.parallel])
            def doubled(element, out):
                return arith.addf(element, element)

            loop = scf.ForallOp([0], [4], [1], [doubled])
            loop.terminator()
            kernel, out = tensor.empty([3, 1, 1], f32), tensor.empty([1, 4, 1], f32)
            strided = linalg.conv_1d_nwc_wcf(image, kernel, outs=[out], strides=[2])
            squared = linalg.elementwise(x, x, outs=[x], kind=linalg.ElementwiseKind.mul)
            return loop.result, strided, linalg.pack(squared, tensor.empty([2, 4], f32), [0], [4])

    assert module.operation.verify()
    assert [
        op.operation.name for op in body(function.func_op) if "linalg" in op.operation.name
    ] == ["linalg.generic", "linalg.conv_1d_nwc_wcf", "linalg.elementwise", "linalg.pack"]
    assert "scf.forall (%arg2) in (4) shared_outs(%arg3 = %0)" in str(module)


TOY = """
include "mlir/IR/OpBase.td"
include "mlir/IR/EnumAttr.td"
def Toy : Dialect { let name = "toy"; let cppNamespace = "toy"; }
def Toy_Mood : I32EnumAttr<"Mood", "", [I32EnumAttrCase<"calm", 0>, I32EnumAttrCase<"wild", 1>]>;
def Toy_MixOp : Op<Toy, "mix", [AttrSizedOperandSegments]> {
  let arguments = (ins I32:$first, Optional<I32>:$second, Variadic<I32>:$rest, StrAttr:$label,
                       Toy_Mood:$mood);
  let results = (outs I32:$mixed);
}
"""


@pytest.mark.parametrize("package", ["mine", "safe_mlir"])
def test_a_users_own_generated_dialect_works(tmp_path, package):
    prefix = subprocess.check_output(["llvm-config-22", "--prefix"], text=True).strip()
    folder = tmp_path / "mine" / "dialects"
    folder.mkdir(parents=True)
    for name, options in (
        ("ops", ["-gen-python-op-bindings", "-bind-dialect=toy"]),
        ("enum", ["-gen-python-enum-bindings"]),
    ):
        command = [f"{prefix}/bin/mlir-tblgen", *options, f"-I{prefix}/include"]
        subprocess.run(
            [*command, "-o", folder / f"_toy_{name}_gen.py"], input=TOY, text=True, check=True
        )
    (folder / "toy.py").write_text("from ._toy_enum_gen import *\nfrom ._toy_ops_gen import *\n")
    (folder / "_ods_common.py").write_text("from safe_mlir.dialects._ods_common import *\n")
    (folder.parent / "ir.py").write_text("from safe_mlir.ir import *\n")
    done = run_alone(
        f"""
        import sys, safe_mlir.dialects
        sys.path.append({str(tmp_path)!r})
        safe_mlir.dialects.__path__.append({str(folder)!r})
        from {package}.dialects import toy
        from safe_mlir.dialects import arith
        with ir.Context() as context:
            context.allow_unregistered_dialects = True
            module, i32 = ir.Module.create(), ir.IntegerType.get_signless(32)
            with ir.InsertionPoint(module.body):
                one = arith.constant(i32, 1)
                toy.mix(i32, one, [one, one], "hello", toy.Mood.wild)
            op = ir.Module.parse(str(module)).body.operations[1]
            print(type(op).__name__, op.second, len(op.rest), op.label, op.mood, op.mixed.type)
        """
    )
    assert done.stdout == 'MixOp None 2 "hello" 1 : i32 i32\n', done.stderr
