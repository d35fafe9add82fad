"""A schedule that tiles and unrolls, applied in both ways."""

from mlir.dialects import transform
from mlir.dialects.transform import interpreter, loop, structured
from mlir.passmanager import PassManager
from mlir.ir import *

PAYLOAD = """func.func @f(%a: memref<16xf32>) {
  linalg.add ins(%a, %a : memref<16xf32>, memref<16xf32>) outs(%a : memref<16xf32>)
  return }"""

with Context(), Location.unknown():
    module = Module.create()
    with InsertionPoint(module.body):
        module.operation.attributes["transform.with_named_sequence"] = UnitAttr.get()
        any_op = transform.AnyOpType.get()
        sequence = transform.NamedSequenceOp("__transform_main", [any_op], [])
        with InsertionPoint(sequence.body):
            matched = structured.MatchOp.match_op_names(sequence.bodyTarget, ["linalg.add"])
            tiled = structured.TileUsingForOp(matched.result, sizes=[4])
            structured.GeneralizeOp(tiled.tiled_linalg_op)
            as_loop = transform.CastOp(transform.OperationType.get("scf.for"), tiled.loops[0])
            loop.LoopUnrollOp(as_loop, factor=2)
            transform.YieldOp()
    print(module)
    cleanup = PassManager.parse("builtin.module(canonicalize, cse)")
    payload = Module.parse(PAYLOAD)
    interpreter.apply_named_sequence(payload, sequence, module)
    cleanup.run(payload.operation)
    print(payload)

    both = Module.parse(PAYLOAD + str(module))
    PassManager.parse("builtin.module(transform-interpreter)").run(both.operation)
    cleanup.run(both.operation)
    print(both.body.operations[0])
