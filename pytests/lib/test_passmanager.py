"""MLIR's passes and Python's, and the handles around a run."""

import gc
import sys
import threading
import weakref

import pytest
from ir_samples import FLAT, NESTED, USED, body, create, invalidated, names, new_context
from ir_samples import context as context
from safe_mlir import ir
from safe_mlir.passmanager import PassManager, register_python_pass

UNUSED = 'module @unused attributes {sym_visibility = "private"} { "t.inner"() : () -> () }'
FUNCTIONS = "".join(
    f"func.func @f{i}() {{ %0 = arith.constant 1 : i32\n return }}\n" for i in range(4)
)


@pytest.fixture
def run_with():
    """Runs a pipeline in which `python` names the given callback."""

    def run(callback, op, pipeline="builtin.module(python)"):
        register_python_pass("python", callback)
        PassManager.parse(pipeline).run(op)

    yield run
    register_python_pass("python", id)


def test_a_run_invalidates_exactly_the_handles_under_its_anchor():
    module = ir.Module.parse(f'module {{ {UNUSED} "t.kept"() : () -> () }} {FLAT}')
    anchor, beside = module.body.operations[:2]
    under = [anchor.regions[0], body(anchor), *body(anchor), body(body(anchor).operations[0])]
    PassManager.parse("builtin.module(symbol-dce)").run(anchor)
    for handle in under:
        with invalidated("a pass run on 'builtin.module'"):
            list(handle) if hasattr(handle, "__iter__") else handle.name
    assert names(body(anchor)) == ["t.kept"] and beside.name == "t.a"


def test_a_manager_keeps_its_context_and_refuses_another():
    manager = PassManager.parse("builtin.module(cse)", new_context())
    gc.collect()
    with pytest.raises(ValueError, match="another Context"):
        manager.run(ir.Module.create().operation)
    assert str(manager) == "builtin.module(cse)"
    manager._testing_release()
    with pytest.raises(RuntimeError, match="_testing_release"):
        str(manager)


@pytest.mark.parametrize(
    "elements",
    [
        "cse,no-such-pass",
        "cse{no-such-option}",
        "snapshot-op-locations",
        "inline{default-pipeline=snapshot-op-locations}",
        "func.func(tosa-to-linalg-pipeline)",
        "any(" * 5000,
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_pipeline_is_refused_whole(elements):
    manager = PassManager("builtin.module")
    with pytest.raises(ValueError):
        manager.add(elements)
    assert str(manager) == "builtin.module()"


def test_unfit_ir_is_refused_before_any_pass_runs():
    module = ir.Module.parse(USED)
    producer = module.body.operations[0]
    manager = PassManager.parse("any(canonicalize)")
    user = create(operands=[producer.result])
    with pytest.raises(ir.MLIRError, match="from outside"):
        manager.run(module.operation)
    user.erase()
    create("arith.addi", ip=ir.InsertionPoint(module.body))
    with pytest.raises(ir.MLIRError, match=r"arith.addi"):
        manager.run(module.operation)
    with pytest.raises(ir.MLIRError, match="isolated"):
        manager.run(producer)
    with pytest.raises(ir.MLIRError, match=r"can't run 'func.func'"):
        PassManager("func.func").run(module.operation)
    assert producer.name == "t.def"


def test_a_pass_that_would_crash_raises_and_changes_nothing(context):
    context.enable_multithreading(True)
    module = ir.Module.parse(FUNCTIONS)
    before = str(module)
    with pytest.raises(ir.MLIRError, match="crashes MLIR"):
        PassManager.parse("builtin.module(func.func(convert-to-llvm))").run(module.operation)
    assert str(module) == before
    PassManager.parse("builtin.module(convert-to-llvm)").run(module.operation)
    assert names(module.body) == ["llvm.func"] * 4


def test_a_registered_pass_visits_children_first(run_with):
    seen = []
    run_with(lambda op: seen.append(op.name), ir.Module.parse(NESTED).operation)
    assert seen == ["t.def", "t.use", "t.outer", "builtin.module"]


def test_nested_python_passes_run_with_threading_on(context, run_with):
    context.enable_multithreading(True)
    module, seen = ir.Module.parse(FUNCTIONS), []
    pipeline = "builtin.module(func.func(python,canonicalize,python))"
    run_with(lambda op: seen.append(op), module.operation, pipeline)
    assert len(seen) == 4 * (3 + 2) and "constant" not in str(module)
    with invalidated("pass"):
        str(seen[0])


def test_an_exception_reaches_the_caller(run_with):
    module = ir.Module.parse(FUNCTIONS)
    with pytest.raises(KeyError, match="stop"):
        run_with(lambda op: {}["stop"], module.operation, "builtin.module(func.func(python))")
    assert module.operation.verify()


def test_a_callback_may_erase_under_its_operation(run_with):
    module = ir.Module.parse(FLAT)
    run_with(lambda op: op.name == "t.b" and op.erase(), module.operation)
    assert names(module.body) == ["t.a", "t.c"]


@pytest.mark.parametrize(
    "attempt",
    [
        lambda function: function.erase(),
        lambda function: function.detach_from_parent(),
        lambda function: function.block.operations[-1].erase(),
        lambda function: function.clone(ir.InsertionPoint(function.block)),
        lambda function: PassManager().run(function.parent),
    ],
)
def test_a_callback_cannot_disturb_the_ir_around_it(run_with, attempt):
    module = ir.Module.parse(FUNCTIONS)
    before = str(module)
    with pytest.raises(RuntimeError, match="a pass is running"):
        run_with(
            lambda op: op.name == "func.func" and attempt(op),
            module.operation,
            "builtin.module(func.func(python))",
        )
    assert str(module) == before


def test_what_a_callback_leaves_is_checked_before_the_next_pass(run_with):
    kept = []

    def use_from_outside(op):
        kept.extend(create(operands=[value]) for value in op.results)

    def break_function(op):
        return op.name == "func.return" and op.erase()

    for callback, message in ((use_from_outside, "from outside"), (break_function, "terminator")):
        module = ir.Module.parse(FUNCTIONS)
        with pytest.raises(ir.MLIRError, match=message):
            run_with(callback, module.operation, "builtin.module(python,canonicalize)")
        assert "arith.constant" in str(module)


def test_a_callback_may_run_another_manager_but_not_its_own():
    module, manager, errors = ir.Module.parse(FUNCTIONS), PassManager(), []

    def attempt(step):
        with pytest.raises(RuntimeError) as caught:
            step()
        errors.append(str(caught.value))

    def callback(op, pass_):
        attempt(lambda: manager.run(op))
        attempt(lambda: manager.add("cse"))
        other = PassManager.parse("any(canonicalize)")
        worker = threading.Thread(target=attempt, args=[lambda: other.run(op)])
        worker.start()
        worker.join()
        other.run(op)
        manager._testing_release()

    manager.add(callback)
    manager.run(module.operation)
    assert len(errors) == 3 and "constant" not in str(module)


def test_a_callable_can_fail_its_pass_only_while_it_runs():
    manager, kept = PassManager(), []

    def callback(op, pass_):
        kept.append(pass_)
        op.location.emit_error("not today")
        pass_.signal_pass_failure()

    manager.add(callback)
    with pytest.raises(ir.MLIRError, match="not today"):
        manager.run(ir.Module.create().operation)
    with pytest.raises(RuntimeError, match="finished"):
        kept[0].signal_pass_failure()


def test_a_callable_for_another_operation_is_not_run():
    with pytest.raises(ValueError, match=r"func.func"):
        PassManager("builtin.module").add(print, op_name="func.func")
    manager = PassManager()
    manager.add(print, op_name="func.func")
    with pytest.raises(ir.MLIRError):
        manager.run(ir.Module.create().operation)


def test_a_callable_lives_as_long_as_its_manager_even_in_a_cycle():
    def build():
        def callback(op, pass_):
            return manager

        manager = PassManager()
        manager.add(callback)
        return manager, weakref.ref(callback)

    manager, watch = build()
    gc.collect()
    manager.run(ir.Module.create().operation)
    assert watch() is not None
    del manager
    gc.collect()
    assert watch() is None


def test_registering_a_name_again_replaces_and_releases_the_callable(run_with):
    def first(op):
        register_python_pass("python", id)

    count = sys.getrefcount(first)
    run_with(first, ir.Module.parse(FLAT).operation)
    assert sys.getrefcount(first) == count
    for name in ("cse", "buffer-deallocation-pipeline", "", "a(b"):
        with pytest.raises(ValueError):
            register_python_pass(name, first)
