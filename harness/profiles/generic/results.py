"""Looks into a result for the handles that it holds."""

from __future__ import annotations

import builtins
import contextlib
import enum
import re
import types
from dataclasses import dataclass
from typing import Any, Callable

from dangle.hook.dangle_tap import is_native

from .members import EXHAUSTING, Described, Entry, enum_members, of_arity
from .surface import Surface

DEEPEST, MOST_ITEMS = 3, 3
PLAIN = (
    type(None),
    int,
    float,
    complex,
    str,
    bytes,
    bytearray,
    range,
    slice,
    type,
    enum.Enum,
    types.ModuleType,
)
# Types of other packages that can point into a binding's memory: a family, and how to read one.
FOREIGN = {
    "ndarray": ("buffer", "$self.tobytes()"),
    "memoryview": ("buffer", "$self.tobytes()"),
    "builtin_function_or_method": ("method", "$self({})"),
    "nb_func": ("method", "$self({})"),
    "PyCapsule": ("object", "repr($self)"),
}


@dataclass(frozen=True)
class Found:
    route: str  # An expression in which {} stands for the result.
    key: str
    size: int
    content: int = 0  # See fence/content.h.


def size_of(value: Any) -> int:
    """-1 if it has no length."""
    with contextlib.suppress(Exception):
        return int(value.size) if type(value).__name__ == "ndarray" else len(value)
    return -1


class Results:
    def __init__(self, surface: Surface, content_of: Callable[[object], int]) -> None:
        self.surface, self.content_of = surface, content_of
        self.new_types: list[Described] = []

    def take_new_types(self) -> list[Described]:
        taken, self.new_types = self.new_types, []
        return taken

    def foreign(self, name: str) -> str:
        family, read = FOREIGN[name]
        entry = Entry(
            f"{name}.read", read, name, tuple(of_arity(0, 1) if "{}" in read else of_arity(0))
        )
        self.new_types.append(Described(name, "", [], family, False, [entry]))
        return name

    def generator(self, api: str) -> str:
        """All have one class, but what they yield and point to depends on the call."""
        key = re.sub(r"[\s=#]", "", f"{api}.generator")
        entries = [
            Entry(f"{key}.__next__", python, key, tuple(of_arity(0)))
            for python in ("next($self)", EXHAUSTING)
        ]
        self.new_types.append(Described(key, "", [], "iterator", False, entries))
        return key

    def key_of(self, value: Any, api: str) -> str:
        """Empty unless it is a handle."""
        cls, surface = type(value), self.surface
        if cls in surface.keys:
            return surface.keys[cls]
        if isinstance(value, PLAIN) and not any(base in surface.keys for base in cls.__mro__):
            return ""
        for base in cls.__mro__:
            if base.__name__ in FOREIGN:
                return self.foreign(base.__name__)
        if hasattr(cls, "gi_running"):
            return self.generator(api)
        is_pythons = (
            getattr(builtins, cls.__name__, None) is cls
            or (cls.__name__.endswith(("_iterator", "generator")) and cls.__module__ == "builtins")
            or cls.__name__.startswith("dict_")
            or cls in (types.FunctionType, types.MethodType)
        )
        if (
            is_pythons
            or not surface.is_ours(cls)
            or enum_members(cls)
            or "<locals>" in cls.__qualname__
        ):
            return ""
        if not is_native(cls) and issubclass(cls, surface.advice.passed_over):
            return next(surface.keys[base] for base in cls.__mro__ if base in surface.keys)
        key = (
            f"{cls.__module__}.{cls.__qualname__}".replace(" ", "")
            .replace("=", "")
            .replace("#", "")
        )
        if cls.__name__ == "iterator" or cls.__module__ in (None, "builtins"):
            key = f"{api}.{cls.__name__}".replace(
                " ", ""
            )  # A framework gives many of them one name.
        self.new_types.append(surface.describe_found(cls, key))
        return key

    def handles_in(
        self, value: Any, api: str, operands: list[Any], route: str = "{}", depth: int = 0
    ) -> list[Found]:
        """Not the operands themselves, which a call may return again."""
        if any(value is each for each in operands):
            return []
        if key := self.key_of(value, api):
            return [Found(route, key, size_of(value), self.content_of(value))]
        parts: list[tuple[str, Any]] = []
        if depth == DEEPEST or isinstance(value, PLAIN):
            pass
        elif isinstance(value, (list, tuple)):
            parts = [(f"{route}[{i}]", item) for i, item in enumerate(value[:MOST_ITEMS])]
        elif isinstance(value, dict):
            parts = [(f"list({route}.values())[0]", item) for item in list(value.values())[:1]]
        elif hasattr(type(value), "__iter__"):
            with contextlib.suppress(Exception):
                parts = [(f"next(iter({route}))", next(iter(value)))]
        by_type: dict[str, Found] = {}
        for inner, item in parts:
            for each in self.handles_in(item, api, operands, inner, depth + 1):
                by_type.setdefault(each.key, each)
        return list(by_type.values())

    def in_exception(self, error: BaseException, api: str) -> list[Found]:
        """The exception itself only if it has native members, which may point anywhere."""
        found = self.handles_in(error.args, api, [], "{}.args")
        for name, value in list(vars(error).items())[:MOST_ITEMS]:
            found += self.handles_in(value, api, [], f"{{}}.{name}") if name.isidentifier() else []
        if type(error).__module__ != "builtins" and is_native(type(error)):
            found += self.handles_in(error, api, [], "{}.with_traceback(None)")
        return found
