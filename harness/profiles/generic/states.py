"""Calls of `__setstate__`, which builds an object anew and may fail half way."""

from __future__ import annotations

import ast
import contextlib
import itertools
from collections.abc import Iterator

from .caller import Caller
from .knowledge import Knowledge
from .members import Described
from .scenes import Call, Step
from .varier import Variant

LONGEST_STATE, MOST_PARTS, MOST_SPOILED = 400, 6, 40


def learn_states(caller: Caller) -> None:
    """Only a state that is a short literal, since scripts will spell it out."""
    known = caller.known
    for key, described in list(known.types.items()):
        python = "$out = ascii($self.__reduce_ex__(2)[2])"
        call = Call(f"{key}.__getstate__", python, (("self", key),))
        for specimen in known.specimens.get(key, []) if described.restores else ():
            scene = (*specimen.scene, Step(call, (specimen.variable,)))
            text = caller.first_to_return([scene])[0].text
            if isinstance(text, str) and len(text) <= LONGEST_STATE:
                with contextlib.suppress(ValueError, SyntaxError):
                    known.states[key] = specimen, ast.literal_eval(text)
                    break


def spoiled(state: object) -> Iterator[object]:
    """The state with one part missing or wrong. Late parts come first: more is built by then."""
    if isinstance(state, dict):
        for key in list(state)[::-1][:MOST_PARTS]:
            yield {other: part for other, part in state.items() if other != key}
            yield from ({**state, key: part} for part in spoiled(state[key]))
    elif isinstance(state, (list, tuple)):
        places = range(len(state))[::-1][: MOST_PARTS if isinstance(state, tuple) else 1]
        yield state[:-1] if state else type(state)([None])
        for at in places:
            for part in spoiled(state[at]):
                yield type(state)([*state[:at], part, *state[at + 1 :]])
    elif isinstance(state, str):
        yield from ("", "no such", None)
    elif isinstance(state, bytes):
        yield from (state[:-1], b"", None)
    elif isinstance(state, (int, float)):
        yield from (type(state)(-1), None)
    else:
        yield "no such"


def _spelled(state: object) -> str:
    return ascii(state).replace("$", "$$")


def restorings(described: Described, known: Knowledge) -> Iterator[Variant]:
    if described.key not in known.states or not described.path:
        return
    path, key = described.path, described.key
    specimen, state = known.states[key]

    def restoring(argument: str, variable: int) -> Step:
        python = f"$self.__setstate__({argument})"
        return Step(Call(f"{path}.__setstate__", python, (("self", key),)), (variable,))

    valid = restoring(_spelled(state), specimen.variable)
    yield Variant((*specimen.scene, valid), "", ("changes", "frees"))
    wrong = dict.fromkeys(map(_spelled, itertools.islice(spoiled(state), MOST_SPOILED)))
    choices = (("wrong", tuple(wrong)),)
    live = restoring("$wrong", specimen.variable)
    yield Variant((*specimen.scene, live), "fail", ("changes",), choices)
    python = (
        f"$out = {path}.__new__({path})\n"
        "with contextlib.suppress(Exception):\n    $out.__setstate__($wrong)"
    )
    unbuilt = Step(Call(f"{path}.__setstate__", python, (), key))
    yield Variant((unbuilt,), "construct", (), choices)
