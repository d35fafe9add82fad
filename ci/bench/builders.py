"""Times generated builders, verifying and printing, beside another binding.

Usage: ci/bench/builders.py OTHER_PYTHON [OTHER_PACKAGE]

Each figure is the least CPU time of several runs, each in a new process. For safe_mlir it includes
the time of the helper process, and of starting it unless the task says that it is running.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

SITE = Path(__file__).parents[2] / "build" / "release" / "python"


class Binding:
    """Each public method is a task."""

    def __init__(self, package: str) -> None:
        self.ir, self.passes = (
            importlib.import_module(f"{package}.{name}") for name in ("ir", "passmanager")
        )
        self.arith, self.func, self.linalg = (
            importlib.import_module(f"{package}.dialects.{name}")
            for name in ("arith", "func", "linalg")
        )
        self.native = importlib.import_module(f"{package}._mlir_libs._mlir").ir

    def cpu_seconds(self) -> float:
        usage = getattr(self.native, "_helper_usage", None)
        return time.process_time() + (usage()[2] if usage else 0)

    def _chain(self, type_: Any, count: int, step: Callable[[Any, Any, int], Any]) -> Any:
        module = self.ir.Module.create()
        with self.ir.InsertionPoint(module.body):

            @self.func.FuncOp.from_py_func(type_)
            def chain(first: Any) -> Any:
                last = first
                for number in range(count):
                    last = step(first, last, number)
                return last

        return module

    def arithmetic(self, count: int = 100_000) -> Any:
        arith, i32 = self.arith, self.ir.IntegerType.get_signless(32)

        def step(first: Any, last: Any, number: int) -> Any:
            total = arith.AddIOp(last, arith.ConstantOp(i32, number).result).result
            less = arith.cmpi(arith.CmpIPredicate.slt, total, first)
            return arith.select(less, total, first)

        return self._chain(i32, count // 4, step)

    def _verify_and_print(self, step: Callable[[Any, Any, int], Any]) -> None:
        module = self._chain(self.ir.RankedTensorType.get([4], self.ir.F32Type.get()), 1000, step)
        assert module.operation.verify() and str(module).count("linalg.add") == 1000

    def linalg_functions(self) -> None:
        self._verify_and_print(lambda first, last, _: self.linalg.add(last, last, outs=[first]))

    def linalg_classes(self) -> None:
        def step(first: Any, last: Any, _: int) -> Any:
            op = self.linalg.AddOp([first.type], [last, last], [first])
            self.linalg.fill_builtin_region(op.operation)
            return op.result

        self._verify_and_print(step)

    def canonicalize(self) -> None:
        pipeline = self.passes.PassManager.parse("builtin.module(canonicalize)")
        pipeline.run(self.prepared.operation)

    def prepare(self, task: str, warm: bool) -> None:
        if task == "canonicalize":
            self.prepared = self.arithmetic(10_000)
        if warm:
            str(self.ir.Module.parse("func.func private @f(tensor<1xf32>)"))


# The title, the method, gigabytes of heap, and whether the helper is running.
TASKS = (
    ("build 100,000 `arith` operations", "arithmetic", 0, False),
    ("build 1,000 by `linalg.add`, verify, print", "linalg_functions", 0, False),
    ("the same, with a heap of 2 GB", "linalg_functions", 2, False),
    ("build 1,000 by `linalg.AddOp`, verify, print", "linalg_classes", 0, False),
    ("the same, with a heap of 2 GB", "linalg_classes", 2, False),
    ("the same, with the helper running", "linalg_classes", 2, True),
    ("canonicalize 10,000 `arith` operations", "canonicalize", 0, True),
)


def measure(package: str, index: int) -> float:
    _, task, gigabytes, warm = TASKS[index]
    heap = [bytes([i % 256]) * 100_000 for i in range(gigabytes * 10_000)]
    binding = Binding(package)
    with binding.ir.Context() as context, binding.ir.Location.unknown():
        context.enable_multithreading(False)
        binding.prepare(task, warm)
        start = binding.cpu_seconds()
        kept = getattr(binding, task)()
        seconds = binding.cpu_seconds() - start
    del heap, kept
    return seconds


def run(python: str, package: str, index: int) -> float:
    environment = {**os.environ, "PYTHONPATH": str(SITE) if package == "safe_mlir" else ""}
    command = [python, __file__, "--measure", str(index), python, package]
    return float(json.loads(subprocess.check_output(command, env=environment)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that has the other binding")
    parser.add_argument("package", nargs="?", default="mlir")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure is not None:
        print(measure(options.package, options.measure))
        return
    builds = ((sys.executable, "safe_mlir"), (options.python, options.package))
    print(f"| task | safe_mlir, ms | {options.package}, ms | ratio |\n|---|---|---|---|")
    for index, (title, *_) in enumerate(TASKS):
        rounds = [[run(*build, index) for build in builds] for _ in range(options.runs)]
        ours, theirs = map(min, zip(*rounds))
        print(f"| {title} | {ours * 1000:.0f} | {theirs * 1000:.0f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
