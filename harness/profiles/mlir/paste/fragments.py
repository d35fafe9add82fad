"""What a fragment of a test of MLIR takes for granted: imports, a context and a file of IR."""

from __future__ import annotations

import ast
import re

from dangle.paste.edits import with_prelude
from dangle.paste.names import dotted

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
}


def import_for(name: str, package: str) -> str | None:
    if name in _IMPORTS:
        return _IMPORTS[name].format(package)
    if re.fullmatch(r"[A-Z]\w*(?:Type|Attr)", name):
        return f"from {package}.ir import {name}"
    return None


def context_for(tree: ast.Module) -> list[str]:
    """What the decorators of upstream's tests often enter, unless the test makes its own."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    if any(dotted(call.func).lower().endswith("context") for call in calls):
        return []
    return [
        "with Context() as context, Location.unknown():",
        "context.allow_unregistered_dialects = True",
    ]


def with_ir_file(source: str, package: str, ir_text: str, notes: list[str]) -> str:
    """`source`, after lines that write the text to the one .mlir file that it names."""
    files = {
        node.value
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if re.fullmatch(r"[\w-]+\.mlir", node.value) and node.value != package
    }
    if len(files) != 1:
        return source
    file = files.pop()
    notes.append(f"the MLIR block is written to {file}")
    return with_prelude(
        source, [f"with open({file!r}, 'w') as ir_file:", f"    ir_file.write({ir_text!r})"]
    )
