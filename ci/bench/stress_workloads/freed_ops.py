"""Parses and frees many ops, and prints memory and mappings at each fifth of the way."""

import sys
from pathlib import Path

from jaxlib.mlir import ir

OPS = 1000
context = ir.Context()
context.allow_unregistered_dialects = True
source = '"t.op"() : () -> ()\n' * OPS
for fifth in range(1, 6):
    for _ in range(int(sys.argv[1]) // OPS // 5):
        ir.Module.parse(source, context)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    megabytes = sum(int(status[name].split()[0]) for name in ("VmRSS", "VmPTE")) >> 10
    mappings = len(Path("/proc/self/maps").read_text().splitlines())
    print(f"{fifth * int(sys.argv[1]) // 5} ops: {megabytes} MB, {mappings} mappings")
