"""The state machine finds nothing in safe_mlir. Under ASan it aims at the instrumented build."""

import pytest
from dangle.machine import BindingMachine
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test


class WholeApi(BindingMachine):
    pass


class Destruction(BindingMachine):
    discovery = False
    focus = ("clear", "erase", "pass", "walk", "collect")


@pytest.mark.parametrize("machine", [WholeApi, Destruction])
def test_no_sequence_of_steps_breaks_an_invariant(machine):
    # Each example also tours and sweeps a hundred actions.
    run_state_machine_as_test(machine, settings=settings(max_examples=settings().max_examples // 2))
    ran = machine.statistics()
    machine.stop_workers()
    assert ran.steps > 2 * ran.skipped  # Most steps have their operands.
    assert "op.erase" in ran.reached and len(ran.reached) >= 50
