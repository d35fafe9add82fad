"""Declarations, captured functions and calls."""

import mlir.extras.types as T
from mlir.dialects import arith, func
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        external = func.FuncOp("external", ([T.f32()], [T.f32(), T.i32()]), visibility="private")
        external.arg_attrs = [DictAttr.get({"my.tag": UnitAttr.get()})]

        @func.FuncOp.from_py_func(T.f32(), T.f32())
        def add(x, y):
            return arith.AddFOp(x, y)

        @func.func(T.f32(), name="twice")
        def double(x):
            first, second = func.CallOp(external, [x]).results
            return add(first, first), second

        @func.FuncOp.from_py_func(T.f32(), results=[T.f32()])
        def explicit(x, func_op):
            func_op.attributes["my.note"] = StringAttr.get("explicit")
            func.ReturnOp([func.CallOp([T.f32()], "add", [x, x]).result])

        @func.func()
        def nothing():
            pass

        manual = func.FuncOp("manual", FunctionType.get([T.index()], []))
        with InsertionPoint(manual.add_entry_block()):
            pointer = func.ConstantOp(nothing.func_op.type, "nothing")
            func.CallIndirectOp([], pointer, [])
            func.return_([])
        for op in module.body:
            print(op.name.value, op.operation.name, op.is_external, op.type, len(op.type.inputs))
        print(manual.arguments[0].type, external.visibility)
    module.operation.verify()
    print(module)
