#!/usr/bin/env python3
"""Measures the fence and `record` against plain runs: ci/bench/stress.py [PART...]

Needs the release preset, and the stock builds jaxlib-0.10.2 and mlir-19.1.7.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, Optional

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = Path(__file__).resolve().parent / "stress_workloads"
NATIVE = ROOT / "build/release/python/dangle/native"
STOCK = Path(os.environ.get("DANGLE_STOCK", ROOT / "build/stock"))
JAX_PYTHON = STOCK / "jaxlib-0.10.2/bin/python"
ROUNDS = int(os.environ.get("ROUNDS", 5))


class Run(NamedTuple):
    output: str
    seconds: float  # User and system, of the process and its children.
    megabytes: float  # The peak of the largest of them.


def run(*command: object, extra: Optional[dict[str, str]] = None) -> Run:
    environment = {**os.environ, **(extra or {})}
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, env=environment
    ) as child:
        assert child.stdout
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed:\n{output}")
    return Run(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def stressed(gc: str) -> list[object]:
    return [NATIVE / "dangle", "stress", "--package", "jaxlib.mlir", "--gc", gc, "--"]


def record() -> None:
    for lowerings in (5, 50):
        command = [JAX_PYTHON, WORKLOADS / "jax_lowering.py", lowerings]
        plain = run(*command)
        with tempfile.TemporaryDirectory() as out:
            options = ["--package", "jaxlib.mlir", "--out", out]
            recorded = run(NATIVE / "dangle", "record", *options, "--", *command)
        if not recorded.output.startswith(plain.output):
            sys.exit("the output differs between runs")
        print(
            f"{lowerings} lowerings: {plain.seconds:.1f} s and {plain.megabytes:.0f} MB plain, "
            f"{recorded.seconds:.1f} s and {recorded.megabytes:.0f} MB recorded"
        )
        print(*recorded.output.splitlines()[1:3], sep="\n")


def freed() -> None:
    done = run(*stressed("off"), JAX_PYTHON, WORKLOADS / "freed_ops.py", 10_000_000)
    print(f"{done.output}{done.seconds:.0f} s in all")


def batched() -> None:
    fenced = {
        "LD_PRELOAD": str(NATIVE / "libdangle_fence.so"),
        "DANGLE_GUARD": "1",
        "PYTHONMALLOC": "malloc",
    }
    for build, package in [("mlir-19.1.7", "mlir"), ("jaxlib-0.10.2", "jaxlib.mlir")]:
        command = [STOCK / build / "bin/python", WORKLOADS / "short_programs.py", package, 1500]
        pairs = [
            (int(run(*command).output), int(run(*command, extra=fenced).output))
            for _ in range(ROUNDS)
        ]
        plain = statistics.median(first for first, _ in pairs)
        ratio = statistics.median(second / first for first, second in pairs)
        print(f"batched, {build}: {plain} microseconds a plain program, time x{ratio:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (record, freed, batched)}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"unknown part {', '.join(unknown)}; choose from {', '.join(parts)}")
    for name in sys.argv[1:] or parts:
        parts[name]()
