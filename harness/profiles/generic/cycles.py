"""Calls that make an object die in a collection, which clears it before it is destroyed."""

from __future__ import annotations

from collections.abc import Iterator

from .knowledge import Example, Knowledge
from .members import Described
from .scenes import Call, Step
from .varier import Variant, Varier

HANGING = "cycle = [$self]\ncycle.append(cycle)\ndel cycle"


def hanging_from_a_cycle(described: Described, known: Knowledge) -> Iterator[Variant]:
    for specimen in known.specimens.get(described.key, [])[:1] if described.is_collected else ():
        call = Call("list.append", HANGING, (("self", described.key),))
        yield Variant((*specimen.scene, Step(call, (specimen.variable,))), "cycle")


def ties_of(example: Example, known: Knowledge) -> Iterator[Variant]:
    """An argument points back to what holds it, which the collector must see through.

    A class that takes no part in collections promises nothing, and is left alone.
    """
    attempt, call = example.attempt, example.scene[-1].call
    if not attempt or example.outcome.ending != "returned" or not attempt.entry.is_native:
        return
    if "\n" in attempt.entry.python:  # A pair of calls, whose first has a tie of its own.
        return
    candidates = {"$self": attempt.entry.owner * example.changes, "$out": call.result}
    holders = [
        name
        for name, key in candidates.items()
        if key in known.types and known.types[key].is_collected
    ]
    varier = Varier(example, attempt)
    for at, kind, value in varier.arguments() if holders else ():
        if kind in ("callback", "any"):
            member = value if kind == "callback" else "lambda: None"
            python = (
                f"member = {member}\n{varier.whole(varier.with_value(at, 'member'))}\n"
                f"member.holder = {', '.join(holders)}\ndel member"
            )
            yield Variant(varier.ending_in(python, True), "tie")
