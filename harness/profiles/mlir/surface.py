"""Finds the classes of a binding and their members."""

from __future__ import annotations

import enum
import importlib
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dangle.inside.namespace import try_import
from dangle.inside.resolver import Resolver

SPECIAL_METHODS = {
    "__add__", "__bool__", "__contains__", "__delitem__", "__float__", "__getitem__", "__int__",
    "__iter__", "__len__", "__mod__", "__mul__", "__next__", "__repr__", "__setitem__", "__str__",
    "__sub__", "__eq__", "__hash__", "__enter__", "__exit__", "__init__",
}  # fmt: skip
# Calls that write files, load libraries, take raw addresses or change the whole process.
LEFT_OUT = re.compile(
    r"dump|write|parseFile|^load|^raw_|^register|^enable_(ir_printing|timing|statistics)"
    r"|thread_?pool|_GlobalDebug|AttrBuilder|^invoke$|^initialize$|^__e(nter|xit)__$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Class:
    value: type
    path: str  # How actions refer to it.
    in_dialect: bool

    @property
    def name(self) -> str:
        """Its name among the catalogue's types."""
        return self.path if self.in_dialect else self.path.partition(".")[2]


def _dialect_modules(resolver: Resolver) -> Iterator[str]:
    """Imports each dialect module that can be, and gives the name that actions know it by."""
    try:
        dialects = importlib.import_module(resolver.home + ".dialects")
    except ImportError:
        return
    names = {module.name for module in pkgutil.iter_modules(dialects.__path__)}
    for name in sorted(name for name in names if name.isidentifier() and name[0] != "_"):
        statement = f"from {dialects.__name__} import {name} as {name}_dialect"
        if try_import(statement, resolver.namespace):
            resolver.imports[f"{name}_dialect"] = statement
            yield f"{name}_dialect"


def classes_of(resolver: Resolver) -> list[Class]:
    """Bases come before their subclasses, and a class is listed once."""
    core = [name for name in ("ir", "passmanager", "execution_engine") if name in resolver.imports]
    top = resolver.home.partition(".")[0]
    found: dict[type, Class] = {}
    for module in [*core, *_dialect_modules(resolver)]:
        members = vars(resolver.namespace[module])
        for name in sorted(members, key=str.casefold):
            value = members[name]
            if not isinstance(value, type) or name.startswith("_"):
                continue
            is_enum = issubclass(value, enum.Enum) or hasattr(value, "__members__")
            is_ours = any(base.__module__.partition(".")[0] == top for base in value.__mro__)
            if is_ours and not is_enum and not issubclass(value, BaseException):
                found.setdefault(value, Class(value, f"{module}.{name}", module not in core))
    return sorted(found.values(), key=lambda each: _depth(each, found))


def _depth(each: Class, found: dict[type, Class]) -> int:
    return sum(base in found for base in each.value.__mro__[1:])


def members_of(each: Class, claimed: set[type]) -> Iterator[tuple[str, Any]]:
    """Its public members, with those of bases that no earlier class has claimed."""
    seen = set()
    for base in each.value.__mro__[:-1]:
        if base in claimed or base.__module__ in ("pybind11_builtins", "typing", "builtins"):
            continue
        claimed.add(base)
        for name, member in sorted(vars(base).items()):
            if name not in seen and (name[0] != "_" or name in SPECIAL_METHODS):
                seen.add(name)
                yield name, member
