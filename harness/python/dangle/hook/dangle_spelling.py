"""Writes a call of an entry point as the expression that a program would have."""

from __future__ import annotations

import contextlib
import sys
from keyword import iskeyword

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any

    from dangle.hook.dangle_literals import InexpressibleError, Literals
else:
    from dangle_literals import InexpressibleError

CALL, GET, SET, INIT, NEW = range(5)  # Purpose in tap/entries.h
COMPARISONS = ("<", "<=", "==", "!=", ">", ">=")
BUILTINS = {f"__{name}__": name for name in ("len", "iter", "next", "repr", "str", "hash", "bool")}
BUILTINS["__buffer__"] = "memoryview"


class Entry:
    __slots__ = (
        "has_owner",
        "is_plain_call",
        "is_suppliers",
        "member",
        "name",
        "only_allocates",
        "purpose",
    )

    def __init__(self, name: str, purpose: int, has_owner: bool) -> None:
        self.name, self.purpose, self.has_owner = name, purpose, has_owner
        self.member = name.rpartition(".")[2]
        self.is_plain_call = purpose == CALL and not (has_owner and self.member.startswith("__"))
        self.only_allocates = False  # For a class with an __init__, which then builds the object.
        self.is_suppliers = False  # It is another package's, and matters only for what it gives.


class Speller:
    def __init__(self, literals: Literals) -> None:
        self.literals = literals
        self.callees: dict[str, str] = {}

    def callee(self, name: str) -> str:
        """A path to a function or a class, from the name that the tap has for it."""
        if name not in self.callees:
            words = name.split(".")
            start = next(
                (n for n in range(len(words) - 1, 0, -1) if ".".join(words[:n]) in sys.modules), 0
            )
            module = ".".join(words[:start])
            holder = getattr(sys.modules.get(module), words[start], None)
            if holder is None or not all(map(str.isidentifier, words)):
                raise InexpressibleError("an entry point that no module names")
            self.callees[name] = ".".join(
                [self.literals.path_of(holder, module, words[start]), *words[start + 1 :]]
            )
        return self.callees[name]

    def class_built(self, entry: Entry, first: Any) -> str:
        """A subclass that the package names, unless that has a constructor of its own."""
        owner = entry.name.rpartition(".")[0]
        cls = first if entry.purpose == NEW and isinstance(first, type) else type(first)
        definer = next(base for base in cls.__mro__ if entry.member in vars(base))
        if entry.only_allocates or owner.endswith("." + definer.__qualname__):
            with contextlib.suppress(InexpressibleError):
                return self.literals.path_of_class(cls)
        return self.callee(owner)

    def expression(
        self, entry: Entry, given: tuple[Any, ...], named: dict[str, Any] | None, is_known: bool
    ) -> str:
        """`is_known` says whether a recorded call gave the first argument."""
        of, name, member = self.literals.of, entry.name, entry.member
        purpose, has_owner = entry.purpose, entry.has_owner
        builds = purpose == NEW or (member == "__init__" and not is_known)
        if member == "__setstate__" and not is_known:  # As pickle and copy build.
            cls, state = self.class_built(entry, given[0]), of(given[1])
            return f"(lambda it: [it.__setstate__({state}), it][1])({cls}.__new__({cls}))"
        is_bound = (
            member[0] != "_"
            and bool(given)
            and isinstance(given[0], type)
            and not has_owner
            and hasattr(given[0], member)
        )
        texts = [of(each) for each in given[builds:]]
        if named:
            texts += [
                f"{key}={of(each)}"
                if key.isidentifier() and not iskeyword(key)
                else f"**{{{key!a}: {of(each)}}}"
                for key, each in named.items()
            ]
        if builds:
            return f"{self.class_built(entry, given[0])}({', '.join(texts)})"
        if not (
            is_bound
            or (
                has_owner
                and given
                and (purpose != CALL or member in BUILTINS or hasattr(type(given[0]), member))
            )
        ):
            return f"{self.callee(name)}({', '.join(texts)})"
        receiver, rest = (
            texts[0] if texts[0][0] == "v" or is_bound else f"({texts[0]})",
            ", ".join(texts[1:]),
        )
        if purpose == GET:
            return f"{receiver}.{member}"
        if purpose == SET:
            return f"{receiver}.{member} = {rest}" if rest else f"del {receiver}.{member}"
        if member in BUILTINS and not rest:
            return f"{BUILTINS[member]}({texts[0]})"
        if member == "__setitem__" and len(texts) == 3:
            return f"{receiver}[{texts[1]}] = {texts[2]}"
        if member == "__getitem__" or (
            member in ("__setitem__", "__delitem__") and len(texts) == 2
        ):
            return f"{'' if member == '__getitem__' else 'del '}{receiver}[{rest}]"
        if member == "__eq__" and len(given) == 3:
            return f"{receiver} {COMPARISONS[given[2]]} {texts[1]}"
        return f"{receiver}({rest})" if member == "__call__" else f"{receiver}.{member}({rest})"
