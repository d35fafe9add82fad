"""Reads signatures from the .pyi files of a package. C API types often have no others."""

from __future__ import annotations

import ast
import contextlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from dangle.inside.signatures import Signature, signature_in

MOST_BYTES = 8 << 20


class Stubs:
    """By the last name of a class, or by none for a function, since stubs seldom mirror modules."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.found: dict[tuple[str, str], list[Signature]] = defaultdict(list)
        left = MOST_BYTES
        for folder in folders:
            for file in sorted(
                [*folder.rglob("*.pyi"), *folder.parent.glob(f"{folder.name}-stubs/**/*.pyi")]
            ):
                left -= file.stat().st_size
                with contextlib.suppress(SyntaxError, ValueError, OSError):
                    self.read(ast.parse(file.read_bytes()).body if left > 0 else [], "")

    def read(self, statements: list[ast.stmt], owner: str) -> None:
        for statement in statements:
            if isinstance(statement, ast.ClassDef):
                self.read(statement.body, statement.name)
            elif isinstance(statement, ast.If):
                self.read(statement.body, owner)
            elif isinstance(statement, ast.FunctionDef):
                is_getter = any(
                    ast.unparse(each) == "property" for each in statement.decorator_list
                )
                if not is_getter:
                    self.found[owner, statement.name].append(signature_in(statement))

    def signatures(self, owners: Iterable[str], name: str) -> list[Signature]:
        return next(
            (self.found[owner, name] for owner in owners if (owner, name) in self.found), []
        )
