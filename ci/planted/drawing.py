"""Runs the Hypothesis state machine on a planted fault, in a process that sees the faulty build."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

import hypothesis
from dangle.machine import BindingFailure, BindingMachine
from hypothesis.stateful import run_state_machine_as_test

from .faults import Finding, load
from .usage import tree_usage


def cpu_seconds() -> float:
    return tree_usage(os.getpid()).seconds


def main() -> None:
    patch, seed, limit, result = sys.argv[2:]
    fault = load(Path(patch))
    confirmed: dict[str, dict[str, Any]] = {}  # By cause; replaying a script takes seconds.

    def finish() -> NoReturn:
        """An exception would not do: Hypothesis replays it, or calls the test flaky."""
        Path(result).write_text(json.dumps({"cpu_seconds": cpu_seconds() - Machine.apart}))
        Machine.stop_workers()
        os._exit(0)

    class Machine(BindingMachine):
        out = Path(result).parent
        # Start-up and the triage of failures, which `dangle fuzz` does not count either.
        apart = 0.0

        def __init__(self) -> None:
            super().__init__()
            self.clock = cpu_seconds()  # Too slow to read at every step.
            if self.clock - Machine.apart >= float(limit):
                finish()

        def _examine(self, **request: object) -> dict[str, Any]:
            try:
                return super()._examine(**request)
            except BindingFailure as failure:
                found = confirmed.get(failure.cause) or self._server.ask(report=failure.cause)
                before, self.clock = self.clock, cpu_seconds()
                Machine.apart += self.clock - before
                is_confirmed = found["reproduced"]["failures"] > 0
                if is_confirmed:
                    confirmed[failure.cause] = found
                if is_confirmed and fault.is_named_by(Finding(found["kind"], failure.cause)):
                    finish()
                return {"excused": True}

    Machine.statistics()  # Starts the workers.
    Machine.apart = cpu_seconds()
    settings = hypothesis.settings(
        max_examples=10**9,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    with contextlib.suppress(KeyboardInterrupt):
        run_state_machine_as_test(hypothesis.seed(int(seed))(Machine), settings=settings)
    finish()
