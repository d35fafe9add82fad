"""Reads the steps of a program back from the trace that actions.py prints."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

START = "TRACE --- program\n"
_CALL = re.compile(r"^TRACE (\w+)\((\d+), (\d+), (\d+)\)\n((?:TRACE   .*\n|(?!TRACE).*\n)*)", re.M)


@dataclass
class Step:
    name: str
    a: int
    b: int
    c: int
    uses: list[tuple[int, str]] = field(default_factory=list)  # Slots, with their classes.
    items: list[int] = field(default_factory=list)  # The positions that it took in sequences.
    result: int | None = None
    result_class: str = ""
    dropped: int | None = None


def read_steps(log: str) -> list[Step]:
    """Of the last program in the log."""
    steps = []
    for name, a, b, c, notes in _CALL.findall(log.rpartition(START)[2]):
        step = Step(name, int(a), int(b), int(c))
        step.uses = [(int(slot), kind) for slot, kind in re.findall(r"uses v(\d+): (\w+)", notes)]
        step.items = [int(item) for item in re.findall(r"TRACE +item (\d+)", notes)]
        if result := re.search(r"-> v(\d+): (\w+)", notes):
            step.result, step.result_class = int(result[1]), result[2]
        if dropped := re.search(r"drops v(\d+)", notes):
            step.dropped = int(dropped[1])
        steps.append(step)
    return steps
