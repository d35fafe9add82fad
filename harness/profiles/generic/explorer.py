"""Learns by trial how each entry point is called, in rounds that try ever more arguments."""

from __future__ import annotations

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator

from dangle.inside.signatures import Parameter, Signature

from .caller import Caller
from .filling import Filler
from .keepers import learn_keepers
from .knowledge import Attempt
from .listeners import Listeners
from .members import Entry
from .scenes import Call, Specimen, Step
from .states import learn_states
from .surface import Surface
from .values import READS, Option, unheard
from .variations import Variations

# Of each round: the combinations of arguments that it tries. The first is shallow, so that objects
# are filled early, and a time limit cuts off only the unlikely calls.
DEPTHS = (6, 24, 80, 80, 80, 80)
FILLINGS, MOST_RESULTS, MOST_RECEIVERS, MOST_PREPARATIONS = 4, 8, 3, 8
IGNORING = """\
{0}()
odd = object()
references = sys.getrefcount(odd)
made = {0}(odd, odd, odd, odd, no_such=odd)
assert sys.getrefcount(odd) == references"""


def combinations(options: list[list[Option]], seed: str, most: int) -> Iterator[tuple[Option, ...]]:
    """The likeliest of each, then all in step, then one varied at a time, then any."""
    longest = max(map(len, options), default=1)
    firsts = [each[0] for each in options]
    in_step = (tuple(each[at % len(each)] for each in options) for at in range(min(longest, 4)))
    varied = (
        (*firsts[:place], each[at], *firsts[place + 1 :])
        for at in range(1, longest)
        for place, each in enumerate(options)
        if at < len(each)
    )

    def drawn() -> Iterator[tuple[Option, ...]]:
        draw = random.Random(seed)
        for _ in range(most // 3 if len(options) > 1 else 0):
            yield tuple(draw.choice(each[:12]) for each in options)

    seen = set()
    for each in itertools.chain(itertools.islice(itertools.chain(in_step, varied), most), drawn()):
        if each not in seen:
            seen.add(each)
            yield each


class Explorer(Caller):
    def __init__(self, surface: Surface, seconds: float) -> None:
        super().__init__(surface, seconds)
        self.variations, self.listeners = Variations(self), Listeners(self)
        self.depth = DEPTHS[0]
        self.last_tried: dict[Entry, object] = {}
        self.classes_taken: dict[Entry, list[str]] = {}
        self.ignores_arguments: dict[Entry, bool] = {}
        self.returned: set[tuple[Entry, Signature]] = set()

    def call(
        self, entry: Entry, signature: Signature, receiver: Specimen | None, depth: int
    ) -> Attempt | None:
        wanted = [
            p for p in signature.parameters if not p.optional or p.variadic or self.is_owner(p)
        ]
        supply = self.supply_for(entry, receiver)
        fits = (entry, len(wanted)) not in self.wrong_counts
        options = [supply.options(parameter) if fits else [] for parameter in wanted]
        keywords = [
            p.name if (p.keyword_only or p.optional) and not p.variadic else "" for p in wanted
        ]
        # A reader's result depends on its input, and a container's on the type of its items.
        is_open = (not entry.owner and READS.search(entry.name)) or (
            entry.builds
            and any(
                len({it.handle for it in each}) > 1 and each[0].kind != "callback"
                for each in options
            )
        )
        most = depth if entry.is_native or entry.builds else depth * 2 // 3
        givens = (list(zip(keywords, each)) for each in combinations(options, entry.api, most))
        worked = (
            self.try_in_turn(entry, receiver, givens, MOST_RESULTS if is_open else 1)
            if all(options)
            else None
        )
        if worked is None and any(p.variadic for p in wanted):
            fixed = tuple(p for p in signature.parameters if not p.variadic)
            return self.call(entry, Signature(fixed, ""), receiver, depth)
        if worked:
            self.returned.add((entry, signature))
            if signature.parameters and (entry.builds or self.depth > DEPTHS[0]):
                left_out = [p for p in signature.parameters if p not in wanted]
                self.variations.vary(worked, receiver, wanted, left_out)
        return worked

    def is_owner(self, parameter: Parameter) -> bool:
        """Such an argument is optional only where a `with` block has supplied it."""
        return bool(self.known.shared) and any(
            key in self.known.shared or parameter.name == "loc"
            for name in re.findall(r"[\w.]+", parameter.annotation)
            for key in self.keys_named(name)
        )

    def circumstances(self, entry: Entry, receivers: list[Specimen | None]) -> object:
        """An entry point is tried again only when these have changed."""
        parameters = [p for signature in entry.signatures for p in signature.parameters]
        if entry not in self.classes_taken:
            names = sorted(set(re.findall(r"[\w.]+", " ".join(p.annotation for p in parameters))))
            self.classes_taken[entry] = [key for name in names for key in self.keys_named(name)]
        is_open = any((entry, signature) not in self.returned for signature in entry.signatures)
        wants_more = is_open or entry.builds or READS.search(entry.name)
        is_vague = any(not p.annotation for p in parameters)
        return (
            receivers[: MOST_RECEIVERS if is_open else 1],
            [self.known.specimens.get(key, [])[:1] for key in self.classes_taken[entry]],
            bool(parameters) and (self.depth if wants_more else self.depth > DEPTHS[0]),
            is_vague and wants_more and len(self.known.specimens) // 8,
            bool(READS.search(entry.name)) and len(self.known.documents) // 4,
            is_open and (len(self.offered_words[entry.api]), len(self.asked_types[entry.api])),
        )

    def signatures_of(self, entry: Entry) -> tuple[Signature, ...]:
        """A constructor may take any arguments and look at none, as Cython's often do."""
        if entry.builds and entry.is_native and entry not in self.ignores_arguments:
            python = IGNORING.format(entry.python.removesuffix("({})"))
            outcome = self.first_to_return([(Step(Call(entry.api, python)),)])[0]
            self.ignores_arguments[entry] = outcome.ending == "returned"
        return (Signature((), ""),) if self.ignores_arguments.get(entry) else entry.signatures

    def explore(self, entry: Entry) -> None:
        receivers: list[Specimen | None] = (
            list(self.known.specimens.get(entry.owner, [])) if entry.owner else [None]
        )
        if not receivers or self.is_given_up(entry):
            return
        circumstances = self.circumstances(entry, receivers)
        if self.last_tried.get(entry) == circumstances:
            return
        self.last_tried[entry] = circumstances
        has_worked = False
        for signature in self.signatures_of(entry):
            # A guess at the number of arguments is needed only until one is right.
            is_guess = not signature.returns and len(signature.parameters) > 1
            if (
                has_worked
                and is_guess
                and signature.parameters[0].name == "arg0"
                and not entry.builds
            ):
                break
            for number, receiver in enumerate(receivers, 1):
                worked = bool(self.call(entry, signature, receiver, self.depth))
                has_worked = has_worked or worked
                # One class may stand for many kinds of object, whose parts differ.
                is_last = number >= MOST_RECEIVERS
                if (worked or is_last) if signature.parameters else (worked and is_last):
                    break

    def still_blocked(self) -> list[Entry]:
        worked = {entry for entry, _ in self.returned}
        return [entry for entry in self.blocked if entry not in worked]

    def unblock(self) -> None:
        """A method that always raises may need another to have been called first."""
        changes = defaultdict(list)
        for example in self.known.examples.values():
            if example.attempt and example.changes and example.attempt.entry.name != "__init__":
                changes[example.attempt.entry.owner].append(example)
        for entry in self.still_blocked():
            earlier = [it for key in self.known.lineage(entry.owner) for it in changes[key]]
            earlier.sort(key=lambda it: " = " in it.scene[-1].call.python.replace("$out = ", ""))
            for example in earlier[:MOST_PREPARATIONS]:
                receiver = Specimen(example.scene, example.scene[-1].operands[0])
                if self.has_time() and self.call(
                    entry, entry.signatures[0], receiver, DEPTHS[0] // 2
                ):
                    break

    def supply_callables(self) -> None:
        """A constructor may take anything for its callback, and only a later call complain."""
        worked = {entry for entry, _ in self.returned}
        for entry in [it for it in self.lacking_callable if it not in worked]:
            for receiver in self.listeners.built_with_callback(entry.owner):
                if any(self.call(entry, it, receiver, DEPTHS[1]) for it in entry.signatures):
                    break

    def note_blocked(self) -> None:
        for entry in self.still_blocked():
            attempt, outcome = self.blocked[entry]
            *scene, step = attempt.scene
            call = step.call._replace(python=unheard(step.call.python).replace("$out = ", ""))
            self.known.learn((*scene, Step(call, step.operands)), outcome)

    def run(self) -> bool:
        """Whether it came to its end in time."""
        self.run_rounds()
        self.note_blocked()
        learn_states(self)
        learn_keepers(self)
        return self.has_time()

    def run_rounds(self) -> None:
        inherited, new = self.surface.advice.inherited, self.surface.advice.new
        filler = Filler(self)

        def urgency(entry: Entry) -> tuple[bool, ...]:
            return (
                bool(entry.owner),
                entry.api not in new,
                inherited(entry.api),
                not entry.is_native and not entry.builds,
                any(signature.parameters for signature in entry.signatures),
            )

        for self.depth in DEPTHS:
            before = len(self.known.examples)
            done: set[Entry] = set()
            while entries := [entry for entry in self.known.entries if entry not in done]:
                done.update(entries)
                for entry in sorted(entries, key=urgency):
                    if not self.has_time():
                        return
                    self.explore(entry)
            for _ in range(FILLINGS):
                filler.fill_all()
            self.listeners.find_all()
            if self.depth == DEPTHS[1]:
                self.unblock()
                self.supply_callables()
            if len(self.known.examples) == before and self.depth == DEPTHS[-1]:
                break
