"""Transfers and reductions."""

import mlir.extras.types as T
from mlir.dialects import arith, func, vector
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.memref(16, T.f32()), T.index())
        def norm(buffer, at):
            zero = arith.constant(T.f32(), 0.0)
            read = vector.TransferReadOp(
                T.vector(8, T.f32()),
                buffer,
                [at],
                AffineMap.get_identity(1),
                zero,
                in_bounds=[True],
            )
            scale = vector.broadcast(T.vector(8, T.f32()), zero)
            product = vector.fma(read.result, read.result, scale)
            vector.store(product, buffer, [at])
            print(
                read.mask,
                len(read.indices),
                VectorType.get([2, 4], T.i8(), scalable=[False, True]).scalable_dims,
            )
            return vector.reduction(T.f32(), vector.CombiningKind.ADD, product)

    module.operation.verify()
    print(module)
