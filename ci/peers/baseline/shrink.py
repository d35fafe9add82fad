"""Shrinks the last program of each log that is named, for as long as it still kills a process.

Writes the trace of what is left to a file beside the log, if the program fails alone.
Needs TRACE=1.
"""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

from . import actions
from .steps import Step, read_steps

HANG_SECONDS = 0.15  # Of CPU. A whole program takes a few milliseconds.


class Replay(actions.Pool):
    """Takes its operands from the slots in the trace, so that a step's removal shifts nothing."""

    def __init__(self) -> None:
        self.slots = [0]  # The context of the first module.
        super().__init__()

    def pick(self, kinds: Any, n: int) -> Any:
        slot = self.slots.pop(0) if self.slots else len(self.refs)
        if slot >= len(self.refs) or not isinstance(self.refs[slot], kinds):
            raise actions.NotApplicable
        return self.use(slot)

    def play(self, step: Step) -> None:
        self.slots = [slot for slot, _ in step.uses]
        self.refs += [None] * ((step.result or 0) - len(self.refs))
        if step.name != "drop":
            self.step(step.name, step.a, step.b, step.c)
            return
        held = [slot for slot, ref in enumerate(self.refs) if ref is not None]
        if step.dropped in held:
            self.step("drop", held.index(step.dropped), 0, 0)


def fatal_trace(steps: list[Step]) -> str | None:
    with tempfile.TemporaryFile() as log:
        child = os.fork()
        if child == 0:
            try:
                os.dup2(log.fileno(), 2)
                signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
                signal.alarm(10)
                pool = Replay()
                for step in steps:
                    pool.play(step)
                pool.close()
            except (MemoryError, SystemError):
                os.abort()  # Damage in the binding, which ends a baseline's process too.
            except Exception:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        trace = log.read().decode(errors="replace")
    if status > 0:
        sys.exit(f"a replay went wrong:\n{trace}")
    return trace if status else None


def shrink(steps: list[Step]) -> str | None:
    trace = fatal_trace(steps)
    if trace is None:
        return None
    for chunk in (8, 3, 1, 1):
        for end in range(len(steps), 0, -chunk):
            candidate = steps[: max(0, end - chunk)] + steps[end:]
            if shorter := fatal_trace(candidate):
                steps, trace = candidate, shorter
    return trace


actions.start()
for path in map(Path, sys.argv[1:]):
    if shrunk := shrink(read_steps(path.read_text(errors="replace"))):
        path.with_suffix(".shrunk").write_text(shrunk)
