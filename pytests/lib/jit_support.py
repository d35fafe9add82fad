"""Shortcuts from text to an engine. Importing this skips the tests where there is no engine."""

import pytest
from safe_mlir import bufferization, ir

ExecutionEngine = pytest.importorskip(
    "safe_mlir.execution_engine", exc_type=ImportError
).ExecutionEngine


def parse(text):
    return ir.Module.parse(text, ir.Context())


def engine_of(text, **options):
    """For a module that needs no bufferization."""
    module = parse(text)
    bufferization.lower_to_llvm(module)
    return ExecutionEngine(module, **options)
