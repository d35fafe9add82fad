"""jaxlib knows no dialect or pass until a script registers them; other packages know them all."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from dangle.paste import names
from dangle.paste.edits import Edits
from dangle.paste.target import Target

# The modules of `_mlir_libs` that register them, in different versions of jaxlib.
_REGISTRARS = frozenset({"_jax_mlir_ext", "register_jax_dialects"})
_NEEDS_ONE = re.compile(
    r"PassManager|\b(?:arith|cf|func|math|memref|scf|tensor|vector|stablehlo)\.\w"
)


def of(target: Target) -> str:
    """The module through which this jaxlib registers its dialects; empty for any other build."""
    below = target.home.removeprefix(target.package).split(".")
    files = (
        it.name for folder in target.folders for it in Path(folder, *below).glob("_mlir_libs/*")
    )
    return min(_REGISTRARS & {name.partition(".")[0] for name in files}, default="")


def adapt(source: str, package: str, registrar: str, was_mapped: bool, notes: list[str]) -> str:
    """`source` for a build that has the module `registrar`, or none if that is empty."""
    tree = ast.parse(source)
    imports = [
        node
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(package)
    ]
    theirs = [node for node in imports if names.bound(node) <= _REGISTRARS]
    if any(registrar in names.bound(node) for node in theirs):
        return source
    edits = Edits(source)
    statements = (node for node in tree.body if isinstance(node, ast.Expr))
    calls = [node for node in statements if names.used(node) & _REGISTRARS] if theirs else []
    for node in [*theirs, *calls]:
        edits.replace(node, "")
    wanted = theirs or (was_mapped and _NEEDS_ONE.search(source))
    if registrar and wanted and imports:
        edits.insert_before(
            imports[0].lineno,
            f"from {package} import _mlir_libs\nfrom {package}._mlir_libs import {registrar}\n"
            f"{registrar}.register_dialects(_mlir_libs.get_dialect_registry())\n",
        )
        notes.append(f"dialects and passes are registered through {registrar}")
    elif theirs:
        notes.append("removed jaxlib's registration of dialects")
    return edits.result()
