"""Times safe_mlir beside another binding, with every handle held.

Usage: ci/bench/ir.py OTHER_PYTHON [OTHER_PACKAGE]

Each figure is the least CPU time of several runs, each in a new process.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SIZES = (10_000, 100_000)
SITE = Path(__file__).parents[2] / "build" / "release" / "python"
Seconds = dict[str, float]


def measure(package: str, size: int) -> Seconds:
    ir = importlib.import_module(package + ".ir")
    seconds: Seconds = {}

    @contextmanager
    def timed(task: str) -> Iterator[None]:
        start = time.process_time()
        yield
        seconds[task] = time.process_time() - start

    text = "\n".join(f'%{i} = "t.op"() : () -> i32' for i in range(size))
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        results = [ir.IntegerType.get_signless(32)]
        advance = ir.WalkResult.ADVANCE
        walked: list[Any] = []

        def hold(op: Any) -> Any:
            walked.append(op)
            return advance

        with timed("parse"):
            parsed = ir.Module.parse(text)
        with timed("walk"):
            parsed.operation.walk(hold)
        module = ir.Module.create()
        with timed("create"), ir.InsertionPoint(module.body):
            created = [ir.Operation.create("t.op", results) for _ in range(size)]
        with timed("erase"):
            for op in created:
                op.erase()
    return seconds


def run(python: str, package: str, size: int) -> Seconds:
    environment = {**os.environ, "PYTHONPATH": str(SITE) if package == "safe_mlir" else ""}
    command = [python, __file__, "--measure", str(size), python, package]
    seconds: Seconds = json.loads(subprocess.check_output(command, env=environment))
    return seconds


def compare(python: str, package: str, runs: int) -> None:
    builds = ((sys.executable, "safe_mlir"), (python, package))
    best: dict[tuple[str, int], Seconds] = {}
    for _ in range(runs):
        for size in SIZES:
            for interpreter, name in builds:
                seconds = run(interpreter, name, size)
                least = best.get((name, size), seconds)
                best[name, size] = {task: min(seconds[task], least[task]) for task in seconds}
    print(f"| task | operations | safe_mlir, ms | {package}, ms | ratio | growth |")
    print("|---|---|---|---|---|---|")
    for task, small in best["safe_mlir", SIZES[0]].items():
        for size in SIZES:
            ours, theirs = best["safe_mlir", size][task], best[package, size][task]
            growth = f"{ours / small:.1f}" if size != SIZES[0] else ""
            print(
                f"| {task} | {size:,} | {ours * 1000:.1f} | {theirs * 1000:.1f} "
                f"| {ours / theirs:.2f} | {growth} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that has the other binding")
    parser.add_argument("package", nargs="?", default="mlir")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.package, options.measure)), flush=True)
        os._exit(0)  # Tearing down is not measured.
    compare(options.python, options.package, options.runs)


if __name__ == "__main__":
    main()
