"""Explicit allocation, and one-shot bufferization."""

import mlir.extras.types as T
from mlir.dialects import bufferization, func, tensor
from mlir.passmanager import PassManager
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.tensor(4, T.f32()), T.f32(), T.index())
        def update(source, x, at):
            copy = bufferization.AllocTensorOp(source.type, [], copy=source)
            changed = tensor.insert(x, copy, [at])
            return tensor.extract(
                bufferization.materialize_in_destination(source.type, changed, source), [at]
            )

        print(bufferization.LayoutMapOption.IdentityLayoutMap)
    print(module)
    options = "bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
    PassManager.parse(f"builtin.module(one-shot-bufferize{{{options}}})").run(module.operation)
    print(module)
