"""Other names, and no line that drops anything."""
from jaxlib.mlir import ir


def first_result(scope):
    erase = ir.Module.parse('%0 = "t.a"() : () -> i32', scope)
    return erase.body.operations[0].results[0]


run = ir.Context()
run.allow_unregistered_dialects = True
first_result(run).type
