"""Pipelines of MLIR's passes and of passes written in Python."""

from ._mlir_libs._mlir.passmanager import ExternalPass, PassManager, register_python_pass

__all__ = ["ExternalPass", "PassManager", "register_python_pass"]
