"""Where the names that a paste lacks can come from: the profiles, the target, the usual modules."""

from __future__ import annotations

import ast
import functools
import re

from dangle.paste import names
from dangle.paste.advice import Advice
from dangle.paste.profiles import parts_named
from dangle.paste.target import Target

_USUAL_MODULES = (
    "collections contextlib copy ctypes faulthandler functools gc importlib io itertools json math "
    "os pathlib pickle pytest random re sys tempfile textwrap threading time typing unittest "
    "weakref"
)
_USUAL = {
    **{name: f"import {name}" for name in _USUAL_MODULES.split()},
    "TestCase": "from unittest import TestCase",
    "Path": "from pathlib import Path",
    "partial": "from functools import partial",
    "dedent": "from textwrap import dedent",
}
_TEST_FRAMEWORKS = frozenset({"pytest", "absl", "absltest", "parameterized"})
_BEFORE_A_DOT = re.compile(r"(?<![\w.])([^\W\d]\w*)\.[^\W\d]")


class Knowledge:
    def __init__(self, target: Target, text: str) -> None:
        self._target, self._text = target, text
        self._own = target.own_modules()
        self.advice: list[Advice] = [
            part.advise(target, text) for part in parts_named("paste", target.profiles)
        ]
        self.languages = {name for each in self.advice for name in each.languages}
        self.test_helpers = _TEST_FRAMEWORKS.union(*(each.test_helpers for each in self.advice))

    def imports_for(self, tree: ast.AST) -> dict[str, str]:
        """The statement that supplies each missing name, where one does."""
        module_like = names.used_as_modules(tree)
        found = {name: self._import_for(name, name in module_like) for name in names.missing(tree)}
        return {name: statement for name, statement in found.items() if statement}

    def unresolved(self, tree: ast.AST) -> set[str]:
        """The missing names that nothing can supply, apart from decorators and base classes."""
        optional: set[str] = set()
        for node in ast.walk(tree):
            for part in getattr(node, "decorator_list", []) + getattr(node, "bases", []):
                optional |= names.used(part)
        return names.missing(tree) - optional - set(self.imports_for(tree))

    def can_reproduce(self, source: str) -> bool:
        """Whether code, which may not parse, imports something or names the binding."""
        return (
            bool(names.imported_roots(source))
            or any(each.recognises(source) for each in self.advice)
            or self._target.package.partition(".")[0] in _BEFORE_A_DOT.findall(source)
        )

    def is_output(self, line: str) -> bool:
        return any(each.is_output(line) for each in self.advice)

    def _import_for(self, name: str, module_like: bool) -> str | None:
        advised = (each.import_for(name) for each in self.advice)
        statement = next(filter(None, advised), _USUAL.get(name))
        if statement or not module_like:
            return statement
        return self._own.get(name) or (f"import {name}" if name in self._installed else None)

    @functools.cached_property
    def _installed(self) -> set[str]:
        return self._target.modules_among(set(_BEFORE_A_DOT.findall(self._text)))
