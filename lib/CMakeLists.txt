# safe_mlir.
