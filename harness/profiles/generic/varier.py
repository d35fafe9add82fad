"""Rewrites the last call of an example, which gives a variant of it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from .caller import spelled
from .knowledge import Attempt, Example
from .scenes import Call, Scene, Step
from .values import LONG, unheard

ENLARGING = ("changes", "frees", "enlarges")
CONSTANT = re.compile(f'(?<!b)(?<!join\\()"({LONG}|no such)"')


@dataclass(frozen=True)
class Variant:
    scene: Scene
    probe: str
    traits: tuple[str, ...] = ()
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()  # A parameter's name, and its values.


def made_afresh(python: str) -> str:
    """A constant has references to spare, and would hide a miscount."""
    return CONSTANT.sub(r'"".join("\1")', python)


def in_a_loop(python: str, times: int) -> str:
    return f"for _ in range({times}):\n{textwrap.indent(python, '    ')}"


class Varier:
    def __init__(self, example: Example, attempt: Attempt) -> None:
        self.example, self.attempt = example, attempt
        *scene, self.step = example.scene
        self.scene, self.call = tuple(scene), self.step.call
        self.texts = [unheard(text) for text, _ in attempt.arguments]
        self.expression = spelled(attempt.entry, self.texts)
        self.before = "".join(
            option.before + "\n" for _, option in attempt.arguments if option.before
        )
        self.converts_first = attempt.entry.converts_first

    def arguments(self) -> Iterator[tuple[int, str, str]]:
        """The place, the kind and the value of each."""
        for at, (text, (_, option)) in enumerate(zip(self.texts, self.attempt.arguments)):
            yield at, option.kind, re.sub(r"^\w+=", "", text)

    def with_value(self, at: int, value: str) -> str:
        keyword = re.match(r"\w+=", self.texts[at])
        texts = [*self.texts[:at], (keyword[0] if keyword else "") + value, *self.texts[at + 1 :]]
        return spelled(self.attempt.entry, texts)

    def without_constants(self, python: str) -> str:
        if self.converts_first and all(kind != "any" for _, kind, _ in self.arguments()):
            return python
        return made_afresh(python)

    def ending_in(
        self,
        python: str,
        keeps_result: bool = False,
        scene: Scene | None = None,
        more: tuple[tuple[str, str, int], ...] = (),
        also: str = "",
    ) -> Scene:
        operands = [
            (*named, variable) for named, variable in zip(self.call.operands, self.step.operands)
        ]
        used = [each for each in (*operands, *more) if f"${each[0]}" in python + also]
        call = Call(
            self.call.api,
            python,
            tuple(each[:2] for each in used),
            self.call.result if keeps_result else "",
        )
        return (
            *(self.scene if scene is None else scene),
            Step(call, tuple(each[2] for each in used)),
        )

    def whole(self, expression: str) -> str:
        return self.call.python.replace(self.expression, expression)
