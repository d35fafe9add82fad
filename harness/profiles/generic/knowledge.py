"""What an exploration has learned: types, specimens of them, and calls that work."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from .members import Described, Entry
from .results import Found
from .scenes import Call, Scene, Specimen, Step, joined, last_variable, types_in
from .trials import MOST_TEXT, Outcome
from .values import RELATED, Option

MOST_SPECIMENS, LONGEST_SPECIMEN = 5, 26
STEPS_FOR_DOUBLE = 10  # Twice the content is worth a scene that is so much longer.
SLOW_SECONDS, SET_UP_SECONDS, MOST_MISHAPS = 0.004, 0.02, 4
ORDINARY_SECONDS = 0.0003
MOST_DOCUMENTS, SHORTEST_DOCUMENT = 8, 24
Given = list[tuple[str, Option]]  # Each argument's keyword, or an empty one, and its value.


@dataclass(frozen=True)
class Attempt:
    """A call of an entry point, with the scene that supplies its operands."""

    entry: Entry
    scene: Scene  # Its last step is the call, and assigns what that gives to $out.
    expression: str = ""
    arguments: tuple[tuple[str, Option], ...] = ()  # The text of each in the call, and its origin.

    @property
    def given(self) -> Given:
        return [
            (text.partition("=")[0] if re.match(r"\w+=", text) else "", option)
            for text, option in self.arguments
        ]


@dataclass
class Example:
    scene: Scene
    outcome: Outcome
    attempt: Attempt | None = None  # If the arguments were chosen here, and so can be varied.

    @property
    def changes(self) -> bool:
        outcome, call = self.outcome, self.scene[-1].call
        acts = (outcome.gives_none and "(" in call.python) or " = " in call.python.replace(
            "$out = ", ""
        )
        return (
            bool(call.operands)
            and outcome.ending == "returned"
            and (outcome.grows or outcome.frees or (acts and call.written < 0))
        )


class Knowledge:
    def __init__(self, shared: set[str]) -> None:
        self.shared = shared  # See scenes.joined.
        self.types: dict[str, Described] = {}
        self.entries: list[Entry] = []
        self.examples: dict[Call, Example] = {}
        self.specimens: dict[str, list[Specimen]] = defaultdict(list)  # With those of subtypes.
        self.movers: set[Call] = set()  # Recorded calls that freed a part of their receiver,
        self.fragile: list[Specimen] = []  # and those receivers, as they were before.
        self.getters: dict[str, dict[Call, None]] = defaultdict(dict)  # By the type that they give.
        self.mishaps: Counter[Call] = Counter()  # By the maker of their receiver.
        self.set_ups: set[str] = set()
        self.seconds: dict[Call, float] = {}
        self.givers: set[str] = set()  # The entry points that gave a handle.
        # By entry point and complaint: a call whose arguments had the right types, and that raised.
        self.rejections: dict[str, dict[str, Attempt]] = defaultdict(dict)
        self.keepers: set[str] = set()  # Those that keep a text which they are given.
        self.keyed: set[str] = set()  # Those that find something by a name, and only by some names.
        self.words: dict[str, dict[str, None]] = defaultdict(dict)  # Short texts, by their owner.
        self.documents: dict[str, str | bytes] = {}  # The longest that each entry point gave.
        self.states: dict[str, tuple[Specimen, object]] = {}  # By type: what one is pickled as.

    def add_type(self, described: Described) -> None:
        if described.key not in self.types:
            self.types[described.key] = described
            self.entries += described.entries

    def lineage(self, key: str) -> list[str]:
        """With the first base of each, which is all that the catalogue can say."""
        bases = self.types[key].bases if key in self.types else []
        return [key, *(self.lineage(bases[0]) if bases else [])]

    def is_slow(self, call: Call) -> bool:
        """By its quickest run, unless it first has much to set up, as it will in every fork."""
        return call.written < 0 and (
            self.seconds.get(call, 0) > SLOW_SECONDS or call.api in self.set_ups
        )

    def slowness(self, scene: Scene) -> int:
        """How many ordinary scenes could run in its time, and at least 1."""
        seconds = sum(self.seconds.get(step.call, 0) for step in scene)
        return max(1, int(seconds / ORDINARY_SECONDS))

    def worth(self, scene: Scene, outcome: Outcome) -> tuple[object, ...]:
        return (
            outcome.ending == "returned",
            outcome.frees,
            not outcome.is_empty,
            (outcome.fullness // self.slowness(scene)).bit_length(),
        )

    def add_specimen(self, scene: Scene, variable: int, size: int, content: int) -> None:
        if len(scene) > LONGEST_SPECIMEN:
            return
        new = Specimen(
            scene,
            variable,
            (
                not any(self.is_slow(step.call) for step in scene),
                min(abs(size), 2),
                round(math.log2(max(content, 1) / self.slowness(scene)) * STEPS_FOR_DOUBLE)
                - len(scene),
                -sum(len(step.call.python) for step in scene),
            ),
        )
        for key in self.lineage(types_in(scene)[variable]):
            kept = self.specimens[key]
            twin = next((each for each in kept if _maker(each) == _maker(new)), None)
            if kept and self.mishaps[_maker(new)] >= MOST_MISHAPS:
                continue
            if twin is None or twin.fullness < new.fullness:
                kept[:] = _varied([each for each in kept if each is not twin] + [new])

    def blame(self, specimen: Specimen, has_hung: bool) -> None:
        """A broken object spoils every call that it is passed to, so it is soon put aside."""
        maker = _maker(specimen)
        self.mishaps[maker] += 2 if has_hung else 1
        for kept in self.specimens.values() if self.mishaps[maker] >= MOST_MISHAPS else ():
            others = [each for each in kept if _maker(each) != maker]
            if others or has_hung:
                kept[:] = others

    def learn(self, scene: Scene, outcome: Outcome, attempt: Attempt | None = None) -> None:
        """`scene` ends in a call as it will be in the catalogue."""
        call = scene[-1].call
        self.seconds[call] = min(self.seconds.get(call, outcome.seconds), outcome.seconds)
        if attempt and not attempt.entry.is_native and outcome.seconds > SET_UP_SECONDS:
            self.set_ups.add(call.api)
        known = self.examples.get(call)
        if known is None or self.worth(known.scene, known.outcome) < self.worth(scene, outcome):
            self.examples[call] = Example(scene, outcome, attempt)
        if "repr(" in call.python:
            return
        if isinstance(outcome.text, str) and 0 < len(outcome.text) < SHORTEST_DOCUMENT:
            for key in types_in(scene) if call.operands else ():
                self.words[key][outcome.text] = None
        for text in (outcome.text, outcome.file):
            # A text that went round through a repr would grow with every round.
            if "\\" * 4 in repr(text):
                continue
            if SHORTEST_DOCUMENT <= len(text) <= MOST_TEXT or (
                isinstance(text, bytes) and 0 < len(text) <= MOST_TEXT
            ):
                self.documents[call.api] = max(self.documents.get(call.api, ""), text, key=len)

    def learn_handle(self, scene: Scene, found: Found, outcome: Outcome) -> None:
        call = scene[-1].call
        self.givers.add(call.api)
        is_copy = (
            call.operands == (("self", found.key),)
            and found.content > 0
            and (found.size, found.content) == (outcome.size, outcome.content)
        )
        if not is_copy:
            self.add_specimen(
                scene, last_variable(scene), found.size, found.content or outcome.held
            )
        if len(call.operands) == 1:
            for key in self.lineage(found.key):
                self.getters[key][call] = None

    def documents_for(self, api: str) -> list[str | bytes]:
        """Those from entry points with like names first, as a writer's is like its reader's."""
        words = _words_in(api)
        ranked = sorted(
            self.documents.items(), key=lambda it: (-len(words & _words_in(it[0])), -len(it[1]))
        )
        return list(dict.fromkeys(text for _, text in ranked))[:MOST_DOCUMENTS]

    def supply(self, scene: Scene, key: str, which: int, avoided: int) -> tuple[Scene, int] | None:
        """The scene with a handle of that type in it, and the handle's variable."""
        kinds = types_in(scene)
        held = [at for at, kind in enumerate(kinds) if key in self.lineage(kind)]
        if held and (key in self.shared or (which == RELATED and held != [avoided])):
            return scene, [at for at in held if at != avoided or key in self.shared][-1]
        if which != RELATED:
            specimens = self.specimens.get(key, [])
            return joined(scene, specimens[which], self.shared) if which < len(specimens) else None
        for variable in reversed(range(len(kinds))):
            for getter in self.getters.get(key, ()):
                if getter.operands[0][1] in self.lineage(kinds[variable]):
                    return (*scene, Step(getter, (variable,))), len(kinds)
        return None


@functools.cache
def _words_in(api: str) -> set[str]:
    return {word.lower()[-8:] for word in re.findall("[A-Z]?[a-z]+", api)}


def _maker(specimen: Specimen) -> Call:
    return [step.call for step in specimen.scene if step.call.result][specimen.variable]


def _varied(specimens: list[Specimen]) -> list[Specimen]:
    """The fullest from each entry point, before the second fullest from any."""
    ranked = sorted(specimens, key=lambda each: each.fullness, reverse=True)
    ranked = [each for each in ranked if each.fullness[0] == ranked[0].fullness[0]]  # Quick ones.
    apis = [_maker(each).api for each in ranked]
    order = sorted(range(len(ranked)), key=lambda at: (apis[:at].count(apis[at]), at))
    return [ranked[at] for at in order[:MOST_SPECIMENS]]
