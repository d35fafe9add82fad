"""A Python binding of MLIR in which every call works or raises."""
