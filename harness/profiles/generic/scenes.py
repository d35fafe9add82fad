"""A scene is a short program whose steps have all been seen to work."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Call(NamedTuple):
    """What becomes an action. Its Python has $name for each operand, and may assign $out."""

    api: str
    python: str
    operands: tuple[tuple[str, str], ...] = ()  # The name and the type of each.
    result: str = ""
    written: int = -1  # The action that it is a use of, if somebody wrote one,
    choices: tuple[int, ...] = ()  # and the choices that it makes.


class Step(NamedTuple):
    call: Call
    operands: tuple[int, ...] = ()  # Variables, which are numbered by the steps that have results.


Scene = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Specimen:
    scene: Scene
    variable: int
    fullness: tuple[int, ...] = ()  # The greater the better.


def types_in(scene: Scene) -> list[str]:
    return [step.call.result for step in scene if step.call.result]


def last_variable(scene: Scene) -> int:
    return len(types_in(scene)) - 1


def joined(scene: Scene, specimen: Specimen, shared: Iterable[str] = ()) -> tuple[Scene, int]:
    """The scene with the specimen after it, and that one's variable there.

    Of the types in `shared`, which own all else, the specimen takes the one that the scene has.
    """
    steps, kinds, renamed = list(scene), types_in(scene), []
    for step in specimen.scene:
        if step.call.result in shared and not step.operands and step.call.result in kinds:
            renamed.append(kinds.index(step.call.result))
            continue
        steps.append(Step(step.call, tuple(renamed[each] for each in step.operands)))
        if step.call.result:
            renamed.append(len(kinds))
            kinds.append(step.call.result)
    return tuple(steps), renamed[specimen.variable]


def needed_for(scene: Scene, changes: Iterable[Call], most_changes: int) -> Scene:
    """Its last step, with those that make its operands and the first few that change each."""
    made_by = [at for at, step in enumerate(scene) if step.call.result]
    changers: dict[int, list[int]] = {}
    for at, step in enumerate(scene[:-1]):
        if step.operands and step.call in changes:
            # A change to a part shows in the whole that it came from.
            variable: int | None = step.operands[0]
            while variable is not None:
                changers.setdefault(variable, []).append(at)
                maker = scene[made_by[variable]]
                variable = (
                    maker.operands[0]
                    if maker.operands and maker.call.operands[0][0] == "self"
                    else None
                )
    kept, waiting = set(), [len(scene) - 1]
    while waiting:
        if (at := waiting.pop()) not in kept:
            kept.add(at)
            for variable in scene[at].operands:
                waiting += [
                    made_by[variable],
                    *[c for c in changers.get(variable, []) if c < at][:most_changes],
                ]
    renamed = {old: new for new, old in enumerate(v for v, at in enumerate(made_by) if at in kept)}
    return tuple(
        Step(scene[at].call, tuple(renamed[v] for v in scene[at].operands)) for at in sorted(kept)
    )
