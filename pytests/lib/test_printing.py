"""Value names, bytecode, and the IR that a pass manager prints."""

import io

import pytest
from ir_samples import USED, body, create, i32, invalidated, new_context
from ir_samples import context as context
from lib.single_edits import SAMPLES
from safe_mlir import ir
from safe_mlir.passmanager import PassManager

FUNCTION = "func.func @f() { %0 = arith.constant 1 : i32\n return }"


def bytecode(op, **options):
    stream = io.BytesIO()
    op.write_bytecode(stream, **options)
    return stream.getvalue()


def test_a_state_names_values_as_they_are_now():
    module = ir.Module.parse(USED)
    state, value = ir.AsmState(module.operation), module.body.operations[0].result
    assert value.get_name(state) == "%0"
    create(results=[i32()], ip=ir.InsertionPoint.at_block_begin(module.body))
    assert value.get_name(state) == value.get_name() == "%1"
    inner = ir.AsmState(value)
    module.body.operations[2].erase()
    value.owner.erase()
    with invalidated("erase"):
        module.body.operations[0].result.get_name(inner)


@pytest.mark.parametrize("text", SAMPLES, ids=range(len(SAMPLES)))
def test_bytecode_comes_back_the_same(text):
    module = ir.Module.parse(text)
    assert str(ir.Module.parse(bytecode(module.operation), new_context())) == str(module)


def test_bytecode_of_an_inner_operation_a_resource_and_a_file(tmp_path):
    module = ir.Module.parse(USED)
    producer, user = module.body.operations
    blob = ir.DenseResourceElementsAttr.get_from_buffer(
        b"abcd", "blob", ir.Type.parse("tensor<4xi8>")
    )
    producer.attributes["n"] = blob
    (tmp_path / "op.mlirbc").write_bytes(bytecode(producer, desired_version=1))
    assert "61626364" in str(ir.Module.parseFile(tmp_path / "op.mlirbc", new_context()))
    assert ir.Operation.parse(bytecode(producer)).name == "t.def"
    with pytest.raises(ir.MLIRError, match="outside itself"):
        bytecode(user)
    with pytest.raises(ValueError, match="version 99"):
        bytecode(producer, desired_version=99)
    with pytest.raises(ir.MLIRError, match="Verification failed"):
        bytecode(create("arith.addi"))


def test_ir_is_printed_around_passes(context, capfd):
    context.enable_multithreading(True)
    manager = PassManager.parse("builtin.module(func.func(cse))")
    manager.enable_ir_printing(print_before_all=True, print_module_scope=True)
    manager.run(ir.Module.parse(FUNCTION).operation)
    before, after = capfd.readouterr().err.split("IR Dump After CSE (cse)")
    assert "IR Dump Before CSE (cse)" in before and "%c1_i32 = arith.constant" in before
    assert "module {" in after and "constant" not in after


def test_ir_that_a_pass_broke_is_printed_in_the_generic_form(capfd):
    manager = PassManager()
    manager.add(lambda op, pass_: body(body(op).operations[0]).operations[1].erase(), name="Spoil")
    manager.enable_ir_printing(print_after_failure=True)
    with pytest.raises(ir.MLIRError, match="terminator"):
        manager.run(ir.Module.parse(FUNCTION).operation)
    printed = capfd.readouterr().err
    assert "IR Dump After Spoil" in printed and '"arith.constant"' in printed
