"""A pattern that turns additions into multiplications, applied."""

import mlir.extras.types as T
from mlir.dialects import pdl
from mlir.rewrite import PDLModule, apply_patterns_and_fold_greedily
from mlir.ir import *

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):

        @pdl.pattern(benefit=1, sym_name="add_to_mul")
        def pattern():
            index = pdl.TypeOp(T.index())
            left, right = pdl.OperandOp(index), pdl.OperandOp(index)
            add = pdl.OperationOp(name="arith.addi", args=[left, right], types=[index])

            @pdl.rewrite(add)
            def rewrite():
                product = pdl.OperationOp(name="arith.muli", args=[left, right], types=[index])
                pdl.ReplaceOp(add, with_op=product)

    print(module)
    payload = Module.parse(
        """func.func @f(%a: index, %b: index) -> index {
          %0 = arith.addi %a, %b : index
          %1 = arith.addi %0, %b : index
          return %1 : index }"""
    )
    apply_patterns_and_fold_greedily(payload, PDLModule(module).freeze())
    print(payload)
