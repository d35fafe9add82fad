"""Handles may be released in any order and by any means, and those that remain still work."""

import contextlib
import gc
import itertools
import threading
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_samples import invalidated, new_context
from lib.lifetime_support import KINDS, Place, live_counts, nothing_left, scenes, take_all
from lib.lifetime_support import thaw as thaw
from safe_mlir import ir
from safe_mlir.passmanager import PassManager

OK = contextlib.nullcontext()


class Holder:
    """Garbage once it is dropped, but only the collector can tell."""

    def __init__(self, *held, finalizer=None):
        self.held, self.finalizer, self.cycle = held, finalizer, self

    def __del__(self):
        if self.finalizer:
            self.finalizer(*self.held)


def in_a_cycle(box):
    Holder(box.pop())
    gc.collect()


def on_a_thread(box):
    thread = threading.Thread(target=box.clear)
    thread.start()
    thread.join()


def with_a_traceback(box):
    def fail(handle):
        raise LookupError(handle)

    with contextlib.suppress(LookupError):
        fail(box.pop())


releases = st.sampled_from([list.clear, in_a_cycle, on_a_thread, with_a_traceback])


@given(scenes(least=4, most=4), st.lists(releases, min_size=4, max_size=4))
def test_handles_into_one_tree_in_every_order(scene, means):
    tree, places = scene
    with nothing_left() as before:
        for order in itertools.permutations(range(len(places))):
            boxes = [[handle] for handle in take_all(tree, places)]
            for index in order:
                assert ir.Context._get_live_count() == before + 1
                for place, box in zip(places, boxes):
                    if box:
                        place.check(box[0])
                means[index](boxes[index])
            assert ir.Context._get_live_count() == before


def owners():
    """One of each thing that owns or borrows, in a chain that crosses two trees."""
    context = new_context()
    module = ir.Module.parse('module @inner {} %0 = "t.def"() : () -> i32', context)
    value = module.body.operations[1].result
    user = ir.Operation.create("t.use", operands=[value], loc=value.location)
    table, passes = ir.SymbolTable(module.operation), PassManager.parse("any(cse)", context)
    return [context, module, user, table, passes, value.type]


OWNER_CHECKS = [
    lambda context: context.allow_unregistered_dialects,
    lambda module: len(module.body.operations) == 2,
    lambda user: user.operands[0].owner.name == "t.def",
    lambda table: table["inner"].name == "builtin.module",
    lambda passes: "cse" in str(passes),
    lambda type_: str(type_) == "i32",
]


def test_owners_and_borrowers_in_every_order():
    with nothing_left() as before:
        for order in itertools.permutations(range(len(OWNER_CHECKS))):
            held = dict(enumerate(owners()))
            for index in order:
                assert all(OWNER_CHECKS[key](held[key]) for key in held)
                del held[index]
            assert ir.Context._get_live_count() == before


@given(scenes(), st.data())
def test_handles_that_were_erased_in_any_order(scene, data):
    tree, places = scene
    victim = data.draw(st.integers(0, len(tree) - 1))
    order = data.draw(st.permutations(range(len(places))))
    with nothing_left():
        context = new_context()
        module = ir.Module.parse(tree.text(), context)
        held = {index: place.take(tree, module) for index, place in enumerate(places)}
        tree.find(module, victim).erase()
        del module
        for index in order:
            for key in held:
                with invalidated("erase") if victim in tree.path(places[key].index) else OK:
                    places[key].check(held[key])
            data.draw(releases)([held.pop(index)])
        gc.collect()
        assert live_counts(context) == (0, 0)
        del context


@given(scenes(), st.data())
def test_finalizers_in_one_cycle_read_erase_and_resurrect(scene, data):
    tree, places = scene
    deeds = [data.draw(st.sampled_from(["read", "erase", "resurrect"])) for _ in places]
    erased, finalized, resurrected = set(), [], []

    def expectation(place):
        return invalidated("erase") if erased.intersection(tree.path(place.index)) else OK

    def finalize(place, deed, handle):
        with expectation(place):
            place.check(handle)
            if deed == "erase":
                KINDS[place.kind][1](handle).erase()
                erased.add(place.index)
        if deed == "resurrect":
            resurrected.append((place, handle))
        finalized.append(place)

    def make_ring():
        parts = zip(places, deeds, take_all(tree, places))
        ring = [Holder(*part, finalizer=finalize) for part in parts]
        for holder in ring:
            holder.cycle = ring

    with nothing_left():
        make_ring()
        gc.collect()
        assert len(finalized) == len(places)
        while resurrected:
            with expectation(resurrected[-1][0]):
                resurrected[-1][0].check(resurrected.pop()[1])


@given(scenes(), releases)
def test_a_weak_reference_callback_may_fetch_the_dying_operation_again(scene, release):
    tree, places = scene
    with nothing_left():
        module = ir.Module.parse(tree.text(), new_context())
        for place in places:
            fetched = []
            box = [tree.find(module, place.index)]
            watch = weakref.ref(
                box[0], lambda _, m=module, p=place, to=fetched: to.append(tree.find(m, p.index))
            )
            release(box)
            assert watch() is None and fetched[0] is tree.find(module, place.index)
            assert live_counts(module.context) == (1, 1)
            fetched.clear()
        del module, watch


@pytest.mark.parametrize("through", ["view", "type", "context", "handler", "pass"])
@given(scenes())
def test_a_cycle_through_one_of_the_bindings_objects_is_collected(through, scene):
    def subclass(base):
        return type("Derived", (base,), {})

    def tie(tree, places):
        context = subclass(ir.Context)() if through == "context" else ir.Context()
        context.allow_unregistered_dialects = True
        # The collector cannot see what a capsule holds.
        held = take_all(tree, [place for place in places if place.kind != "capsule"], context)
        op = take_all(tree, [Place("operation", 0)], context)[0]
        if through == "handler":
            context.attach_diagnostic_handler(lambda diagnostic: held)
        elif through == "pass":
            held.append(PassManager(context=context))
            held[-1].add(lambda op, pass_: held)
        else:
            base, wrapped = (ir.OpView, op) if through == "view" else (ir.Type, op.result.type)
            held.append(context if through == "context" else subclass(base)(wrapped))
            held[-1].held = held
        return weakref.ref(context)

    with nothing_left():
        context = tie(*scene)
        gc.collect()
        assert context() is None
