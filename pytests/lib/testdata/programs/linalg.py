"""Named and generic operations."""

import mlir.extras.types as T
from mlir.dialects import arith, func, linalg, tensor
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.tensor(4, 8, T.f32()), T.tensor(8, T.f32()))
        def layer(a, x):
            start = linalg.fill(
                arith.constant(T.f32(), 0.0), outs=[tensor.EmptyOp([4], T.f32()).result]
            )
            product = linalg.matvec(a, x, outs=[start])
            total = linalg.add(product, linalg.exp(product, outs=[start]), outs=[start])
            identity = AffineMapAttr.get(AffineMap.get_identity(1))
            parallel = ArrayAttr.get([Attribute.parse("#linalg.iterator_type<parallel>")])
            generic = linalg.GenericOp(
                [start.type], [total], [start], ArrayAttr.get([identity] * 2), parallel
            )
            with InsertionPoint(generic.regions[0].blocks.append(T.f32(), T.f32())) as point:
                linalg.YieldOp([arith.negf(point.block.arguments[0])])
            flipped = linalg.transpose(
                a, outs=[tensor.EmptyOp([8, 4], T.f32())], permutation=[1, 0]
            )
            return generic.result, flipped.results[0]

        @func.func(T.memref(4, T.i8()), MemRefType.get([], T.i32()))
        def on_buffers(x, out):
            op = linalg.DotOp([], [x, x], [out])
            linalg.fill_builtin_region(op.operation)
            print([inner.name for inner in op.regions[0].blocks[0]])

    module.operation.verify()
    print(module)
