"""Generated IR, the handles that can be taken into it, and a check that nothing stays alive."""

import contextlib
import gc
import sys
from dataclasses import dataclass

import pytest
from hypothesis import strategies as st
from ir_samples import body, new_context, parse
from safe_mlir import ir


@dataclass(frozen=True)
class Tree:
    """Operations t.0, t.1, ... in pre-order. Each has a result, and a block with an argument."""

    parents: tuple  # None for an operation in the module's own block.

    def __len__(self):
        return len(self.parents)

    def children(self, parent):
        return [index for index, its in enumerate(self.parents) if its == parent]

    def path(self, index):
        return [] if index is None else [*self.path(self.parents[index]), index]

    def text(self, parent=None):
        """An operation uses its block's argument, so any one of them can be erased."""
        operand, type_ = ("", "") if parent is None else (f"%a{parent}", "i32")
        return "\n".join(
            f'%r{i} = "t.{i}"({operand}) ({{ ^bb0(%a{i}: i32): {self.text(i)} }})'
            f" {{n = {i}}} : ({type_}) -> i32"
            for i in self.children(parent)
        )

    def find(self, module, index):
        op = module.operation
        for step in self.path(index):
            op = body(op).operations[self.children(self.parents[step]).index(step)]
        return op


@st.composite
def trees(draw, most=8):
    parents, open_ops = [], [None]
    for index in range(draw(st.integers(1, most))):
        del open_ops[len(open_ops) - draw(st.integers(0, len(open_ops) - 1)) :]
        parents.append(open_ops[-1])
        open_ops.append(index)
    return Tree(tuple(parents))


# For each kind of handle: how to get it from an operation, and that operation back from it.
KINDS = {
    "operation": (lambda op: op, lambda op: op),
    "view": (lambda op: op.opview, lambda view: view.operation),
    "region": (lambda op: op.regions[0], lambda region: region.owner),
    "regions": (lambda op: op.regions, lambda regions: regions[0].owner),
    "block": (body, lambda block: block.owner),
    "blocks": (lambda op: op.regions[0].blocks, lambda blocks: blocks[0].owner),
    "argument": (lambda op: body(op).arguments[0], lambda value: value.owner.owner),
    "arguments": (lambda op: body(op).arguments, lambda values: values[0].owner.owner),
    "result": (lambda op: op.result, lambda value: value.owner),
    "results": (lambda op: op.results, lambda values: values.owner),
    "point": (lambda op: ir.InsertionPoint(body(op)), lambda point: point.block.owner),
    "capsule": (lambda op: op._CAPIPtr, ir.Operation._CAPICreate),
}


@dataclass(frozen=True)
class Place:
    """Describes a handle without holding it, since Hypothesis keeps what it generates."""

    kind: str
    index: int

    def take(self, tree, module):
        return KINDS[self.kind][0](tree.find(module, self.index))

    def check(self, handle):
        op = KINDS[self.kind][1](handle)
        assert op.name == f"t.{self.index}" and op.attributes["n"].value == self.index


@st.composite
def scenes(draw, least=1, most=6):
    """A tree, and some places in it."""
    tree = draw(trees())
    place = st.builds(Place, st.sampled_from(list(KINDS)), st.integers(0, len(tree) - 1))
    return tree, draw(st.lists(place, min_size=least, max_size=most))


def take_all(tree, places, context=None):
    """The handles, and nothing else that refers to their module."""
    module = ir.Module.parse(tree.text(), context or new_context())
    return [place.take(tree, module) for place in places]


def parse_tree(tree):
    return parse(tree.text())


def live_counts(context):
    return context._get_live_operation_count(), context._get_live_module_count()


@contextlib.contextmanager
def nothing_left():
    """Fails if a context made inside survives, or if a finalizer raised."""
    gc.collect()
    gc.freeze()  # So that each collection looks only at what the example made.
    before, unraisable = ir.Context._get_live_count(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "unraisablehook", lambda error: unraisable.append(error.exc_value))
        yield before
        while gc.collect():
            pass
    assert unraisable == []
    assert ir.Context._get_live_count() == before


@pytest.fixture(autouse=True, scope="module")
def thaw():
    yield
    gc.unfreeze()
