"""Learns by trial how each entry point is called, and builds objects with something in them."""

from __future__ import annotations

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Iterator

from dangle.inside.entries import MAX_PARAMS
from dangle.inside.signatures import Parameter, Signature

from .knowledge import Attempt, Example, Knowledge
from .members import Described, Entry
from .scenes import Call, Scene, Specimen, Step, last_variable, types_in
from .surface import Surface
from .trials import Outcome, Trials, quoted_in
from .values import HANDLE, READS, Option, Supply

ROUNDS, FILLINGS = 5, 4
MOST_COMBINATIONS, MOST_OPTIONAL, MOST_NEARBY, MOST_WORDS = 40, 8, 6, 4
MOST_RESULTS, MOST_EMPTY, LARGEST_BATCH = 8, 6, 16
LOOKS_UP = re.compile("find|get|look|search|__getitem__")
MOST_MISHAPS = 2  # Crashes and hangs of one entry point.
MOST_FILLERS, LONGEST_FILLING = 3, 12
LONGEST_SCENE = 60
STATEMENT = re.compile(r"del |with |\$self\.\w+ = ")


def combinations(options: list[list[Option]], seed: str) -> Iterator[tuple[Option, ...]]:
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
        for _ in range(MOST_COMBINATIONS if len(options) > 1 else 0):
            yield tuple(draw.choice(each[:8]) for each in options)

    most = MOST_COMBINATIONS * (2 if len(options) > 1 else 1)
    seen = set()
    for each in itertools.chain(
        itertools.islice(itertools.chain(in_step, varied), most * 3 // 4), drawn()
    ):
        if each not in seen and len(seen) < most:
            seen.add(each)
            yield each


class Explorer:
    def __init__(self, surface: Surface, seconds: float) -> None:
        self.surface, self.trials = surface, Trials(surface)
        catalogued = surface.resolver.types.all
        self.known = Knowledge({each.name for each in catalogued if each.dropped_last})
        self.deadline = self.trials.seconds() + seconds
        self.has_numpy = "numpy" in surface.resolver.imports
        self.last_tried: dict[Entry, object] = {}
        self.classes_taken: dict[Entry, list[str]] = {}
        self.last_filled: dict[str, object] = {}
        self.mishaps: dict[str, int] = defaultdict(int)
        self.returned: set[tuple[Entry, Signature]] = set()
        self.hints: dict[str, dict[str, None]] = defaultdict(dict)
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

    def has_time(self) -> bool:
        return self.trials.seconds() < self.deadline

    def keys_named(self, annotation: str) -> list[str]:
        """Signatures may give a class's C++ name."""
        words = annotation.split(".")
        name = words[-1]
        keys = self.by_last_name.get(name) or self.by_last_name.get(
            re.sub(r"^(Py|Mlir|_)+(?=[A-Z])", "", name), []
        )
        closer = [key for key in keys if key.split(".")[-2:] == words[-2:]]
        return closer or keys

    def nearby(self, entry: Entry, scene: Scene) -> list[str]:
        """Its own type, those in the scene, and some that are named like it or lie beside it."""
        words = re.findall("[a-z]{3,}", entry.api.lower().partition(".")[2])
        likeness = re.compile(f"({'|'.join(words) or '$^'})[^.]*$", re.IGNORECASE)
        having = [key for key, specimens in self.known.specimens.items() if specimens]
        named = list(filter(likeness.search, having))
        public = [key for key in having if key in self.known.types and self.known.types[key].path]
        most = MOST_NEARBY * (2 if entry.builds else 1)
        beside = random.Random(f"{entry.api}{len(having)}").sample(public, min(most, len(public)))
        keys = [entry.owner] * bool(entry.owner) + types_in(scene)[::-1][:3] + named[:2] + beside
        return list(dict.fromkeys(keys))[:most]

    def supply_for(self, entry: Entry, scene: Scene) -> Supply:
        words = itertools.islice(self.known.words.get(entry.owner, ()), MOST_WORDS)
        return Supply(
            types_named=lambda name: [
                k for k in self.keys_named(name) if self.known.specimens.get(k)
            ],
            is_class=lambda name: bool(self.keys_named(name)),
            nearby=lambda: self.nearby(entry, scene),
            enums=self.surface.enums,
            words=[*list(self.hints[entry.api])[:MOST_WORDS], *words, *entry.words],
            documents=lambda: self.known.documents_for(entry.api),
            has_numpy=self.has_numpy,
            name=entry.name,
            builds=bool(entry.builds),
        )

    def compose(
        self, entry: Entry, receiver: Specimen | None, given: list[tuple[str, Option]]
    ) -> Attempt | None:
        """`given` has each argument's keyword, or an empty one, and its value."""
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
        return Attempt(
            entry,
            (*scene, Step(call, tuple(each[2] for each in operands))),
            expression,
            tuple(arguments),
        )

    def note(self, attempt: Attempt, outcome: Outcome) -> None:
        """Turns what one call did into the calls that the catalogue will have."""
        for described in outcome.new_types:
            self.add_type(described)
        *scene, step = attempt.scene
        trial = step.call
        quiet = re.sub(r"\(_given.extend\(given\), (.*?)\)\[1\]", r"\1", trial.python)
        before, assigns, expression = quiet.partition("$out = ")

        def add(python: str, result: str = "", varies: bool = False) -> Scene:
            whole = (*scene, Step(trial._replace(python=python, result=result), step.operands))
            self.known.learn(whole, outcome, attempt if varies else None)
            return whole

        if outcome.ending in ("crashed", "hung"):
            self.mishaps[trial.api] += 1
            add(before + expression)
        elif outcome.ending == "raised":
            self.hints[trial.api].update(dict.fromkeys(quoted_in(outcome.message)))
            for found in outcome.handles:
                caught = f"{before}try:\n    {expression}\nexcept Exception as error:\n    $out = {found.route.format('error')}"
                self.known.learn_handle(add(caught, found.key), found, outcome) if assigns else None
        elif outcome.ending == "returned" and (
            attempt.entry.is_native or outcome.reaches_binding or outcome.handles
        ):
            for number, found in enumerate(outcome.handles):
                whole = add(
                    f"{before}$out = {found.route.replace('{}', expression)}",
                    found.key,
                    number == 0,
                )
                self.known.learn_handle(whole, found, outcome)
            if not outcome.handles:
                add(before + expression, varies=True)
            for found in outcome.in_callback:
                kept = trial.python.replace("$out = ", "").replace("_given.", "kept.")
                add(f"kept = []\n{kept}\n$out = {found.route.format('kept')}\ndel kept", found.key)

    def try_in_turn(self, composed: Iterator[Attempt | None], wanted: int = 1) -> Attempt | None:
        """Goes on until so many have returned something. Gives the first, or any that returned."""
        attempts = filter(None, composed)
        waiting: list[Attempt] = []
        best, good, empty, batch = None, 0, 0, 1
        while good < wanted and empty < MOST_EMPTY:
            waiting += itertools.islice(attempts, max(batch - len(waiting), 0))
            if not waiting or self.mishaps[waiting[0].entry.api] >= MOST_MISHAPS:
                break
            outcomes = self.trials.first_to_return([attempt.scene for attempt in waiting])
            for attempt, outcome in zip(waiting, outcomes):
                if outcome.ending != "returned" or best is None or not outcome.is_empty:
                    self.note(attempt, outcome)
            last, outcome = waiting[len(outcomes) - 1], outcomes[-1]
            del waiting[: len(outcomes)]
            batch = min(batch * 4, LARGEST_BATCH)
            if outcome.ending == "returned":
                found_nothing = outcome.is_empty and bool(LOOKS_UP.match(last.entry.name))
                best = last if best is None or not (good or found_nothing) else best
                good, empty = good + (not found_nothing), empty + found_nothing
        return best

    def call(self, entry: Entry, signature: Signature, receiver: Specimen | None) -> Attempt | None:
        supply = self.supply_for(entry, receiver.scene if receiver else ())
        wanted = [
            p for p in signature.parameters if not p.optional or p.variadic or self.is_owner(p)
        ]
        options = [supply.options(parameter) for parameter in wanted]
        if not all(options):
            return None
        keywords = [
            p.name if (p.keyword_only or p.optional) and not p.variadic else "" for p in wanted
        ]
        composed = (
            self.compose(entry, receiver, list(zip(keywords, each)))
            for each in combinations(options, entry.api)
        )
        # A reader's result depends on its input, and a container's on the type of its items.
        reads = not entry.owner and READS.search(entry.name)
        is_open = entry.builds and any(
            len({option.handle for option in each}) > 1 for each in options
        )
        worked = self.try_in_turn(composed, MOST_RESULTS if reads or is_open else 1)
        if worked is None and any(p.variadic for p in wanted):
            fixed = tuple(p for p in signature.parameters if not p.variadic)
            return self.call(entry, Signature(fixed, ""), receiver)
        if worked and (entry, signature) not in self.returned:
            self.returned.add((entry, signature))
            given = list(zip(keywords, (option for _, option in worked.arguments)))
            for parameter in [p for p in signature.parameters if p not in wanted][:MOST_OPTIONAL]:
                values = supply.options(parameter)[: 2 if parameter.annotation else 12]
                # A plain value seldom bears on a lifetime, unless it configures a new object.
                values = [
                    it
                    for it in values
                    if entry.builds or it.kind not in ("", "bool", "int", "float")
                ]
                self.try_in_turn(
                    self.compose(entry, receiver, [*given, (parameter.name, it)]) for it in values
                )
        return worked

    def is_owner(self, parameter: Parameter) -> bool:
        """Such an argument is optional only where a `with` block has supplied it."""
        names = re.findall(r"[\w.]+", parameter.annotation)
        return bool(self.known.shared) and any(
            key in self.known.shared or parameter.name == "loc"
            for name in names
            for key in self.keys_named(name)
        )

    def explore(self, entry: Entry) -> None:
        receivers: list[Specimen | None] = (
            list(self.known.specimens.get(entry.owner, [])) if entry.owner else [None]
        )
        is_open = any((entry, signature) not in self.returned for signature in entry.signatures)
        if entry not in self.classes_taken:
            annotations = " ".join(p.annotation for s in entry.signatures for p in s.parameters)
            names = sorted(set(re.findall(r"[\w.]+", annotations)))
            self.classes_taken[entry] = [key for name in names for key in self.keys_named(name)]
        arguments = [self.known.specimens.get(key, [])[:1] for key in self.classes_taken[entry]]
        is_vague = any(not p.annotation for s in entry.signatures for p in s.parameters)
        news = (
            len(self.known.specimens) // 8 if is_vague and (is_open or entry.builds) else 0,
            len(self.known.documents) // 4 if READS.search(entry.name) else 0,
            len(self.hints[entry.api]) if is_open else 0,
        )
        # It is tried again only with something new.
        state = receivers[: 3 if is_open else 1], arguments, news
        if not receivers or self.last_tried.get(entry) == state:
            return
        self.last_tried[entry] = state
        has_worked = False
        for signature in entry.signatures:
            # A guess at the number of arguments is needed only until one is right.
            if (
                has_worked
                and not signature.returns
                and len(signature.parameters) > 1
                and signature.parameters[0].name == "arg0"
                and not entry.builds
            ):
                break
            for number, receiver in enumerate(receivers):
                worked = self.call(entry, signature, receiver)
                has_worked = has_worked or bool(worked)
                # One class may stand for many kinds of object, whose parts differ.
                if (worked and (signature.parameters or number >= 2)) or (
                    signature.parameters and number >= 2
                ):
                    break

    def fillers(self) -> dict[str, list[Example]]:
        found = defaultdict(list)
        for example in self.known.examples.values():
            attempt = example.attempt
            if (
                attempt
                and attempt.entry.owner
                and example.outcome.grows
                and attempt.entry.name != "__init__"
            ):
                found[attempt.entry.owner].append(example)
        for examples in found.values():
            examples.sort(
                key=lambda it: (
                    it.outcome.frees and " = " in it.scene[-1].call.python,
                    len(it.scene[-1].operands) < 2,
                    -it.outcome.size,
                )
            )
        return found

    def fill(self) -> None:
        """Adds the fullest specimen of each kind of part to a new object of each type."""
        fillers = self.fillers()
        built = defaultdict(list)
        for call, example in self.known.examples.items():
            if (
                example.attempt
                and example.attempt.entry.builds
                and example.outcome.ending == "returned"
            ):
                built[call.result].append(example.scene)
        for key in list(self.known.types):
            examples = [
                example for base in self.known.lineage(key) for example in fillers.get(base, [])
            ]
            bare = [
                it
                for it in self.known.specimens.get(key, [])
                if types_in(it.scene)[it.variable] == key
            ]
            made = built.get(key, [])
            scenes = dict.fromkeys(sorted(made, key=len)[:1] + made[-1:])
            starts = [Specimen(scene, last_variable(scene)) for scene in scenes] or bare[:1]
            parts = [
                self.known.specimens.get(k, [])[:1]
                for it in examples
                for _, k in it.scene[-1].call.operands[1:]
            ]
            if examples and self.last_filled.get(key) != (
                state := (len(examples), len(made), parts)
            ):
                self.last_filled[key] = state
                for start in starts:
                    self.fill_one(start, examples)

    def fill_one(self, specimen: Specimen, examples: list[Example]) -> None:
        added: set[object] = set()
        for example in examples:
            assert example.attempt
            entry, arguments = example.attempt.entry, example.attempt.arguments
            kinds = tuple(option.handle for _, option in arguments if option.handle) or entry.api
            if kinds in added or len(added) == MOST_FILLERS:
                continue
            given = [
                (
                    text.partition("=")[0] if re.match(r"\w+=", text) else "",
                    option._replace(which=0),
                )
                for text, option in arguments
            ]
            attempt = self.compose(entry, specimen, given)
            if attempt is None or len(attempt.scene) - len(specimen.scene) > LONGEST_FILLING * (
                1 if added else 2
            ):
                continue
            step = Step(example.scene[-1].call, attempt.scene[-1].operands)
            # Twice, since a part alone has no neighbour to be moved by.
            for scene in ((*attempt.scene[:-1], step, step), (*attempt.scene[:-1], step)):
                outcome = self.trials.first_to_return([scene])[0]
                if outcome.ending == "returned":
                    specimen = Specimen(scene, specimen.variable)
                    self.known.add_specimen(scene, specimen.variable, outcome.size, outcome.held)
                    added.add(kinds)
                    break

    def run(self) -> bool:
        """Whether it came to its end in time."""
        inherited, new = self.surface.advice.inherited, self.surface.advice.new
        for _ in range(ROUNDS):
            before = len(self.known.examples)
            done: set[Entry] = set()
            while entries := [entry for entry in self.known.entries if entry not in done]:
                done.update(entries)
                for entry in sorted(
                    entries,
                    key=lambda it: (
                        bool(it.owner),
                        it.api not in new,
                        inherited(it.api),
                        not it.is_native and not it.builds,
                        any(s.parameters for s in it.signatures),
                    ),
                ):
                    if not self.has_time():
                        return False
                    self.explore(entry)
            for _ in range(FILLINGS):
                if self.has_time():
                    self.fill()
            if len(self.known.examples) == before:
                break
        return True


def spelled(entry: Entry, arguments: list[str]) -> str:
    needs_brackets = "({})" not in entry.python
    text = ", ".join(arguments)
    return entry.python.replace(
        "{}", f"({text})" if needs_brackets and text.startswith("lambda") else text
    )
