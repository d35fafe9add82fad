"""What the paste reader asks of this profile."""

from __future__ import annotations

import ast
import re

from dangle.paste.advice import Advice
from dangle.paste.blocks import Block
from dangle.paste.target import Target

from . import fragments, packages, registrar

_MAKES_IR = re.compile(r"\b(?:Context\(|(?:Module|Operation|PassManager)\.)")
_PRINTED_IR = re.compile(r'module (?:@\w+ )?\{|%\w+(?::\d+)? = |"\w+\.[\w.]+"\(')


class _MlirAdvice(Advice):
    languages = frozenset({"mlir"})
    test_helpers = frozenset({"jtu"})

    def __init__(self, target: Target, text: str) -> None:
        self._target = target
        imported = packages.first_imported(text)
        # The package that holds `ir`; empty if neither the target nor the paste points to one.
        self._home = target.home
        if not target.package:
            self._home = imported
        elif not target.profiles and (imported or self.recognises(text)):
            self._home = target.package

    def recognises(self, source: str) -> bool:
        return _MAKES_IR.search(source) is not None

    def is_output(self, line: str) -> bool:
        return _PRINTED_IR.match(line) is not None

    def import_for(self, name: str) -> str | None:
        return fragments.import_for(name, self._home) if self._home else None

    def knows_names_of(self, module: str) -> bool:
        return module.endswith((".ir", ".passmanager"))

    def fixture(self, name: str) -> str | None:
        return "Context()" if self._home and name in ("ctx", "context") else None

    def lost_setting(self, tree: ast.Module) -> list[str]:
        return fragments.context_for(tree) if self._home else []

    def map_imports(self, source: str, notes: list[str]) -> str:
        if not (self._target.package and self._home):
            return source
        return packages.retarget(source, self._home, notes)

    def finish(self, source: str, was_changed: bool, beside: list[Block], notes: list[str]) -> str:
        if len(beside) == 1:
            source = fragments.with_ir_file(source, self._home, beside[0].text, notes)
        if not (self._target.package and self._target.folders):
            return source
        return registrar.adapt(source, self._home, registrar.of(self._target), was_changed, notes)


def advise(target: Target, text: str) -> Advice:
    return _MlirAdvice(target, text)
