"""Maps a script's imports of one MLIR package to another."""

from __future__ import annotations

import ast
import re

from dangle.paste.edits import Edits
from dangle.paste.names import dotted

_WELL_KNOWN = frozenset(
    {"mlir", "jaxlib.mlir", "iree.compiler", "circt", "torch_mlir", "safe_mlir"}
)
# JAX's own names for jaxlib's modules, which offer more than jaxlib's.
_JAX_ALIASES = frozenset({"jax._src.lib.mlir", "jax.extend.mlir"})
# These have a module `ir` that is not MLIR's.
_OTHER_IR = frozenset({"llvmlite", "onnxscript", "onnx", "numba", "tvm", "torch", "triton", "jax"})
_MLIR_MODULES = frozenset({"ir", "passmanager", "execution_engine", "_mlir_libs"})
_IMPORT = re.compile(r"\b(?:from ([\w.]+) )?import \(?\s*([\w.]+|\*)")


def first_imported(text: str) -> str:
    """The first MLIR package that the text imports from, or an empty string."""
    modules = (".".join(filter(None, found)) for found in _IMPORT.findall(text))
    return next(filter(None, map(_package_of, modules)), "")


def _package_of(module: str) -> str | None:
    parts = module.split(".")
    for count in range(1, len(parts) + 1):
        prefix = ".".join(parts[:count])
        if prefix in _WELL_KNOWN | _JAX_ALIASES:
            return prefix
        if count < len(parts) and parts[count] in _MLIR_MODULES and parts[0] not in _OTHER_IR:
            return prefix
    return None


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def _names_in_strings(tree: ast.Module) -> list[ast.Constant]:
    """The strings that may reach `import_module`, if the script calls it."""
    nodes = list(ast.walk(tree))
    calls = (dotted(node.func) for node in nodes if isinstance(node, ast.Call))
    if not any(call.endswith(("import_module", "__import__", "importorskip")) for call in calls):
        return []
    # A comparison asks which package this is, and a piece of an f-string is no whole name.
    fixed = {
        child
        for node in nodes
        if isinstance(node, (ast.Compare, ast.JoinedStr, ast.Dict))
        for child in ast.iter_child_nodes(node)
    }
    return [
        node
        for node in nodes
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and node not in fixed
        and re.fullmatch(r"\w+(?:\.\w+)*", node.value)
        and _package_of(node.value)
    ]


def retarget(source: str, target: str, notes: list[str]) -> str:
    """`source` with the same lines, importing from `target`."""
    tree = ast.parse(source)
    strings = _names_in_strings(tree)
    modules = [name for node in ast.walk(tree) for name in _imported(node)]
    modules += [str(node.value) for node in strings]
    packages = {package for package in map(_package_of, modules) if package} - {target}
    if target == "jaxlib.mlir":
        packages -= _JAX_ALIASES
    if not packages:
        return source
    notes.append(f"imports of {' and '.join(sorted(packages))} are mapped to {target}")

    def mapped(name: str) -> str:
        package = _package_of(name)
        return target + name[len(package) :] if package and package in packages else name

    edits = Edits(source)
    spelled_out = set()  # `import mlir.ir` makes the script write `mlir.ir.Context`.
    for node in ast.walk(tree):
        if not isinstance(node, (ast.Import, ast.ImportFrom)):
            continue
        names = _imported(node)
        if names == list(map(mapped, names)):
            continue
        statements = []
        if isinstance(node, ast.ImportFrom) and mapped(node.module or "") != node.module:
            statements.append(ast.unparse(ast.ImportFrom(mapped(node.module or ""), node.names, 0)))
        else:
            for name, alias in zip(names, node.names):
                statements.append(_import_statement(node, alias, name, mapped(name)))
                if isinstance(node, ast.Import) and not alias.asname and mapped(name) != name:
                    spelled_out.add(_package_of(name))
        blank_lines = "\n" * ((node.end_lineno or node.lineno) - node.lineno)
        edits.replace(node, "; ".join(statements) + blank_lines)
    for node in ast.walk(tree):
        if isinstance(node, (ast.Name, ast.Attribute)) and dotted(node) in spelled_out:
            edits.replace(node, target)
    for node in strings:
        edits.replace(node, f'"{mapped(str(node.value))}"')
    return edits.result()


def _import_statement(node: ast.stmt, alias: ast.alias, old: str, new: str) -> str:
    if isinstance(node, ast.Import):
        return ast.unparse(ast.Import([ast.alias(new, alias.asname)]))
    if old == new:
        return ast.unparse(ast.ImportFrom(old.rpartition(".")[0], [alias], 0))
    return f"import {new} as {alias.asname or alias.name}"  # From `from jaxlib import mlir`.
