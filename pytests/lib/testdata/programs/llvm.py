"""A function on pointers and structs."""

import mlir.extras.types as T
from mlir.dialects import llvm
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        pointer = llvm.PointerType.get()
        pair = llvm.StructType.get_literal([T.i32(), T.f64()])
        named = llvm.StructType.new_identified("node", [pointer, T.i8()], packed=True)
        print(
            pair.body,
            pair.name,
            named,
            named.name,
            named.packed,
            llvm.StructType.get_opaque("o").opaque,
        )
        print(llvm.PointerType.get(3).address_space, llvm.StructType.isinstance(pointer))
        function = llvm.LLVMFuncOp("first", TypeAttr.get(Type.parse("!llvm.func<i1 (ptr)>")))
        with InsertionPoint(function.body.blocks.append(pointer)) as point:
            loaded = llvm.load(pair, point.block.arguments[0])
            field = llvm.extractvalue(T.i32(), loaded, [0])
            total = llvm.SDivOp(field, llvm.mlir_constant(IntegerAttr.get(T.i32(), 3)))
            llvm.ReturnOp(arg=llvm.icmp(llvm.ICmpPredicate.sgt, total.result, field))
    module.operation.verify()
    print(module)
