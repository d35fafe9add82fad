"""A loop made of branches."""

import mlir.extras.types as T
from mlir.dialects import arith, cf, func
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        function = func.FuncOp("count", ([T.i32()], [T.i32()]))
        entry = function.add_entry_block()
        loop = entry.create_after(T.i32())
        done = loop.create_after()
        with InsertionPoint(entry):
            one = arith.constant(T.i32(), 1)
            cf.BranchOp([one], loop)
        with InsertionPoint(loop):
            step = arith.addi(loop.arguments[0], one)
            more = arith.cmpi(arith.CmpIPredicate.slt, step, entry.arguments[0])
            cf.AssertOp(more, "overflow")
            branch = cf.CondBranchOp(more, [step], [], loop, done)
        with InsertionPoint(done):
            func.ReturnOp([step])
        print(
            len(branch.trueDestOperands),
            len(branch.falseDestOperands),
            branch.successors[1] == done,
        )
    module.operation.verify()
    print(module)
