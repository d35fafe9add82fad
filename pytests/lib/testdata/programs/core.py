"""Printing, bytecode, inference, and the rarer types and attributes."""

import mlir.extras.types as T
import io
from mlir.dialects import arith, func
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.i32())
        def square(x):
            product = Operation.create("arith.muli", operands=[x, x], infer_type=True)
            total = arith.AddIOp.build_generic(operands=[product.result, x])
            print(type(product).__name__, type(total).__name__, total.result.type)
            print(InferTypeOpInterface(arith.AddIOp).inferReturnTypes(operands=[x, x])[0])
            return total

        state = AsmState(module.operation)
        print([op.result.get_name(state) for op in list(square.func_op.entry_block)[:2]])
        print(
            Context.current.dialects.arith.descriptor,
            Context.current.dialects["func"].descriptor.namespace,
        )
        print(Float8E5M2Type.get(), FloatTF32Type.get(), OpaqueType.get("my", "thing").data)
        print(F32Type.static_typeid == T.f32().typeid, StringAttr.get_typed(T.i8(), "s"))
        print(
            DenseI8ArrayAttr.get([1, -2]) + [3],
            list(DenseI16ArrayAttr.get([4])),
            ArrayAttr.get([]) + [UnitAttr.get()],
        )
        print(StridedLayoutAttr.get_fully_dynamic(2), OpaqueAttr.get("my", b"data", T.none()).data)
    stream = io.BytesIO()
    module.operation.write_bytecode(stream)
    print(Module.parse(stream.getvalue()))
    square.func_op.print(use_local_scope=True)
