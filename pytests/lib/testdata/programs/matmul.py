"""Builds a matmul through linalg, bufferizes and compiles it, and compares it with NumPy's."""

import ctypes

import mlir.extras.types as T
import numpy as np
from mlir.dialects import arith, bufferization, func, linalg, tensor
from mlir.execution_engine import ExecutionEngine
from mlir.ir import *
from mlir.passmanager import PassManager
from mlir.runtime import get_ranked_memref_descriptor

PIPELINE = """builtin.module(
  one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},
  convert-linalg-to-loops, expand-strided-metadata, convert-scf-to-cf, finalize-memref-to-llvm,
  convert-func-to-llvm, convert-arith-to-llvm, convert-cf-to-llvm, reconcile-unrealized-casts)"""

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.tensor(3, 5, T.f32()), T.tensor(5, 4, T.f32()), T.memref(3, 4, T.f32()))
        def matmul(a, b, out):
            zero = arith.constant(T.f32(), 0.0)
            start = linalg.fill(zero, outs=[tensor.EmptyOp([3, 4], T.f32()).result])
            product = linalg.matmul(a, b, outs=[start])
            bufferization.MaterializeInDestinationOp(None, product, out, writable=True)

        matmul.func_op.attributes["llvm.emit_c_interface"] = UnitAttr.get()
    print(module)
    PassManager.parse(PIPELINE).run(module.operation)
    engine = ExecutionEngine(module)

a = np.arange(15, dtype=np.float32).reshape(3, 5)
b = np.arange(20, dtype=np.float32).reshape(5, 4) - 7
out = np.ones((3, 4), np.float32)
engine.invoke(
    "matmul",
    *[ctypes.pointer(ctypes.pointer(get_ranked_memref_descriptor(x))) for x in (a, b, out)],
)
assert (out == a @ b).all()
print(out.tolist())
