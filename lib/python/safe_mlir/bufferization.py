"""From tensors to buffers, and from buffers to a module that an ExecutionEngine takes."""

from ._mlir_libs._mlir.bufferization import bufferize, insert_deallocations, lower_to_llvm

__all__ = ["bufferize", "insert_deallocations", "lower_to_llvm"]
