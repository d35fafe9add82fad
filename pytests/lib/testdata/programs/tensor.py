"""Making and reading tensors."""

import mlir.extras.types as T
from mlir.dialects import arith, func, tensor
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.index(), T.f32())
        def build(n, x):
            empty = tensor.EmptyOp([n, 4], T.f32())
            filled = tensor.insert(x, empty, [n, n])
            pair = tensor.from_elements(T.tensor(2, T.f32()), [x, tensor.extract(filled, [n, n])])

            @tensor.generate(T.tensor(ShapedType.get_dynamic_size(), T.index()), [n])
            def squares(i: T.index()):
                return arith.muli(i, i)

            return pair, squares, tensor.RankOp(filled).result, tensor.cast(T.tensor(T.f32()), filled)

    module.operation.verify()
    print(module)
