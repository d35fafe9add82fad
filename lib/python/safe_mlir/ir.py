"""Contexts, operations, types and attributes, under the names that upstream MLIR gives them."""

from ._mlir_libs._mlir.ir import *  # noqa: F403
