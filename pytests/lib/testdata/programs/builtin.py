"""Nested modules and a cast."""

import mlir.extras.types as T
from mlir.dialects import arith, builtin
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        inner = builtin.ModuleOp()
        inner.sym_name = StringAttr.get("inner")
        with InsertionPoint(inner.body):
            one = arith.constant(T.i32(), 1)
            builtin.UnrealizedConversionCastOp([T.f32(), T.tuple(T.i8(), T.none())], [one])

        @builtin.module
        def empty():
            arith.constant(T.bf16(), 0.5)

        print(type(module.body.operations[0]).__name__, inner.sym_name.value)
    module.operation.verify()
    print(module)
