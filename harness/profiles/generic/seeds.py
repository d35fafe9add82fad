"""Starts an exploration from programs that somebody wrote."""

from __future__ import annotations

import dataclasses
import string

from dangle.inside.entries import Action

from .explorer import Explorer
from .results import Found
from .scenes import Call, Scene, Step
from .values import RELATED

MOST_CHOICES, WRITTEN_ROUNDS = 8, 3
NO_SEEDS = {"private", "slow", "counts"}


def _uses_of(number: int, action: Action, type_names: list[str]) -> list[Call]:
    """One for each of its first choices, all varied together."""
    operands = tuple(
        (p.name, type_names[p.types[0]] if p.types else "") for p in action.params if not p.choices
    )
    listed = [
        [at for at, c in enumerate(p.choices) if c.get("enabled", True)]
        for p in action.params
        if p.choices
    ]
    if not all(listed) or not all(key for _, key in operands):
        return []
    calls = []
    for turn in range(min(max(map(len, listed), default=1), MOST_CHOICES)):
        picks = tuple(each[turn % len(each)] for each in listed)
        values = {
            p.name: p.choices[at]["python"]
            for p, at in zip((p for p in action.params if p.choices), picks)
        }
        python = string.Template(
            (action.fast or action.python).replace("$$", "$$$$")
        ).safe_substitute(values)
        result = type_names[action.result] if action.result >= 0 else ""
        calls.append(
            Call(
                action.api[0] if action.api else action.name,
                python,
                operands,
                result,
                number,
                picks,
            )
        )
    return calls


def seed_with_written(explorer: Explorer) -> list[str]:
    """Finds a scene for each action that a profile or the user wrote.

    Returns a complaint for each that only raised, or that gave another type than it declares.
    """
    resolver, known = explorer.surface.resolver, explorer.known
    names = [each.name for each in resolver.types.all]
    calls = [
        call
        for number, action in enumerate(resolver.actions)
        if not action.missing and action.effect not in ("drop", "collect", "exit")
        and not NO_SEEDS.intersection(action.traits) and "discovered" not in action.traits
        for call in _uses_of(number, action, names)
    ]  # fmt: skip
    problems: dict[Call, str] = {}
    for earlier_rounds in range(WRITTEN_ROUNDS):
        for call in calls:
            # However short the time, each gets one try: the sweeps leave out what has no scene.
            if call in known.examples or (earlier_rounds and not explorer.has_time()):
                continue
            scenes = [scene for which in range(3) if (scene := _scene_for(explorer, call, which))]
            outcomes = explorer.first_to_return(scenes) if scenes else []
            if not outcomes:
                continue
            scene, outcome = scenes[len(outcomes) - 1], outcomes[-1]
            if outcome.ending == "raised":
                problems[call] = f"raised {outcome.message}"
            if outcome.ending != "returned":
                continue
            problems.pop(call, None)
            known.learn(scene, outcome)
            if (
                call.result
                and not outcome.gives_none
                and not resolver.actions[call.written].argument
            ):
                found = outcome.handles[0] if outcome.handles else Found("{}", "", -1)
                known.learn_handle(scene, dataclasses.replace(found, key=call.result), outcome)
                if (
                    found.key
                    and found.route == "{}"
                    and call.result not in known.lineage(found.key)
                ):
                    problems[call] = f"gave a {found.key}, but declares {call.result}"
    sound = {call.written for call in known.examples if call not in problems}
    by_action = {call.written: it for call, it in problems.items() if call.written not in sound}
    return [f"the action {resolver.actions[at].name} {it}" for at, it in by_action.items()]


def _scene_for(explorer: Explorer, call: Call, which: int) -> Scene | None:
    scene: Scene = ()
    variables: list[int] = []
    for _, key in call.operands:
        first = variables[0] if variables else -1
        supplied = explorer.known.supply(scene, key, RELATED, first) if variables else None
        supplied = supplied or explorer.known.supply(scene, key, 0 if variables else which, first)
        if supplied is None:
            return None
        scene = supplied[0]
        variables.append(supplied[1])
    return (*scene, Step(call, tuple(variables)))
