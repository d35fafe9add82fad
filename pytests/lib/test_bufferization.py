"""What the three steps of safe_mlir.bufferization do to a module, and what they refuse."""

import pytest
from safe_mlir import ir
from safe_mlir.bufferization import bufferize, insert_deallocations, lower_to_llvm
from safe_mlir.passmanager import PassManager

# The old value is read after the write, so the write needs a buffer of its own.
CONFLICT = """
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index, %j: index) -> (f32, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  %a = tensor.extract %new[%j] : tensor<4xf32>
  %b = tensor.extract %t[%j] : tensor<4xf32>
  return %a, %b : f32, f32
}"""
UNKNOWN = """
func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {
  %r = "other.op"(%t) : (tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}"""
STEPS = [bufferize, insert_deallocations, lower_to_llvm]


def parse(text):
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(text, context)


def bufferized(text, **options):
    module = parse(text)
    bufferize(module, **options)
    return str(module)


def test_deallocations_can_be_added_later():
    module = parse(CONFLICT)
    bufferize(module, create_deallocs=False)
    assert "memref.alloc" in str(module)
    assert "dealloc" not in str(module)
    insert_deallocations(module)
    assert "memref.dealloc" in str(module)
    assert str(module) == bufferized(CONFLICT)
    with pytest.raises(ir.MLIRError, match="dealloc"):
        insert_deallocations(module)


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        ({"test_analysis_only": True}, "__inplace_operands_attr__"),
        ({"test_analysis_only": True, "print_conflicts": True}, "CONFL-WRITE"),
        ({"bufferize_function_boundaries": False}, "bufferization.to_buffer"),
        ({"function_boundary_type_conversion": "fully-dynamic-layout-map"}, "strided<[?]"),
    ],
)
def test_an_option_leaves_its_mark(options, mark):
    assert mark in bufferized(CONFLICT, **options)
    assert mark not in bufferized(CONFLICT)


def test_copy_before_write_copies_without_a_conflict():
    text = CONFLICT.replace("extract %t", "extract %new")
    assert "memref.copy" not in bufferized(text)
    assert "memref.copy" in bufferized(text, copy_before_write=True)


def test_copy_before_write_is_refused_where_it_would_crash_mlir():
    text = """func.func @f(%t: tensor<2xi32>) -> tensor<2xi32> {
      %r = call @f(%t) : (tensor<2xi32>) -> tensor<2xi32>
      return %r : tensor<2xi32>
    }"""
    with pytest.raises(ValueError, match="crashes MLIR"):
        bufferized(text, copy_before_write=True)


def test_the_seed_changes_the_order_of_analysis():
    # Either write can be in place, but not both.
    text = """
    func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
      %part = tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
      %new = tensor.insert %x into %part[%i] : tensor<2xf32>
      %r = tensor.insert_slice %new into %t[1] [2] [1] : tensor<2xf32> into tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    decisions = [
        bufferized(text, test_analysis_only=True, analysis_fuzzer_seed=seed) for seed in range(8)
    ]
    assert len(set(decisions)) > 1
    assert decisions[5] == bufferized(text, test_analysis_only=True, analysis_fuzzer_seed=5)


def test_unknown_operations_need_permission():
    with pytest.raises(ir.MLIRError, match="not bufferized"):
        bufferized(UNKNOWN)
    with pytest.raises(ir.MLIRError, match="create_deallocs=False"):
        bufferized(UNKNOWN, allow_unknown_ops=True)
    assert "to_tensor" in bufferized(UNKNOWN, allow_unknown_ops=True, create_deallocs=False)


@pytest.mark.parametrize("step", [bufferize, lower_to_llvm])
def test_a_failure_changes_nothing(step):
    module = parse(UNKNOWN)
    function, before = module.body.operations[0], str(module)
    with pytest.raises(ir.MLIRError):
        step(module)
    assert str(module) == before
    assert function.operation.name == "func.func"


@pytest.mark.parametrize("step", STEPS)
def test_success_kills_the_handles_inside(step):
    module = parse("func.func @f() { return }")
    top, function = module.operation, module.body.operations[0]
    step(module)
    assert top.verify()
    assert len(module.body.operations) >= 1
    with pytest.raises(RuntimeError, match="destroyed"):
        str(function)


@pytest.mark.parametrize("step", STEPS)
def test_an_invalid_module_or_no_module_is_refused(step):
    module = parse("func.func @f() { return }")
    function = module.body.operations[0]
    function.regions[0].blocks[0].operations[0].erase()
    with pytest.raises(ir.MLIRError):
        step(module)
    for other in (None, 7, function.location):
        with pytest.raises(TypeError):
            step(other)


def test_a_module_that_a_pass_is_working_inside_is_refused():
    module = parse(CONFLICT)
    manager = PassManager("func.func", context=module.context)
    manager.add(lambda op, pass_: bufferize(module))
    with pytest.raises(RuntimeError, match="pass"):
        manager.run(module.body.operations[0].operation)
    assert "tensor.insert" in str(module)


@pytest.mark.parametrize(
    "options",
    [
        {"analysis_fuzzer_seed": -1},
        {"analysis_fuzzer_seed": 1 << 32},
        {"function_boundary_type_conversion": "x},cse{"},
        {"print_conflicts": True},
        {"copy_before_write": True, "test_analysis_only": True},
    ],
)
def test_bad_options_are_a_value_error(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bufferized(CONFLICT, **options)
