"""Puts something into objects, since constructors build empty ones and those have no parts."""

from __future__ import annotations

from collections import defaultdict

from .caller import Caller
from .knowledge import Attempt, Example
from .scenes import Scene, Specimen, Step, last_variable, types_in
from .values import unheard, with_other_name

MOST_FILLERS, LONGEST_FILLING = 4, 12


def _likeliest_first(example: Example) -> tuple[bool, bool, bool, int]:
    step = example.scene[-1]
    replaces = " = " in step.call.python.replace("$out = ", "")
    return not example.outcome.fills, replaces, len(step.operands) < 2, -example.outcome.size


class Filler:
    def __init__(self, caller: Caller) -> None:
        self.caller, self.known = caller, caller.known
        self.last_filled: dict[str, object] = {}

    def fill_all(self) -> None:
        """Adds the fullest specimen of each kind of part to a new object of each type."""
        fillers: dict[str, list[Example]] = defaultdict(list)
        built: dict[str, list[Scene]] = defaultdict(list)
        for call, example in self.known.examples.items():
            if not example.attempt or example.outcome.ending != "returned":
                continue
            entry = example.attempt.entry
            if entry.builds:
                built[call.result].append(example.scene)
            elif entry.owner and entry.name != "__init__" and example.outcome.grows:
                fillers[entry.owner].append(example)
        for key in list(self.known.types):
            examples = [it for base in self.known.lineage(key) for it in fillers.get(base, [])]
            parts = [
                self.known.specimens.get(part, [])[:1]
                for it in examples
                for _, part in it.scene[-1].call.operands[1:]
            ]
            state = len(examples), len(built[key]), parts
            if examples and self.last_filled.get(key) != state and self.caller.has_time():
                self.last_filled[key] = state
                for start in self.starts(key, built[key]):
                    self.fill(start, sorted(examples, key=_likeliest_first))

    def starts(self, key: str, built: list[Scene]) -> list[Specimen]:
        """The plainest and the latest that a constructor made, or else one from anywhere."""
        scenes = dict.fromkeys(sorted(built, key=len)[:1] + built[-1:])
        return [Specimen(scene, last_variable(scene)) for scene in scenes] or [
            it for it in self.known.specimens.get(key, []) if types_in(it.scene)[it.variable] == key
        ][:1]

    def fill(self, specimen: Specimen, examples: list[Example]) -> None:
        added: set[object] = set()
        for example in examples:
            assert example.attempt
            entry, given = example.attempt.entry, example.attempt.given
            kinds = tuple(option.handle for _, option in given if option.handle) or entry.api
            if kinds in added or len(added) == MOST_FILLERS:
                continue
            fullest = [(keyword, option._replace(which=0)) for keyword, option in given]
            attempt = self.caller.compose(entry, specimen, fullest)
            longest = len(specimen.scene) + LONGEST_FILLING * (1 if added else 2)
            if attempt is None or len(attempt.scene) > longest:
                continue
            step = Step(example.scene[-1].call, attempt.scene[-1].operands)
            if len(step.operands) != len(step.call.operands):
                continue
            fuller = self.fuller(specimen, (*attempt.scene[:-1], step), example.outcome.fills)
            if fuller:
                added.add(kinds)
                # Twice, since a part alone has no neighbour to be moved by.
                specimen = (
                    self.fuller(fuller, (*fuller.scene, step), True)
                    or self.under_another_key(fuller, example.attempt)
                    or fuller
                )

    def under_another_key(self, specimen: Specimen, attempt: Attempt) -> Specimen | None:
        """A map holds only one part for each name."""
        given = [(k, it._replace(text=with_other_name(it.text))) for k, it in attempt.given]
        other = given != attempt.given and self.caller.compose(attempt.entry, specimen, given)
        if not other:
            return None
        *scene, (call, operands) = other.scene
        call = call._replace(python=unheard(call.python).replace("$out = ", ""))
        return self.fuller(specimen, (*scene, Step(call, operands)), True)

    def fuller(self, specimen: Specimen, scene: Scene, must_show: bool) -> Specimen | None:
        outcome = self.caller.first_to_return([scene])[0]
        shows = outcome.fills or (outcome.grows and not (must_show and outcome.content))
        if outcome.ending != "returned" or not shows:
            return None
        # A block that only grew, as a text's does, counts as one more.
        fullness = outcome.fullness + (not outcome.fills)
        self.known.add_specimen(scene, specimen.variable, outcome.size, fullness)
        return Specimen(scene, specimen.variable)
