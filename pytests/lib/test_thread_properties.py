"""Threads that share a context or drop its last reference, and exit with objects alive."""

import contextlib
import gc
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ir_samples import body, new_context, run_alone
from lib.lifetime_support import KINDS, live_counts, nothing_left, scenes, take_all, trees
from lib.lifetime_support import thaw as thaw
from safe_mlir import ir
from safe_mlir.passmanager import PassManager


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def together(work, tasks):
    """Runs each task on a thread of its own, all from the same moment."""
    start = threading.Barrier(len(tasks))
    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(lambda task: (start.wait(), work(task))[1], tasks))


def yield_to_others(*_):
    time.sleep(0)


def run_python_pass(op):
    passes = PassManager(context=op.context)
    passes.add(yield_to_others)
    passes.run(op)


def append(op):
    with op.context, ir.Location.unknown(), ir.InsertionPoint(body(op)):
        yield_to_others()
        assert ir.Operation.create("t.new").parent is op


DEEDS = {
    "print": str,
    "append": append,
    "clone": lambda op: body(op).append(op.clone(False)),
    "walk": lambda op: op.walk(yield_to_others),
    "python pass": run_python_pass,
    "native pass": lambda op: PassManager.parse("any(cse)", op.context).run(op),
    "collect": lambda op: gc.collect(),
}
deeds = st.lists(st.sampled_from(list(DEEDS)), min_size=2, max_size=5)


@given(st.lists(st.tuples(trees(), deeds), min_size=2, max_size=4), st.booleans())
def test_threads_with_a_module_each_get_what_one_thread_gets(tasks, threading_on):
    def check(context):
        def work(task):
            module = ir.Module.parse(task[0].text(), context)
            for deed in task[1]:
                DEEDS[deed](module.operation)
            return str(module)

        context.enable_multithreading(threading_on)
        assert together(work, tasks) == list(map(work, tasks))
        gc.collect()
        assert live_counts(context) == (0, 0)

    with nothing_left():
        check(new_context())


@given(scenes(least=2, most=4), st.data())
def test_threads_that_erase_and_read_one_tree_succeed_or_raise(scene, data):
    tree, places = scene
    erases = [data.draw(st.booleans()) for _ in places]

    def check(module):
        handles = [place.take(tree, module) for place in places]

        def work(at):
            with contextlib.suppress(RuntimeError):
                for _ in range(5):
                    places[at].check(handles[at])
                    KINDS[places[at].kind][1](handles[at]).walk(yield_to_others)
                if erases[at]:
                    KINDS[places[at].kind][1](handles[at]).erase()

        together(work, range(len(places)))
        erased = {place.index for place, does in zip(places, erases) if does}
        left = []
        module.operation.walk(lambda op: left.append(op.name), ir.WalkOrder.PRE_ORDER)
        assert left[1:] == [f"t.{i}" for i in range(len(tree)) if erased.isdisjoint(tree.path(i))]

    with nothing_left():
        check(ir.Module.parse(tree.text(), new_context()))


@given(scenes(least=2), st.booleans())
def test_any_thread_may_drop_the_last_reference(scene, threading_on):
    tree, places = scene

    def work(at):
        places[at].check(handles.pop(at))

    with nothing_left() as before:
        context = new_context()
        context.enable_multithreading(threading_on)
        handles = dict(enumerate(take_all(tree, places, context)))
        del context
        together(work, range(len(places)))
        assert ir.Context._get_live_count() == before


PROLOGUE = """
import atexit, ctypes, os, sys, threading
from safe_mlir.passmanager import PassManager, register_python_pass

class Reader:
    def __init__(self, handle):
        self.handle, self.cycle = handle, self
    def __del__(self, str=str):
        str(self.handle)

def in_daemon(work):
    started = threading.Event()
    threading.Thread(target=work, args=[started.set], daemon=True).start()
    started.wait()

def for_ever(work):
    def loop(started):
        while True:
            work(started)
    in_daemon(loop)

def fresh(text, index):
    context = ir.Context()
    context.allow_unregistered_dialects = True
    ops = []
    ir.Module.parse(text, context).operation.walk(ops.append, ir.WalkOrder.PRE_ORDER)
    return ops[index + 1]
"""
KEEPERS = [
    "globals()[str(id(op))] = op",
    "sys.__dict__[str(id(op))] = op.result",
    "Reader(op.regions[0].blocks[0])",
    "atexit.register(str, op)",
    "ctypes.pythonapi.Py_IncRef(ctypes.py_object(op))",
    "ir.InsertionPoint(op).__enter__()",
    "op.context.attach_diagnostic_handler(lambda _, reader=Reader(op): True)",
    "register_python_pass(f'keeps-{id(op)}', lambda _, op=op: None)",
    "in_daemon(lambda started, op=op: (started(), threading.Event().wait()))",
    "for_ever(lambda started, op=op: op.walk(lambda _: (started(), os.sched_yield())[0]))",
    "op.context.enable_multithreading(True); atexit.register(op.erase)",
]
ENDINGS = {"pass": 0, "sys.exit(3)": 3, "raise SystemExit(op and 4)": 4}


@settings(max_examples=settings().max_examples // 4)
@given(trees(), st.permutations(KEEPERS), st.sampled_from(list(ENDINGS)), st.data())
def test_the_interpreter_exits_quietly_with_objects_alive(tree, keepers, ending, data):
    lines = [PROLOGUE]
    for keeper in keepers[data.draw(st.integers(0, len(keepers) - 1)) :]:
        lines += [
            f"op = fresh({tree.text()!r}, {data.draw(st.integers(0, len(tree) - 1))})",
            keeper,
        ]
    result = run_alone("\n".join([*lines, ending]))
    assert (result.returncode, result.stderr) == (ENDINGS[ending], "")


@pytest.mark.parametrize(
    "call",
    [
        "op.walk(pause)",
        "passes = PassManager(context=op.context); passes.add(pause); passes.run(op)",
        "op.context.attach_diagnostic_handler(pause); op.location.emit_error('boom')",
        "ir.TupleType.get_tuple(map(pause, [0]), op.context)",
    ],
    ids=["walk", "pass", "handler", "argument"],
)
def test_the_interpreter_exits_quietly_while_a_daemon_is_in_a_callback(call, monkeypatch):
    # Python ends the daemon in mid-call, so what its own frames hold is never released.
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    # The global's finalizer gives the daemon time to ask for the GIL during the shutdown.
    script = f"""
import time
class Linger:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)
sys.linger = Linger()
def work(started):
    def pause(*_):
        started()
        while True:
            time.sleep(0.001)
    op = fresh('module {{}} module {{}}', 0)
    {call}
in_daemon(work)
"""
    result = run_alone(PROLOGUE + script)
    assert (result.returncode, result.stderr) == (0, "")
