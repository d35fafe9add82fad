"""Which names a script binds, which it lacks, and the import that supplies each."""

from __future__ import annotations

import ast
import builtins
import re

# Public names of every MLIR package's `ir` module, besides those that end in Type or Attr.
_IR = (
    "AffineMap AffineExpr Attribute Block BlockArgument Context Diagnostic DiagnosticSeverity "
    "Dialect DialectRegistry InsertionPoint IntegerSet Location MLIRError Module NamedAttribute "
    "OpOperand OpResult OpView Operation Region SymbolTable Type TypeID Value WalkOrder WalkResult"
)
_DIALECTS = (
    "affine arith bufferization builtin cf chlo func gpu linalg llvm memref mhlo pdl scf "
    "sparse_tensor stablehlo tensor tosa transform vector"
)
_IMPORTS = {
    **{name: f"from {{}}.ir import {name}" for name in _IR.split()},
    **{name: f"from {{}}.dialects import {name}" for name in _DIALECTS.split()},
    "ir": "from {} import ir",
    "passmanager": "from {} import passmanager",
    "PassManager": "from {}.passmanager import PassManager",
    "ExecutionEngine": "from {}.execution_engine import ExecutionEngine",
    "np": "import numpy as np",
    "numpy": "import numpy",
    "pytest": "import pytest",
    "TestCase": "from unittest import TestCase",
    "Path": "from pathlib import Path",
    "partial": "from functools import partial",
    "dedent": "from textwrap import dedent",
}
# Not all of the standard library: `code`, `types` or `symbol` is more likely a lost variable.
_MODULES = (
    "collections contextlib copy ctypes faulthandler functools gc importlib io itertools json math "
    "os pathlib pickle random re sys tempfile textwrap threading time typing unittest weakref"
)
_IMPORTS.update({name: f"import {name}" for name in _MODULES.split()})
_GIVEN = frozenset(dir(builtins)) | {"__file__", "__builtins__", "exit", "quit"}
_MLIR_WORDS = re.compile(
    r"^[ \t]*(?:import [\w.]+|from [\w.]+ import )"
    r"|\b(?:Context\(|(?:Module|Operation|PassManager)\.)",
    re.MULTILINE,
)


def concerns_mlir(source: str) -> bool:
    """Whether this can be a reproducer at all: it imports something, or makes IR."""
    return _MLIR_WORDS.search(source) is not None


def import_for(name: str, package: str) -> str | None:
    if name in _IMPORTS:
        return _IMPORTS[name].format(package)
    if re.fullmatch(r"[A-Z]\w*(?:Type|Attr)", name):
        return f"from {package}.ir import {name}"
    return None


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
    return used(tree) - bound(tree) - _GIVEN


def starred(tree: ast.AST) -> set[str]:
    """The modules of `from MODULE import *`."""
    return {
        node.module or ""
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"
    }


def unresolved(tree: ast.AST) -> set[str]:
    """The missing names that nothing can supply, apart from decorators and base classes."""
    optional: set[str] = set()
    for node in ast.walk(tree):
        for part in getattr(node, "decorator_list", []) + getattr(node, "bases", []):
            optional |= used(part)
    return {name for name in missing(tree) - optional if import_for(name, "") is None}
