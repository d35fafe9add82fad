"""Which names a script binds, which it lacks, and what it imports."""

from __future__ import annotations

import ast
import builtins
import os
import pkgutil
import re
import sys

GIVEN = frozenset(dir(builtins)) | {"__file__", "__builtins__", "exit", "quit"}
_IMPORT = re.compile(
    r"(?:^|;)[ \t]*(?:from (\w+)[\w.]* import |import ((?:[\w.]+(?: as \w+)?, *)*[\w.]+))",
    re.MULTILINE,
)


def _standard_modules() -> frozenset[str]:
    if sys.version_info >= (3, 10):
        return sys.stdlib_module_names
    home = os.path.dirname(os.__file__)
    listed = pkgutil.iter_modules([home, os.path.join(home, "lib-dynload")])
    return frozenset(module.name for module in listed).union(sys.builtin_module_names)


STANDARD = _standard_modules()


def imported_roots(source: str) -> set[str]:
    """The top-level modules that code imports. It need not parse."""
    lists = ("".join(found).split(",") for found in _IMPORT.findall(source))
    return {re.split(r"[. ]", name.strip())[0] for listed in lists for name in listed}


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in STANDARD


def imports_a_package(source: str) -> bool:
    return not all(map(is_standard, imported_roots(source)))


def dotted(node: ast.AST) -> str:
    """`a.b.c` for such an expression, and an empty string for any other."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def bound(tree: ast.AST) -> set[str]:
    """Every name that is bound anywhere, in any scope."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        elif isinstance(name := getattr(node, "name", None), str):
            found.add(name)  # A function, a class, an `except ... as` or a pattern.
    return found


def used(tree: ast.AST) -> set[str]:
    return {
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)
    }


def missing(tree: ast.AST) -> set[str]:
    return used(tree) - bound(tree) - GIVEN


def starred(tree: ast.AST) -> set[str]:
    """The modules of `from MODULE import *`."""
    return {
        node.module or ""
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
    }


def used_as_modules(tree: ast.AST) -> set[str]:
    """The names that occur only before a dot."""
    nodes = list(ast.walk(tree))
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    return used(tree) - {n.id for n in nodes if isinstance(n, ast.Name) and n not in owners}
