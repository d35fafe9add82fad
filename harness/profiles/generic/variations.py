"""Varies a call that works. Another flag or kind of argument may borrow where that one copies, and
an exception may carry a handle."""

from __future__ import annotations

from collections.abc import Sequence

from dangle.inside.signatures import Parameter

from .caller import LOOKS_UP, Caller
from .knowledge import Attempt, Given
from .scenes import Specimen
from .values import Option

MOST_OPTIONAL, MOST_OF_A_KIND, MOST_KINDS = 8, 2, 5
PLAIN = ("", "bool", "int", "float")
OUT_OF_RANGE = {
    "int": ("1000", "-1"),
    "float": ("1e9", "-1.0"),
    "text": ('"no such"', '""'),
    "bytes": ('b"no such"',),
    "any": ('"no such"',),
}
LESS = {"int": ("1", "0"), "any": ("1", "0"), "list": ("[]",), "text": ('""',), "bytes": ('b""',)}


def _by_kind(options: list[Option]) -> dict[tuple[str, str], list[Option]]:
    """Each value of a flag or of an enumeration is a kind of its own, as is each shape of list."""
    kinds: dict[tuple[str, str], list[Option]] = {}
    for option in options:
        kinds.setdefault(_kind_of(option), []).append(option)
    return kinds


def _kind_of(option: Option) -> tuple[str, str]:
    if option.kind == "list":
        return "list", "pairs" * option.text.startswith("[(") + "gaps" * ("None" in option.text)
    return option.kind, option.text if option.kind in ("", "bool") else ""


def with_option(given: Given, at: int, option: Option) -> Given:
    return [*given[:at], (given[at][0], option), *given[at + 1 :]]


class Variations:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.done: set[object] = set()

    def vary(
        self,
        worked: Attempt,
        receiver: Specimen | None,
        passed: Sequence[Parameter],
        left_out: Sequence[Parameter],
    ) -> None:
        caller, entry, given = self.caller, worked.entry, worked.given
        supply = caller.supply_for(entry, receiver)
        # A plain value can bear on a lifetime only if the call makes or takes a handle.
        has_handles = entry.api in caller.known.givers or any(o.handle for _, o in given)
        # What an argument does may show only beside a handle, which an earlier round lacked.
        takes_handle = any(option.handle for _, option in given)
        in_order = [] if any(keyword for keyword, _ in given) else [given]
        for at, parameter in enumerate([*passed, *left_out[:MOST_OPTIONAL]]):
            # What stores a callback may take anything, but is then of no use.
            if at < len(passed) and given[at][1].kind == "callback" and not parameter.annotation:
                continue
            kinds = _by_kind(supply.options(parameter))
            if at < len(passed):
                kinds.pop(_kind_of(given[at][1]), None)
            # Many functions of the C API take no keywords, so the parameter's place is tried too.
            before = [it for it in in_order if len(it) == at and not parameter.keyword_only][:1]
            worked_kinds = 0
            for kind, options in kinds.items():
                key = entry, parameter, kind, takes_handle and at >= len(passed)
                is_flag = kind[0] in ("", "bool")
                if kind[0] in PLAIN and not (entry.builds or (is_flag and has_handles)):
                    continue
                if key not in self.done and worked_kinds < (
                    MOST_KINDS if entry.is_native or is_flag else 1
                ):
                    few = options[:MOST_OF_A_KIND]
                    if at < len(passed):
                        givens = [with_option(given, at, it) for it in few]
                    else:
                        givens = [[*given, (parameter.name, it)] for it in few]
                        givens += [[*each, ("", it)] for each in before for it in few]
                    # Only a handle may suit later, when there are more or fuller ones.
                    if attempt := caller.try_in_turn(entry, receiver, givens):
                        worked_kinds += 1
                        in_order += [attempt.given] * (not any(k for k, _ in attempt.given))
                    elif options[0].handle and parameter.annotation:
                        continue
                self.done.add(key)
        if (entry, len(given)) not in self.done:
            self.done.add((entry, len(given)))
            self.provoke(worked, receiver)
        self.shrink(worked, receiver)

    def shrink(self, worked: Attempt, receiver: Specimen | None) -> None:
        """A size or a limit frees something only if it is less than what the receiver holds."""
        entry, given = worked.entry, worked.given
        if not receiver or len(given) != 1 or (entry, receiver) in self.done:
            return
        self.done.add((entry, receiver))
        option = given[0][1]
        is_amount = option.kind != "any" or option.text.isdigit()
        for text in LESS.get(option.kind, ()) if is_amount and option.text != "0" else ():
            less = with_option(given, 0, Option(text, option.kind))
            if attempt := self.caller.compose(entry, receiver, less):
                outcome = self.caller.first_to_return([attempt.scene])[0]
                if outcome.ending != "returned":
                    return
                if outcome.frees:
                    self.caller.note(attempt, outcome)

    def provoke(self, worked: Attempt, receiver: Specimen | None) -> None:
        """Makes the call raise, and looks into the exception."""
        caller, given = self.caller, worked.given
        if not worked.entry.is_native:
            return
        attempts = [
            caller.compose(worked.entry, receiver, with_option(given, at, Option(text, "wrong")))
            for at, (_, option) in enumerate(given)
            for text in OUT_OF_RANGE.get(option.kind, ())
        ]
        for attempt in filter(None, attempts):
            outcome = caller.first_to_return([attempt.scene])[0]
            if outcome.ending in ("crashed", "hung"):
                return
            if outcome.ending == "raised":
                caller.note(attempt, outcome)
            finds_nothing = outcome.is_empty and bool(LOOKS_UP.match(worked.entry.name))
            if "no such" in attempt.expression and (outcome.ending == "raised" or finds_nothing):
                caller.known.keyed.add(worked.entry.api)
