"""Turns pairs of calls that work into steps that make both at once, in two threads."""

from __future__ import annotations

import itertools
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from dangle.inside.entries import MAX_PARAMS

from .knowledge import Example, Knowledge
from .scenes import Call, Scene, Specimen, Step, joined, types_in
from .varier import Variant

MOST_RACES, MOST_CHANGES, MOST_REFILLS = 4000, 12, 2
# The first is the control: what fails there needs no second thread. A Rust panic is no Exception.
SCHEDULES = (
    """\
for _ in range(100):
    with contextlib.suppress(BaseException):
        change_once()
    with contextlib.suppress(BaseException):
        use_once()""",
    """\
def keep_changing():
    for _ in range(100):
        with contextlib.suppress(BaseException):
            change_once()
other_thread = threading.Thread(target=keep_changing)
other_thread.start()
while other_thread.is_alive():
    with contextlib.suppress(BaseException):
        use_once()""",
)


def runs_in_parallel() -> bool:
    """A free-threaded build turns the GIL on for a module that does not declare itself safe."""
    return not getattr(sys, "_is_gil_enabled", lambda: True)()


def _maker_of(scene: Scene, variable: int) -> Step:
    return [step for step in scene if step.call.result][variable]


class Race:
    """The scene of two bodies, and the variables that they share with it."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.operands: dict[int, tuple[str, str]] = {}  # By variable, as in Call.operands.

    def text_of(self, step: Step, result: str = "", part: int = -1) -> str:
        """The step's Python. It calls its result `result`, and the variable `part` its own."""
        names = {"out": result or "_"}
        for (name, _), variable in zip(step.call.operands, step.operands):
            if variable != part:
                new = f"a{len(self.operands)}", types_in(self.scene)[variable]
                names[name] = "$" + self.operands.setdefault(variable, new)[0]
            else:
                names[name] = "own_part"
        python = step.call.python if result else re.sub(r"(?m)^\$out = ", "", step.call.python)
        return re.sub(r"\$(\$|\w+)", lambda it: names.get(it[1], it[0]), python)

    def variant(self, api: str, use: list[str], change: list[str]) -> Iterator[Variant]:
        if len(self.operands) >= MAX_PARAMS:
            return
        python = "".join(
            f"def {name}():\n" + textwrap.indent("\n".join(lines), "    ") + "\n"
            for name, lines in (("use_once", use), ("change_once", change))
        )
        call = Call(api, python + "$schedule", tuple(self.operands.values()))
        scene = (*self.scene, Step(call, tuple(self.operands)))
        yield Variant(scene, "race", ("enlarges",), (("schedule", SCHEDULES),))


class Pairer:
    def __init__(self, examples: list[Example], known: Knowledge) -> None:
        self.known = known
        distinct: dict[object, Example] = {}
        for example in examples:
            step = example.scene[-1]
            # A call that is given its own receiver may double it each time.
            if (
                example.outcome.ending == "returned"
                and step.call.written < 0
                and 0 < len(set(step.operands)) == len(step.operands)
            ):
                distinct.setdefault((step.call.api, step.call.operands), example)
        self.examples = list(distinct.values())
        self.changes: dict[str, list[Example]] = defaultdict(list)  # By the receiver's type.
        for example in sorted(self.examples, key=lambda it: not it.outcome.frees):
            if example.changes and example.outcome.reaches_binding:
                self.changes[example.scene[-1].call.operands[0][1]].append(example)

    def changes_of(self, key: str) -> list[Example]:
        lineage = dict.fromkeys([key, *self.known.lineage(key)])
        return [each for base in lineage for each in self.changes.get(base, ())][:MOST_CHANGES]

    def refills(self, scene: Scene, subject: int) -> list[Step]:
        """The steps that filled the subject. Without them, a change would free only once."""
        steps = (
            step
            for step in scene
            if step.operands[:1] == (subject,)
            and step.call.written < 0
            and subject not in step.operands[1:]
            and (example := self.known.examples.get(step.call))
            and example.outcome.grows
        )
        return list(dict.fromkeys(steps))[:MOST_REFILLS]

    def against(self, use: Example, change: Example, subject: int, part: int) -> Iterator[Variant]:
        """If `part` is a variable, the using thread takes that from the subject each time."""
        scene, changing = use.scene[:-1], change.scene[-1]
        others: list[int] = []
        for variable in changing.operands[1:]:
            specimen = Specimen(change.scene[:-1], variable)
            scene, other = joined(scene, specimen, self.known.shared)
            others.append(other)
        race = Race(scene)
        uses = [race.text_of(_maker_of(scene, part), "own_part")] if part >= 0 else []
        uses.append(race.text_of(use.scene[-1], part=part))
        steps = [Step(changing.call, (subject, *others))]
        if change.outcome.frees and not change.outcome.grows:
            steps += self.refills(use.scene[:-1], subject)
        yield from race.variant(changing.call.api, uses, [race.text_of(it) for it in steps])

    def races_of(self, use: Example) -> Iterator[Variant]:
        step = use.scene[-1]
        # Each thread drops its result at once, which the binding may be handing to the other.
        if step.call.result and use.outcome.reaches_binding and not use.changes:
            race = Race(use.scene[:-1])
            yield from race.variant(step.call.api, [race.text_of(step)], [race.text_of(step)])
        subjects = [(variable, -1) for variable in step.operands]
        maker = _maker_of(use.scene, step.operands[0])
        if maker.operands and maker.call.operands[0][0] == "self" and maker.call.written < 0:
            subjects.append((maker.operands[0], step.operands[0]))
        for subject, part in subjects:
            for change in self.changes_of(types_in(use.scene)[subject]):
                yield from self.against(use, change, subject, part)


def races_among(examples: list[Example], known: Knowledge) -> list[Variant]:
    """Every call has its first race before any has a second."""
    pairer = Pairer(examples, known)
    rounds = itertools.zip_longest(*map(pairer.races_of, pairer.examples))
    return list(itertools.islice(filter(None, itertools.chain.from_iterable(rounds)), MOST_RACES))
