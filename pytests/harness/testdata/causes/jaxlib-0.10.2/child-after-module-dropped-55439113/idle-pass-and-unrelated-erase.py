"""The pass changes nothing, and the erased op is another one: the failure needs neither."""
from jaxlib.mlir import ir, passmanager

ctx = ir.Context()
ctx.allow_unregistered_dialects = True
module = ir.Module.parse('"t.a"() : () -> ()  "t.b"() : () -> ()', ctx)
op = module.body.operations[0]
module.body.operations[1].erase()
passmanager.PassManager.parse("builtin.module()", ctx).run(module.operation)
del module
print(op)
