"""What `stress` and valgrind add to the CPU time of a real program."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence

from dangle.__main__ import COMMAND
from planted.faults import ROOT, Error

from .builds import Build

CHECKERS = {
    "stress --gc off": [str(COMMAND), "stress", "--gc=off", "--"],
    "stress": [str(COMMAND), "stress", "--"],
    "valgrind": ["env", "PYTHONMALLOC=malloc", "valgrind", "--quiet", "--log-file=/dev/null"],
}


def _seconds(command: Sequence[str]) -> float:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise Error(f"this command must pass, and failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime


def slowdowns(name: str, command: Sequence[str], with_valgrind: bool) -> dict[str, float]:
    plain = _seconds(command)
    return {
        f"time over a plain run: {name}, {checker}": _seconds([*prefix, *command]) / plain
        for checker, prefix in CHECKERS.items()
        if with_valgrind or checker != "valgrind"
    }


def jax_lowering() -> list[str]:
    jax = Build("jaxlib-0.10.2", "jaxlib.mlir")
    subprocess.run([ROOT / "ci" / "stock-builds", jax.name], check=True)
    return [str(jax.python), str(ROOT / "ci/bench/stress_workloads/jax_lowering.py"), "30"]
