"""Makes calls of entry points from chosen arguments, tries them, and notes what they did."""

from __future__ import annotations

import itertools
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from dangle.inside.entries import MAX_PARAMS
from dangle.inside.signatures import alternatives

from . import complaints
from .knowledge import Attempt, Given, Knowledge
from .members import Described, Entry
from .scenes import Call, Scene, Specimen, Step, types_in
from .surface import Surface
from .trials import Outcome, Trials
from .values import HANDLE, Supply, unheard

MOST_NEARBY, MOST_WORDS, MOST_REJECTIONS = 6, 4, 3
MOST_EMPTY, MOST_ALIKE, LARGEST_BATCH = 6, 16, 16
MOST_MISHAPS = 2  # Crashes and hangs of one entry point.
MOST_SECONDS = 0.15  # For the failed calls of one entry point.
LONGEST_SCENE = 60
LOOKS_UP = re.compile("find|get|look|search|__getitem__")
STATEMENT = re.compile(r"del |with |\$self\.\w+ = ")


def spelled(entry: Entry, arguments: list[str]) -> str:
    needs_brackets = "({})" not in entry.python
    text = ", ".join(arguments)
    return entry.python.replace(
        "{}", f"({text})" if needs_brackets and text.startswith("lambda") else text
    )


class Caller:
    def __init__(self, surface: Surface, seconds: float) -> None:
        self.surface, self.trials = surface, Trials(surface)
        catalogued = surface.resolver.types.all
        self.known = Knowledge({each.name for each in catalogued if each.dropped_last})
        self.deadline = self.trials.seconds() + seconds
        self.mishaps: Counter[str] = Counter()
        self.wasted: dict[Entry, float] = defaultdict(float)
        self.hopeless: set[Entry] = set()
        self.wrong_counts: set[tuple[Entry, int]] = set()
        self.blocked: dict[Entry, tuple[Attempt, Outcome]] = {}  # The first refusal of each.
        self.lacking_callable: dict[Entry, None] = {}
        self.failed: set[int] = set()  # Hashes of scenes.
        self.offered_words: dict[str, dict[str, None]] = defaultdict(dict)
        self.asked_types: dict[str, dict[str, None]] = defaultdict(dict)
        self.by_last_name: dict[str, list[str]] = defaultdict(list)
        for cls, key in surface.keys.items():
            self.by_last_name[cls.__name__].append(key)
        for described in surface.classes:
            self.known.add_type(described)
        self.known.entries += surface.functions

    def add_type(self, described: Described) -> None:
        if described.key not in self.known.types:
            self.by_last_name[described.key.rpartition(".")[2]].append(described.key)
        self.known.add_type(described)

    def first_to_return(self, scenes: list[Scene]) -> list[Outcome]:
        """A fork describes a type only once, so each is added, whatever becomes of the outcome."""
        outcomes = self.trials.first_to_return(scenes)
        for outcome in outcomes:
            for described in outcome.new_types:
                self.add_type(described)
        return outcomes

    def has_time(self) -> bool:
        return self.trials.seconds() < self.deadline

    def is_given_up(self, entry: Entry) -> bool:
        return (
            entry in self.hopeless
            or self.mishaps[entry.api] >= MOST_MISHAPS
            or self.wasted[entry] > MOST_SECONDS
        )

    def keys_named(self, annotation: str) -> list[str]:
        """Signatures may give a class's C++ name."""
        words = annotation.split(".")
        name = words[-1]
        keys = self.by_last_name.get(name) or self.by_last_name.get(
            re.sub(r"^(Py|Mlir|_)+(?=[A-Z])", "", name), []
        )
        closer = [key for key in keys if key.split(".")[-2:] == words[-2:]]
        return closer or keys

    def makers_named(self, annotation: str) -> list[str]:
        keys = [key for name, _ in alternatives(annotation) for key in self.keys_named(name)]
        first_calls = (it.scene[0].call for key in keys for it in self.known.specimens.get(key, ()))
        return [
            call.python.removeprefix("$out = ")
            for call in dict.fromkeys(first_calls)
            if call.result in keys and "\n" not in call.python
        ]

    def nearby(self, entry: Entry, scene: Scene) -> list[str]:
        """Types that its errors ask for, its own, those in the scene, and some named like it."""
        words = re.findall("[a-z]{3,}", entry.api.lower().partition(".")[2])
        having = [key for key, specimens in self.known.specimens.items() if specimens]
        named = [k for k in having if any(w in k.rpartition(".")[2].lower() for w in words)]
        public = [key for key in having if key in self.known.types and self.known.types[key].path]
        most = MOST_NEARBY * (2 if entry.builds else 1)
        beside = random.Random(f"{entry.api}{len(having)}").sample(public, min(most, len(public)))
        keys = [*self.asked_types[entry.api], entry.owner, *types_in(scene)[::-1][:3], *named[:2]]
        return list(filter(None, dict.fromkeys(keys + beside)))[:most]

    def supply_for(self, entry: Entry, receiver: Specimen | None) -> Supply:
        words = itertools.islice(self.known.words.get(entry.owner, ()), MOST_WORDS)
        return Supply(
            types_named=lambda name: list(filter(self.known.specimens.get, self.keys_named(name))),
            makers_named=self.makers_named,
            is_class=lambda name: bool(self.keys_named(name)),
            nearby=lambda: self.nearby(entry, receiver.scene if receiver else ()),
            enums=self.surface.enums,
            words=[*list(self.offered_words[entry.api])[:MOST_WORDS], *words, *entry.words],
            documents=lambda: self.known.documents_for(entry.api),
            has_numpy="numpy" in self.surface.resolver.imports,
            name=entry.name,
            builds=bool(entry.builds),
        )

    def compose(self, entry: Entry, receiver: Specimen | None, given: Given) -> Attempt | None:
        scene = receiver.scene if receiver else ()
        operands = [("self", entry.owner, receiver.variable)] if receiver else []
        arguments, before = [], ""
        for keyword, option in given:
            text = option.text
            if option.handle:
                supplied = self.known.supply(
                    scene, option.handle, option.which, receiver.variable if receiver else -1
                )
                if supplied is None:
                    return None
                scene = supplied[0]
                text = text.replace(HANDLE, f"$a{len(operands)}")
                operands.append((f"a{len(operands)}", option.handle, supplied[1]))
            before += option.before + "\n" if option.before else ""
            arguments.append((f"{keyword}={text}" if keyword else text, option))
        if len(operands) > MAX_PARAMS - 2 or len(scene) > LONGEST_SCENE:
            return None
        expression = spelled(entry, [text for text, _ in arguments])
        python = before + ("" if STATEMENT.match(entry.python) else "$out = ") + expression
        call = Call(entry.api, python, tuple(each[:2] for each in operands))
        step = Step(call, tuple(each[2] for each in operands))
        return Attempt(entry, (*scene, step), expression, tuple(arguments))

    def note_complaint(self, attempt: Attempt, outcome: Outcome) -> None:
        entry, message = attempt.entry, outcome.message
        self.wasted[entry] += outcome.seconds
        if complaints.suits_no_arguments(message):
            self.hopeless.add(entry)
        elif complaints.wants_another_count(message) and not any(k for k, _ in attempt.given):
            self.wrong_counts.add((entry, len(attempt.arguments)))
        elif entry.owner and "is not callable" in message:
            self.lacking_callable[entry] = None
        rejections = self.known.rejections[entry.api]
        if (
            entry.is_native
            and attempt.arguments
            and complaints.is_about_state(message)
            and len(rejections) < MOST_REJECTIONS
        ):
            rejections.setdefault(complaints.gist_of(message), attempt)
        self.offered_words[entry.api].update(dict.fromkeys(complaints.words_offered(message)))
        for name in complaints.classes_asked_for(message):
            self.asked_types[entry.api].update(dict.fromkeys(self.by_last_name.get(name, ())))

    def note(self, attempt: Attempt, outcome: Outcome) -> None:
        """Turns what one call did into the calls that the catalogue will have."""
        *scene, step = attempt.scene
        trial = step.call
        before, assigns, expression = unheard(trial.python).partition("$out = ")

        def add(python: str, result: str = "", varies: bool = False) -> Scene:
            whole = (*scene, Step(trial._replace(python=python, result=result), step.operands))
            self.known.learn(whole, outcome, attempt if varies else None)
            return whole

        if outcome.ending in ("crashed", "hung"):
            self.mishaps[trial.api] += 1
            add(before + expression)
        elif outcome.ending == "raised":
            # It may work in a state that only a sweep brings about.
            if (
                attempt.entry.is_native
                and step.operands
                and complaints.is_about_state(outcome.message)
            ):
                self.blocked.setdefault(attempt.entry, (attempt, outcome))
            for found in outcome.handles if assigns else ():
                caught = f"except Exception as error:\n    $out = {found.route.format('error')}"
                whole = add(f"{before}try:\n    {expression}\n{caught}", found.key)
                self.known.learn_handle(whole, found, outcome)
        elif outcome.ending == "returned" and (
            attempt.entry.is_native or outcome.reaches_binding or outcome.handles
        ):
            for number, found in enumerate(outcome.handles):
                python = f"{before}$out = {found.route.replace('{}', expression)}"
                self.known.learn_handle(add(python, found.key, number == 0), found, outcome)
            if not outcome.handles:
                add(before + expression, varies=True)
            for found in outcome.in_callback:
                call = trial.python.replace("$out = ", "").replace("_given.", "kept.")
                python = f"kept = []\n{call}\n$out = {found.route.format('kept')}\nkept.clear()"
                self.known.learn_handle(add(python, found.key), found, outcome)

    def try_in_turn(
        self, entry: Entry, receiver: Specimen | None, givens: Iterable[Given], wanted: int = 1
    ) -> Attempt | None:
        """Goes on until so many have returned something. Gives the first, or any that returned."""
        composed = (
            self.compose(entry, receiver, given)
            for given in givens
            if (entry, len(given)) not in self.wrong_counts
        )
        attempts = (it for it in composed if it and hash(it.scene) not in self.failed)
        waiting: list[Attempt] = []
        messages: Counter[str] = Counter()
        best, good, empty, batch = None, 0, 0, 1
        while good < wanted and empty < MOST_EMPTY and not self.is_given_up(entry):
            waiting += itertools.islice(attempts, max(batch - len(waiting), 0))
            # An error that stays the same, whatever is passed, is about something else.
            if not waiting or (len(messages) == 1 and sum(messages.values()) > MOST_ALIKE):
                break
            outcomes = self.first_to_return([attempt.scene for attempt in waiting])
            for attempt, outcome in zip(waiting, outcomes):
                if outcome.ending == "raised":
                    messages[outcome.message] += 1
                    self.failed.add(hash(attempt.scene))
                    self.note_complaint(attempt, outcome)
                elif outcome.ending in ("crashed", "hung") and receiver and not attempt.arguments:
                    self.known.blame(receiver, outcome.ending == "hung")
                if outcome.ending != "returned" or best is None or not outcome.is_empty:
                    self.note(attempt, outcome)
            last, outcome = waiting[len(outcomes) - 1], outcomes[-1]
            del waiting[: len(outcomes)]
            batch = min(batch * 4, LARGEST_BATCH)
            if outcome.ending == "returned":
                found_nothing = outcome.is_empty and bool(LOOKS_UP.match(entry.name))
                best = last if best is None or not (good or found_nothing) else best
                good, empty = good + (not found_nothing), empty + found_nothing
        return best
