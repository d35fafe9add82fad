"""Tells a script that does something from one that only defines things, or is part of another."""

from __future__ import annotations

import ast
import re

from dangle.paste import names

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Calls that prepare the interpreter or set an option.
_PREPARATION = re.compile(r"(?:faulthandler|sys|gc|warnings|logging|\w+\.config)\.")
_RUNNERS = frozenset({"unittest.main", "absltest.main", "pytest.main"})


def starts_runner(node: ast.stmt) -> bool:
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
    return isinstance(node, (ast.If, ast.Expr)) and any(
        names.dotted(call.func) in _RUNNERS for call in calls
    )


def only_prepares(node: ast.stmt) -> bool:
    """False for a statement that runs the script's work, rather than preparing for tests."""
    if isinstance(node, (ast.If, ast.Try)):
        return all(map(only_prepares, node.body + node.orelse))
    if isinstance(node, ast.Expr):
        return _is_inert(node.value)
    return not isinstance(node, (ast.With, ast.For, ast.While, ast.Delete, ast.Assert))


def is_fragment(tree: ast.Module) -> bool:
    """True of a file that cannot do its work when it is given to Python."""
    if names.missing(tree) and not any(isinstance(n, ast.alias) for n in ast.walk(tree)):
        return True
    if not all(map(only_prepares, tree.body)):
        return False
    uncalled = {getattr(node, "name", "") for node in tree.body if _is_test(node)} - names.used(
        tree
    )
    return bool(uncalled or idle_definitions(tree))


def idle_definitions(tree: ast.Module) -> list[str]:
    """What a script defines, if running it does nothing else."""
    harmless = set(names.STANDARD) | set(names.missing(tree)) | names.GIVEN
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and names.is_standard(node.module or ""):
            harmless |= names.bound(node)
    if not all(_is_idle(node, harmless) for node in tree.body):
        return []
    return [node.name for node in ast.walk(tree) if isinstance(node, _DEFINITIONS)]


def _is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(map(_is_test, node.body))
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def _is_idle(node: ast.stmt, harmless_decorators: set[str]) -> bool:
    if isinstance(node, _DEFINITIONS):
        # Any other decorator may call what it is given.
        if not all(names.used(each) <= harmless_decorators for each in node.decorator_list):
            return False
        if not isinstance(node, ast.ClassDef):
            return all(map(_is_inert, node.args.defaults))
        # A subclass without methods is there to be created, which is a call of its base's code.
        has_methods = any(isinstance(part, _DEFINITIONS) for part in node.body)
        return (has_methods or not node.bases) and all(
            _is_idle(part, harmless_decorators) for part in node.body
        )
    if isinstance(node, (ast.Expr, ast.Assign, ast.AnnAssign)):
        return node.value is None or _is_inert(node.value)
    if isinstance(node, (ast.If, ast.Try)):
        inner = node.body + node.orelse + getattr(node, "finalbody", [])
        return all(_is_idle(part, harmless_decorators) for part in inner)
    return isinstance(node, (ast.Import, ast.ImportFrom, ast.Pass))


def _is_inert(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return _PREPARATION.match(names.dotted(node.func)) is not None
    return not any(isinstance(n, (ast.Call, ast.Attribute, ast.Subscript)) for n in ast.walk(node))
