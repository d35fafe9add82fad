"""A softplus, and some integer functions."""

import mlir.extras.types as T
from mlir.dialects import arith, func, math
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.vector(4, T.f32()), T.i32())
        def softplus(x, n):
            result = math.log1p(math.exp(x, fastmath=arith.FastMathFlags.fast))
            return math.FmaOp(result, x, math.AbsFOp(x)).result, math.ctpop(math.ipowi(n, n))

    module.operation.verify()
    print(module)
