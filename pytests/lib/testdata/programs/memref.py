"""Buffers, views and a global."""

import mlir.extras.types as T
import numpy as np
from mlir.dialects import arith, func, memref
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        values = DenseElementsAttr.get(np.arange(4, dtype=np.int32))
        memref.GlobalOp(
            "table",
            T.memref(4, T.i32()),
            sym_visibility="private",
            initial_value=values,
            constant=True,
        )

        @func.func(T.index())
        def fill(n):
            dynamic = ShapedType.get_dynamic_size()
            buffer = memref.AllocOp(T.memref(dynamic, 8, T.i32()), [n], [], alignment=64)
            square = memref.alloca(T.memref(8, 8, T.i32()), [], [])
            element = memref.load(memref.get_global(T.memref(4, T.i32()), "table"), [n])
            memref.StoreOp(element, buffer, [n, n])
            view = memref.subview(square, [2, 1], [3, 2], [1, 2])
            print(view.type, view.type.get_strides_and_offset(), view.type.affine_map)
            print(
                buffer.alignment.value,
                len(buffer.dynamicSizes),
                StridedLayoutAttr(view.type.layout).strides,
            )
            size = memref.dim(buffer, arith.constant(T.index(), 0))
            memref.dealloc(buffer)
            return size

    module.operation.verify()
    print(module)
