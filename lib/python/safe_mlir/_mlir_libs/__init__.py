"""The native extension modules."""

from __future__ import annotations

import importlib
from typing import Any

from . import _mlir


def _written_in_python(name: str) -> Any:
    """The parts of upstream's extension module that are not native here."""
    if name == "rewrite":
        return importlib.import_module("safe_mlir.rewrite")
    registry = importlib.import_module("safe_mlir._registry")
    if name == "globals":
        return registry.globals_
    if name.startswith("register_"):
        return getattr(registry, name)
    raise AttributeError(f"module '{_mlir.__name__}' has no attribute '{name}'")


vars(_mlir)["__getattr__"] = _written_in_python
