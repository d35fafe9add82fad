"""Finds the calls that set off a callback which an earlier call has stored."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator

from dangle.inside.entries import MAX_PARAMS

from .caller import Caller, spelled
from .knowledge import Attempt, Example
from .scenes import Call, Specimen, Step, last_variable
from .values import unheard
from .variations import with_option

MOST_TRIED, MOST_FOUND = 40, 4


class Listeners:
    """Each pair of a storing call and a later one becomes one call, as if it had the callback."""

    def __init__(self, caller: Caller) -> None:
        self.caller, self.known = caller, caller.known
        self.tried: set[tuple[str, Call]] = set()
        self.found: dict[str, set[str]] = {}

    def find_all(self) -> None:
        examples = [
            it
            for it in self.known.examples.values()
            if it.attempt and it.outcome.ending == "returned" and "\n" not in it.attempt.expression
        ]
        for storing in examples:
            assert storing.attempt
            if "_given" not in storing.attempt.expression or storing.outcome.calls_back:
                continue
            entry = storing.attempt.entry
            holders = self.known.lineage(entry.builds or entry.owner)
            later = [
                it.attempt
                for it in examples
                if it.attempt
                and it.attempt.entry.owner in filter(None, holders)
                and it.attempt.entry.name not in (entry.name, "__init__")
            ]
            later.sort(key=lambda it: not it.entry.python.endswith("({})"))
            for attempt in later[:MOST_TRIED]:
                self.try_pair(storing, attempt)

    def built_with_callback(self, key: str) -> Iterator[Specimen]:
        """By the first constructor that took any value, with a callback in each such place."""
        built = [
            it.attempt
            for it in self.known.examples.values()
            if it.attempt and it.attempt.entry.builds == key and it.scene[-1].call.result == key
        ]
        for first in [it for it in built if any(o.kind == "any" for _, o in it.given)][:1]:
            callback = self.caller.supply_for(first.entry, None).callbacks()[0]
            for at, (_, option) in enumerate(first.given):
                given = with_option(first.given, at, callback)
                if option.kind == "any" and (
                    made := self.caller.try_in_turn(first.entry, None, [given])
                ):
                    *before, (call, operands) = made.scene
                    call = call._replace(python=unheard(call.python), result=key)
                    scene = (*before, Step(call, operands))
                    yield Specimen(scene, last_variable(scene))

    def try_pair(self, storing: Example, later: Attempt) -> None:
        first, step = storing.attempt, storing.scene[-1]
        assert first
        found = self.found.setdefault(first.entry.api, set())
        key = later.entry.api, step.call
        if later.entry.api in found or len(found) == MOST_FOUND or not self.caller.has_time():
            return
        if key in self.tried and not later.entry.python.endswith("({})"):
            return
        self.tried.add(key)
        if pair := self.paired(storing, later):
            outcome = self.caller.first_to_return([pair.scene])[0]
            if outcome.ending == "returned" and outcome.calls_back:
                found.add(later.entry.api)
                self.caller.note(pair, dataclasses.replace(outcome, handles=[], grows=False))

    def paired(self, storing: Example, later: Attempt) -> Attempt | None:
        first, (*scene, step) = storing.attempt, storing.scene
        assert first
        builds = bool(first.entry.builds)
        # The later call's other operands come before both, so a new holder allows none.
        holder = None if builds else Specimen(tuple(scene), step.operands[0])
        stand_in = Specimen(storing.scene, last_variable(storing.scene))
        second = self.caller.compose(later.entry, holder or stand_in, later.given)
        if not second or any(option.before for _, option in later.given):
            return None
        others = second.scene[-1]
        if (builds and len(others.operands) > 1) or (
            len(step.operands) + len(others.operands) > MAX_PARAMS - 3
        ):
            return None
        then = re.sub(r"\$a(\d)", r"$b\1", unheard(second.expression)).replace("{}", "dict()")
        python = (
            f"holder = {first.entry.python}\n{then.replace('$self', 'holder')}\ndel holder"
            if builds
            else f"{first.entry.python}\n{then}"
        )
        entry = dataclasses.replace(first.entry, api=later.entry.api, python=python, builds="")
        expression = spelled(entry, [text for text, _ in first.arguments])
        renamed = tuple(("b" + name[1:], key) for name, key in others.call.operands[1:])
        call = Call(entry.api, expression, step.call.operands + renamed)
        before = scene if builds else second.scene[:-1]
        whole = (*before, Step(call, step.operands + others.operands[1:]))
        return Attempt(entry, whole, expression, first.arguments)
