"""MLIR's Python bindings, in any package that holds its `ir`."""
