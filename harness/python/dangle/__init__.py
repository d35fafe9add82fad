"""Finds object-lifetime bugs in MLIR Python bindings."""
