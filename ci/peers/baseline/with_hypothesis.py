"""Drives actions.py with a Hypothesis state machine. The argument is the seed."""

import faulthandler
import sys

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from . import actions

BYTE = st.integers(0, 255)


class Machine(RuleBasedStateMachine):
    # Not Bundles: they would keep alive the very references `drop` releases.
    def __init__(self) -> None:
        super().__init__()
        self.pool = actions.Pool()

    def teardown(self) -> None:
        self.pool.close()


def add_rule(name: str) -> None:
    def run(self: Machine, a: int, b: int, c: int) -> None:
        self.pool.step(name, a, b, c)

    run.__name__ = run.__qualname__ = name
    setattr(Machine, name, rule(a=BYTE, b=BYTE, c=BYTE)(run))


for each in actions.enabled():
    add_rule(each)
config = settings(
    max_examples=1_000_000,
    stateful_step_count=actions.MAX_STEPS,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
faulthandler.enable()
actions.start()
run_state_machine_as_test(seed(int(sys.argv[1]))(Machine), settings=config)
