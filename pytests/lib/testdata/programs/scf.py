"""Loops and conditionals."""

import mlir.extras.types as T
from mlir.dialects import arith, func, scf
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @func.func(T.index(), T.f32(), T.bool())
        def nest(n, x, flag):
            zero, one = arith.ConstantOp.create_index(0), arith.ConstantOp.create_index(1)
            loop = scf.ForOp(zero, n, one, [x, x])
            with InsertionPoint(loop.body):
                choice = scf.IfOp(flag, [T.f32()], hasElse=True)
                with InsertionPoint(choice.then_block):
                    scf.YieldOp([arith.addf(*loop.inner_iter_args)])
                with InsertionPoint(choice.else_block):
                    scf.YieldOp([x])
                scf.YieldOp([choice.result, loop.inner_iter_args[0]])
            for i, total, result in scf.for_(2, n, 3, iter_args=[x]):
                for j in scf.for_(i):
                    scf.yield_([])
                scf.yield_([arith.mulf(total, total)])
            repeat = scf.WhileOp([T.f32()], [result])
            with InsertionPoint(repeat.before.blocks.append(T.f32())) as point:
                scf.ConditionOp(flag, point.block.arguments)
            with InsertionPoint(repeat.after.blocks.append(T.f32())) as point:
                scf.YieldOp(point.block.arguments)
            print(loop.results_.types, loop.induction_variable.type)
            return loop.results[1], repeat.result

    module.operation.verify()
    print(module)
