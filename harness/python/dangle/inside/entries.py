"""The entries of a resolved catalogue, in the form that the C++ side decodes."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

MAX_PARAMS = 8
Choice = dict[str, Any]


class DefinitionError(Exception):
    """An action file is wrong; the message says where."""


@dataclass
class Param:
    name: str
    types: list[int] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)


@dataclass
class Action:
    name: str
    python: str
    params: list[Param] = field(default_factory=list)
    result: int = -1
    effect: str = "read"
    path: str = ""
    fast: str = ""
    argument: str = ""
    cause: str = ""
    missing: str = ""
    api: list[str] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)
    weight: float = 1
    probe: str = ""  # The sweep that it was made for; see Probe in program/catalogue.h.
    example: int = -1  # The node of a program that ends in it.


@dataclass
class Type:
    name: str
    base: int
    family: str
    variable: str
    dropped_last: bool


def choices(*pairs: tuple[str, str]) -> list[Choice]:
    return [{"name": name, "python": python} for name, python in pairs]


class Types:
    """Types by name; a type's number is its place in `all`."""

    def __init__(self) -> None:
        self.all: list[Type] = []
        self._numbers: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def __getitem__(self, name: str) -> int:
        if name not in self._numbers:
            raise DefinitionError(f"unknown type '{name}'")
        return self._numbers[name]

    def add(
        self,
        name: str,
        base: str = "",
        family: str = "",
        variable: str = "",
        dropped_last: bool = False,
    ) -> None:
        parent = self.all[self[base]] if base else None
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name.rpartition(".")[2]).lower()
        self._numbers[name] = len(self.all)
        self.all.append(
            Type(
                name,
                self[base] if base else -1,
                family or (parent.family if parent else "object"),
                variable or (parent.variable if parent else words),
                dropped_last or bool(parent and parent.dropped_last),
            )
        )

    def family(self, name: str) -> str:
        return self.all[self[name]].family
