"""What a handle keeps alive, and what happens to it when its object is destroyed."""

import gc
import sys
import threading

import pytest
from ir_samples import (
    FLAT,
    NESTED,
    USED,
    body,
    create,
    i32,
    invalidated,
    live_contexts,
    names,
    parse,
    run_alone,
)
from ir_samples import context as context
from safe_mlir import ir

HANDLES = {
    "operation": (lambda outer: body(outer).operations[0], str),
    "view": (lambda outer: outer.opview, str),
    "region": (lambda outer: outer.regions[0], lambda region: region.owner),
    "block": (body, lambda block: len(block.arguments)),
    "argument": (lambda outer: body(outer).arguments[0], str),
    "result": (lambda outer: body(outer).operations[0].result, lambda value: value.type),
    "list": (lambda outer: body(outer).operations, len),
    "attributes": (lambda outer: outer.attributes, len),
    "iterator": (lambda outer: iter(body(outer)), next),
    "uses": (lambda outer: body(outer).operations[0].result.uses, next),
    "use": (lambda outer: next(body(outer).operations[0].result.uses), lambda use: use.owner),
    "point": (
        lambda outer: ir.InsertionPoint(body(outer)),
        lambda point: create(ip=point),
    ),
    "capsule": (lambda outer: outer._CAPIPtr, ir.Operation._CAPICreate),
}
each_handle = pytest.mark.parametrize(("get", "use"), HANDLES.values(), ids=HANDLES)


@each_handle
def test_a_handle_keeps_its_module_and_context(get, use):
    before = live_contexts()
    handle = get(parse(NESTED).body.operations[0])
    assert live_contexts() == before + 1
    use(handle)
    del handle
    assert live_contexts() == before


@each_handle
def test_a_handle_names_the_erase_that_destroyed_it(get, use):
    outer = parse(NESTED).body.operations[0]
    handle = get(outer)
    outer.erase()
    with invalidated(r"erase\(\) of 't.outer'"):
        use(handle)


@each_handle
def test_a_handle_follows_a_move_to_another_tree(get, use):
    outer = ir.Module.parse(NESTED).body.operations[0]
    handle = get(outer)
    ir.Module.create().body.append(outer)
    del outer
    gc.collect()
    use(handle)


def test_one_python_object_stands_for_an_operation(context):
    module = ir.Module.parse(FLAT)
    first = module.body.operations[0]
    assert module.operation is module.operation
    assert first is next(iter(module.body)) is first.opview.operation
    assert first == first.opview and hash(first) == hash(first.opview)
    assert context._get_live_operation_count() == context._get_live_module_count() == 1
    assert context._get_context_again() is context is first.context


def test_an_erased_operation_cannot_be_erased_again():
    module = ir.Module.parse(FLAT)
    op = module.body.operations[1]
    op.erase()
    with invalidated("erase"):
        op.erase()
    assert names(module.body) == ["t.a", "t.c"]


def test_clearing_the_map_invalidates_handles_and_spares_the_ir(context):
    module = ir.Module.parse(FLAT)
    old, loose = module.operation, create()
    assert context._clear_live_operations() == 2
    assert context._get_live_operation_count() == 0
    for handle in (old, loose):
        with invalidated("_clear_live_operations"):
            str(handle)
    fresh = module.operation
    del old, handle
    assert fresh is module.operation and "t.a" in str(fresh)


def test_a_dead_handle_stays_dead_when_its_address_is_reused():
    stale = [create("t.old") for _ in range(200)]
    for op in stale:
        op.erase()
    module = ir.Module.create()
    fresh = [create("t.new", ip=ir.InsertionPoint(module.body)) for _ in range(200)]
    assert not set(stale) & set(fresh)
    del stale, op
    assert all(held is found for held, found in zip(fresh, module.body))


def test_a_user_keeps_a_detached_producer():
    module = ir.Module.create()
    create("t.use", operands=[create("t.def", results=[i32()]).result], ip=False)
    with ir.InsertionPoint(module.body):
        user = create("t.use", operands=[create("t.def", results=[i32()], ip=False).result])
    gc.collect()
    assert "UNKNOWN SSA VALUE" in str(module)
    user.operands[0].owner.move_before(user)
    assert module.operation.verify()


def test_a_user_that_nothing_holds_stops_using():
    producer = create(results=[i32()])
    create(operands=[producer.result])
    assert list(producer.result.uses) == []


def test_trees_that_use_each_other_are_freed_together():
    witness = create(results=[i32()]).result
    one = create(results=[i32()], operands=[witness, witness])
    two = create(results=[i32()], operands=[one.result])
    one.operands[0] = two.result
    del one
    assert len(list(witness.uses)) == 1
    del two
    assert list(witness.uses) == []


def test_replacing_the_last_use_frees_the_producer():
    witness = create(results=[i32()]).result
    user = create(operands=[create(results=[i32()], operands=[witness]).result])
    user.operands[0] = witness
    assert [use.owner for use in witness.uses] == [user]


def test_a_long_chain_of_trees_is_freed_without_recursion():
    chain = [create(results=[i32()])]
    for _ in range(20_000):
        chain.append(create(results=[i32()], operands=[chain[-1].result]))
    first, last = chain[0], chain[-1]
    del chain
    assert len(list(first.result.uses)) == 1
    del last
    assert list(first.result.uses) == []


def test_a_module_stays_a_module_when_only_a_user_kept_it():
    user = create(operands=[ir.Module.parse(USED).body.operations[0].result])
    with pytest.raises(ValueError, match="Module's own"):
        user.operands[0].owner.parent.erase()


def test_an_iterator_survives_erasing_its_last_item_but_not_its_next():
    module = ir.Module.parse(FLAT)
    cursor = iter(module.body.operations)
    next(cursor).erase()
    assert next(cursor).name == "t.b"
    module.body.operations[-1].erase()
    with invalidated("erase"):
        next(cursor)


def test_an_iterator_refuses_to_follow_a_move():
    module = ir.Module.parse(FLAT)
    cursor = iter(module.body)
    module.body.operations[0].detach_from_parent()
    with invalidated("moved"):
        next(cursor)


def test_erasing_an_argument_kills_it_and_renumbers_the_rest():
    block = create(regions=1).regions[0].blocks.append(i32(), i32())
    first, second = block.arguments
    block.erase_argument(0)
    assert second.arg_number == 0
    with invalidated("erase_argument"):
        str(first)


def test_a_capsule_gives_back_its_own_object(context):
    module = ir.Module.parse(USED)
    value = module.body.operations[0].result
    attribute = ir.UnitAttr.get()
    owners = [context, module, module.operation, value, value.type, attribute, attribute.typeid]
    for owner in [*owners, value.location, ir.DialectRegistry()]:
        assert type(owner)._CAPICreate(owner._CAPIPtr) is owner
    with pytest.raises(ValueError, match="capsule"):
        ir.Type._CAPICreate(module.body._CAPIPtr)


def test_a_finalizer_may_destroy_ir_in_the_middle_of_a_call():
    class Eraser:
        def __init__(self, op):
            self.op, self.cycle = op, self

        def __del__(self):
            self.op.erase()

    def read(outer):
        return [str(value) for op in body(outer) for value in op.results + op.operands]

    outcomes = set()
    thresholds = gc.get_threshold()
    for allocations in range(1, 25):
        outer = ir.Module.parse(NESTED).body.operations[0]
        gc.collect()
        Eraser(outer)
        gc.set_threshold(allocations)
        try:
            read(outer)
            outcomes.add("finished")
        except RuntimeError:
            outcomes.add("raised")
        finally:
            gc.set_threshold(*thresholds)
    assert "raised" in outcomes


def test_an_argument_may_destroy_ir_while_it_is_converted():
    producer = create(results=[i32()])

    def operands():
        yield producer.result
        producer.erase()

    with invalidated("erase"):
        create(operands=operands())


def test_threads_share_a_module():
    module = parse(FLAT)
    seen = []

    def spin():
        seen.extend(tuple(names(module.body)) for _ in range(150))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    workers = [threading.Thread(target=spin) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.setswitchinterval(interval)
    assert seen == [("t.a", "t.b", "t.c")] * 450


def test_scopes_left_open_end_quietly():
    result = run_alone(
        """
        import threading
        def enter():
            ir.Context().__enter__()
            ir.Location.unknown().__enter__()
            ir.InsertionPoint(ir.Module.create().body).__enter__()
        worker = threading.Thread(target=enter)
        worker.start()
        worker.join()
        print(ir.Context._get_live_count())
        enter()
        """
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "0\n", "")


def test_calls_leave_reference_counts_alone(context):
    module = ir.Module.parse(NESTED)
    watched = (context, module, ir.Operation, ir.OpResult, ir.IntegerType, ir.WalkResult.SKIP)

    def work():
        for get, use in HANDLES.values():
            use(get(module.body.operations[0]))
        module.operation.walk(lambda op: ir.WalkResult.SKIP)
        return [sys.getrefcount(item) for item in watched]

    assert work() == work() == work()
