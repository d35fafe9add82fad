"""The Hypothesis state machine, as a binding's maintainer uses it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from builds import dangle, stock
from dangle.machine import BindingFailure, BindingMachine, SetupError
from hypothesis import Phase, settings
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.stateful import run_state_machine_as_test

# The faults are in the actions, so that safe_mlir serves as a binding with known bugs.
FAULTS = {"segfault": "ctypes.string_at(0)", "deadlock": "threading.Event().wait()"}
ACTION = """
[[action]]
name = "mine.{name}"
takes = ["module: Module"]
python = "$module and {python}"
cause = "a planted {name}"
weight = 10
"""


@pytest.fixture(autouse=True)
def stop_workers():
    yield
    BindingMachine.stop_workers()


def with_faults(folder, *names, **attributes):
    file = folder / "my actions.toml"
    actions = [ACTION.format(name=name, python=FAULTS[name]) for name in names]
    file.write_text("format = 1\n" + "".join(actions))
    return aimed(actions=[file], **attributes)


def aimed(build=None, **attributes):
    if build:
        attributes.update(python=build.python, package=build.package)
    return type("Aimed", (BindingMachine,), {"discovery": False, **attributes})


def failures(machine, **chosen):
    try:
        run_state_machine_as_test(machine, settings=settings(**{"max_examples": 25, **chosen}))
    except BindingFailure as failure:
        return [failure]
    except ExceptionGroup as group:  # noqa: F821
        return list(group.exceptions)
    return []


def moves(failure):
    return [note for note in failure.__notes__ if "state." in note and "teardown" not in note]


def test_a_segfault_is_shrunk_stored_saved_and_then_accepted(tmp_path):
    out, known = tmp_path / "out", tmp_path / "known.toml"
    machine = with_faults(tmp_path, "segfault", out=out, focus="mine.")
    stored = {"database": DirectoryBasedExampleDatabase(tmp_path / "db"), "derandomize": False}
    (failure,) = failures(machine, max_examples=200, stateful_step_count=15, **stored)
    assert failure.kind == "crash" and failure.script in str(failure)
    assert len(moves(failure)) <= 3
    script = subprocess.run([sys.executable, "-c", failure.script], capture_output=True)
    assert script.returncode == -signal.SIGSEGV
    assert (out / "corpus" / failure.id).read_text() == failure.program

    BindingMachine.stop_workers()
    (again,) = failures(machine, phases=[Phase.reuse], stateful_step_count=15, **stored)
    assert (again.id, moves(again)) == (failure.id, moves(failure))

    assert dangle("accept", out, "--known", known).returncode == 0
    machine.known = known
    assert failures(machine, max_examples=5, **stored) == []


def test_a_hang_is_told_apart_from_a_crash(tmp_path):
    machine = with_faults(tmp_path, "segfault", "deadlock")
    raised = {}
    for action in ("mine.segfault", "mine.deadlock"):
        with pytest.raises(BindingFailure) as raised[action]:
            machine().call(action=action, variant=0)
    crash, hang = raised.values()
    assert (crash.value.kind, hang.value.kind) == ("crash", "hang")
    assert crash.type is not hang.type and "Event().wait()" in hang.value.script


def test_misuse_of_a_stock_build_fails_only_the_strict_contract():
    def use_an_erased_value(contract):
        state = aimed(stock("mlir-19.1.7"), contract=contract)()
        state.call(action="op.create", variant=0)
        # Several variants, since some ask for a result that is not there.
        for action in ("op.result", "op.erase", "value.type"):
            for variant in range(8 if action == "op.result" else 1):
                state.call(action=action, variant=variant)

    use_an_erased_value(None)
    with pytest.raises(BindingFailure) as raised:
        use_an_erased_value("strict")
    assert (raised.value.kind, raised.value.verdict) == ("use-after-free", "misuse")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"package": "absent"}, "has no package absent"),
        ({"python": "/nowhere/python"}, "no Python interpreter at /nowhere/python"),
        ({"contract": "lax"}, "--contract: lax"),
        ({"known": "absent.toml"}, "absent.toml"),
        ({"actions": "absent.toml"}, "absent.toml"),
    ],
)
def test_a_bad_setting_is_an_error_and_no_finding(attributes, message):
    with pytest.raises(SetupError, match=message):
        aimed(**attributes)()


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in children for each in (child, *descendants(child))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_nothing_outlives_a_test_process_that_is_killed(tmp_path):
    script = """
from dangle.machine import BindingMachine
BindingMachine.discovery = False
state = BindingMachine()
state.start(variant=0)
state.teardown()
print(flush=True)
input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    ) as process:
        process.stdout.readline()
        started = descendants(process.pid)
        assert len(started) >= 5
        process.kill()
    deadline = time.monotonic() + 30
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, started)) and list(tmp_path.iterdir()) == []
