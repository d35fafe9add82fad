"""Collection, and clearing the live map, at any point: between calls, and inside callbacks."""

import contextlib
import gc
import itertools
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_samples import invalidated
from lib.lifetime_support import KINDS, live_counts, nothing_left, parse_tree, scenes, trees
from lib.lifetime_support import thaw as thaw
from safe_mlir import ir
from safe_mlir.passmanager import PassManager, register_python_pass

# Each takes the only reference to a module out of `box`, makes a call that calls `interrupt` at
# least once, and returns what the call saw.


def walk(box, interrupt):
    seen = []
    box.pop().operation.walk(lambda op: (seen.append(op.name), interrupt(), None)[-1])
    return seen


def walk_symbol_tables(box, interrupt):
    seen = []
    ir.SymbolTable.walk_symbol_tables(
        box.pop().operation, True, lambda op, _: (seen.append(op.name), interrupt())
    )
    return seen


def iterate(box, interrupt):
    return [(op.name, interrupt()) for op in box.pop().body]


def print_to_file(box, interrupt):
    pieces = []
    file = types.SimpleNamespace(write=lambda text: (pieces.append(text), interrupt()))
    box.pop().operation.print(file=file)
    return "".join(pieces)


def registered_pass(box, interrupt):
    seen = []
    register_python_pass("interrupted", lambda op: (seen.append(op.name), interrupt()))
    try:
        PassManager.parse("builtin.module(interrupted)", box[0].context).run(box.pop().operation)
    finally:
        register_python_pass("interrupted", id)
    return seen


def added_passes(box, interrupt):
    seen = []
    passes = PassManager(context=box[0].context)
    for _ in range(2):
        passes.add(lambda op, pass_: (seen.append(str(op)), interrupt()))
    passes.run(box.pop().operation)
    return seen


def diagnostic(box, interrupt):
    seen = []
    location = box.pop().operation.location
    location.context.attach_diagnostic_handler(lambda it: [interrupt(), seen.append(it.message)])
    location.emit_error("interrupted")
    return seen


def convert_operands(box, interrupt):
    def operands(block):
        for op in block:
            yield op.result
            interrupt()

    location = box[0].operation.location
    user = ir.Operation.create("t.use", operands=operands(box.pop().body), loc=location)
    return [value.owner.name for value in user.operands]


CALLS = [
    walk,
    walk_symbol_tables,
    iterate,
    print_to_file,
    registered_pass,
    added_passes,
    diagnostic,
    convert_operands,
]


def collect(context):
    gc.collect()


def clear(context):
    context._clear_live_operations()


@pytest.mark.parametrize("call", CALLS)
@given(trees(), st.lists(st.sets(st.sampled_from([collect, clear]), min_size=1), min_size=1))
def test_a_call_is_the_same_whatever_interrupts_it(call, tree, schedule):
    def run(schedule):
        box, turns, taken = [parse_tree(tree)], itertools.cycle(schedule), []
        context = box[0].context

        def interrupt():
            taken.append(next(turns))
            for deed in (collect, clear):
                if deed in taken[-1]:
                    deed(context)

        seen = call(box, interrupt)
        gc.collect()
        assert taken and seen and live_counts(context) == (0, 0)
        return seen

    with nothing_left():
        assert run(schedule) == run([set()])


@given(scenes(), st.integers(1, 8))
def test_the_collector_may_run_at_any_allocation(scene, threshold):
    class Litter:
        """Its finalizer drops a handle, and leaves more litter for the next collection."""

        def __init__(self, spare):
            self.spare, self.cycle = spare, self

        def __del__(self):
            if self.spare:
                self.spare.pop()
                Litter(self.spare)

    def run(tree, places):
        module = parse_tree(tree)
        Litter([place.take(tree, module) for place in places])
        thresholds = gc.get_threshold()
        gc.set_threshold(threshold, 1, 1)
        try:
            for place in places:
                place.check(place.take(tree, module))
        finally:
            gc.set_threshold(*thresholds)

    with nothing_left():
        run(*scene)


@given(scenes(most=12), st.data())
def test_clearing_kills_the_operation_objects_of_that_moment_and_nothing_else(scene, data):
    def run(tree, places):
        module = parse_tree(tree)
        context, text = module.context, str(module)
        held, dead = [], set()
        for place in places:
            held.append(place.take(tree, module))
            if data.draw(st.booleans(), label="clear"):
                live = context._get_live_operation_count()
                assert context._clear_live_operations() == live
                assert live_counts(context) == (0, 1)
                kinds = enumerate(place.kind for place in places[: len(held)])
                dead = {at for at, kind in kinds if kind in ("operation", "view", "capsule")}
            for at, handle in enumerate(held):
                with invalidated("_clear_live") if at in dead else contextlib.nullcontext():
                    places[at].check(handle)
                    assert KINDS[places[at].kind][1](handle) is tree.find(module, places[at].index)
        # Releasing a dead object must leave the entry of its successor alone.
        fresh = [tree.find(module, index) for index in range(len(tree))]
        del held, handle
        assert all(op is tree.find(module, index) for index, op in enumerate(fresh))
        assert live_counts(context) == (len(tree), 1) and str(module) == text

    with nothing_left():
        run(*scene)
