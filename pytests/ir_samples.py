"""Small pieces of IR, and the fixtures that the tests of safe_mlir.ir share."""

import gc
import subprocess
import sys
import textwrap

import pytest
from safe_mlir import ir

FLAT = '"t.a"() : () -> ()  "t.b"() : () -> ()  "t.c"() : () -> ()'
USED = '%0 = "t.def"() : () -> i32  "t.use"(%0) : (i32) -> ()'
NESTED = f'"t.outer"() ({{ ^bb0(%x: i32): {USED} }}) : () -> ()'


def new_context():
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return context


def parse(text):
    """A module in a context of its own, which nothing else refers to."""
    return ir.Module.parse(text, new_context())


def create(name="t.op", **parts):
    return ir.Operation.create(name, **parts)


def body(op):
    return op.regions[0].blocks[0]


def names(block):
    return [op.operation.name for op in block]


def i32():
    return ir.IntegerType.get_signless(32)


def invalidated(cause):
    return pytest.raises(RuntimeError, match="invalidated.*" + cause)


def live_contexts():
    gc.collect()
    return ir.Context._get_live_count()


def run_alone(script):
    """Runs a script in a new interpreter, where a crash is an exit status."""
    source = "from safe_mlir import ir\n" + textwrap.dedent(script)
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)


@pytest.fixture(autouse=True)
def context():
    """Enters a context, and checks that a test leaves no other behind."""
    gc.freeze()  # So that each collection looks only at what the test made.
    before = ir.Context._get_live_count()
    with new_context() as entered, ir.Location.unknown():
        yield entered
    left = live_contexts() - before
    gc.unfreeze()
    assert left <= 1
    assert (entered._get_live_operation_count(), entered._get_live_module_count()) == (0, 0)
