"""Runs short programs as a worker does, in batched mode if the fence is preloaded.

Prints the CPU microseconds that a program takes.
"""

import ctypes
import gc
import importlib
import random
import sys
import time
from typing import Any, Callable

ir = importlib.import_module(sys.argv[1] + ".ir")
SOURCE = """%0 = "t.def"() : () -> i32
"t.nest"(%0) ({ ^bb0(%a: i32): "t.use"(%a, %0) : (i32, i32) -> () }) : (i32) -> ()"""
BareContext = ir.Context.__base__


def new_context() -> Any:
    context = BareContext()
    context.allow_unregistered_dialects = True
    context.enable_multithreading(False)
    return context


ACTIONS: list[Callable[[Any], object]] = [
    lambda module: ir.Module.parse(SOURCE, module.context),
    lambda module: module.body.operations[0].result,
    lambda module: module.body.operations[1].regions[0].blocks[0],
    lambda module: module.body.operations[1].operands[0].type,
    lambda module: module.operation.clone(ip=False),
    lambda module: module.operation.verify(),
    lambda module: ir.Operation.create("t.op", loc=module.operation.location, regions=1),
    lambda module: module.operation.clone(ip=False).operation.erase(),
    str,
]

process = ctypes.PyDLL(None)
begin, step, end = (
    getattr(process, "dangle_fence_" + name, process.abs) for name in ("begin", "step", "end")
)
chooser = random.Random(1)
count = int(sys.argv[2])
gc.collect()
gc.freeze()
start = time.process_time()
for _ in range(count):
    begin(1)
    step(0)
    module = ir.Module.parse(SOURCE, new_context())
    held: list[object] = []
    for number in range(1, chooser.randint(10, 40)):
        step(number)
        if held and chooser.random() < 0.15:
            del held[chooser.randrange(len(held))]
        else:
            held.append(chooser.choice(ACTIONS)(module))
    step(40)
    del held, module
    end()
print(round((time.process_time() - start) / count * 1e6))
