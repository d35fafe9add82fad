"""Constants, inferred results, enums and canonicalization."""

import mlir.extras.types as T
import numpy as np
from mlir.dialects import arith, func
from mlir.passmanager import PassManager
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.i32(), T.f32())
        def compute(i, x):
            two, three = arith.ConstantOp(T.i32(), 2), arith.ConstantOp(T.i32(), 3)
            total = arith.AddIOp(arith.MulIOp(two, three), i)
            less = arith.cmpi(arith.CmpIPredicate.slt, total, two)
            fast = arith.addf(x, x, fastmath=arith.FastMathFlags.nnan | arith.FastMathFlags.ninf)
            chosen = arith.select(less, fast, arith.sitofp(T.f32(), total))
            low, high = arith.mului_extended(i, i)
            table = DenseElementsAttr.get(np.array([1, 2], np.float32))
            print(two.literal_value, arith.ConstantOp.create_index(7).type, total.lhs.type)
            ordered = arith.cmpf(arith.CmpFPredicate.OGE, chosen, x)
            return ordered, high, arith.constant(table.type, table)

    print(module)
    PassManager.parse("builtin.module(canonicalize, cse)").run(module.operation)
    print(module)
