"""A script of 200 lines with one lifetime bug, for testing and timing `dangle minimize`."""

OPERATIONS = 20
HEAD = '''\
import collections
import gc
from mlir import ir

TEXT = """
{ir_text}
"""

def make_context():
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return context

def names_in(module):
    return [op.operation.name for op in module.body.operations]

ctx = make_context()
counts = collections.Counter()
module = ir.Module.parse(TEXT, ctx)
'''
FILLER = """\
side{n} = ir.Module.parse('"demo.side{n}"() : () -> ()', ctx)
for name in names_in(side{n}) + names_in(module):
    counts[name] += {n}
if counts:
    print(len(str(module)), len(counts))
with ctx, ir.Location.unknown():
    module.operation.attributes["demo.n{n}"] = ir.StringAttr.get("{n}")
"""
BUG = {
    3: "victim = module.body.operations[13]\n",
    8: "if counts:\n    held = victim.results[0]\n",
    13: "with ctx:\n    victim.operation.erase()\n    gc.collect()\n",
    19: "for _ in range(2):\n    counts[str(held.type)] += 1\n",
}


def long_script():
    ir_text = "\n".join(f'%{n} = "demo.op{n}"() : () -> i32' for n in range(OPERATIONS))
    parts = [FILLER.format(n=n) + BUG.get(n, "") for n in range(22)]
    return HEAD.format(ir_text=ir_text) + "".join(parts)
