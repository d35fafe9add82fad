"""Arithmetic on indices."""

import mlir.extras.types as T
from mlir.dialects import func, index
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.index())
        def halve(n):
            half = index.CeilDivUOp(n, index.ConstantOp(2))
            fits = index.cmp(index.IndexCmpPredicate.ULT, half, index.sizeof())
            return index.casts(T.i32(), half), fits, index.bool_constant(True)

    module.operation.verify()
    print(module)
