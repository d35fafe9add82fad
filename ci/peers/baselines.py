"""Runs Atheris and Hypothesis as a maintainer would: again and again, after each crash."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from planted.faults import Error

from .baseline.steps import START
from .builds import FOLDER, PEERS, Build

_RUN_SECONDS = 8  # Of CPU, for each process. Hypothesis cannot interrupt a native hang.
_WALL_SECONDS = 20  # libFuzzer's crash handler can deadlock, and then uses no CPU.
_MOST_MEMORY = 16 << 30  # Of address space.


def _environment(build: Build, **more: str) -> dict[str, str]:
    caches = {"PYTHONPYCACHEPREFIX": str(PEERS / "cache"), "OPENBLAS_NUM_THREADS": "1"}
    path = f"{PEERS}:{FOLDER.parent}"
    return {**os.environ, "PYTHONPATH": path, "MLIR_PKG": build.package, **caches, **more}


def _command(tool: str, seed: int) -> Sequence[str]:
    script = f"-mpeers.baseline.with_{tool}"
    if tool == "hypothesis":
        return [script, str(seed)]
    return [script, f"-seed={seed}", "-len_control=0", "-max_len=160", "-timeout=2", "corpus"]


def _restarts(
    tool: str, build: Build, seed: int, seconds: float, out: Path, **settings: str
) -> Iterator[tuple[Path, bool]]:
    """Gives each process's log, and whether it ended by itself, until the CPU time is spent."""
    (out / "corpus").mkdir(parents=True)
    start = 1000 * seed
    while seconds > 0:
        start += 1
        log = out / f"{start}.log"
        limits = [f"--cpu={min(_RUN_SECONDS, int(seconds) + 1)}", f"--as={_MOST_MEMORY}"]
        with log.open("wb") as file:
            process = subprocess.Popen(
                ["prlimit", *limits, build.python, *_command(tool, start)],
                cwd=out,
                env=_environment(build, **settings),
                stdout=file,
                stderr=file,
            )
        watchdog = threading.Timer(_WALL_SECONDS, os.kill, [process.pid, signal.SIGKILL])
        watchdog.start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        watchdog.cancel()
        seconds -= usage.ru_utime + usage.ru_stime
        yield log, os.waitstatus_to_exitcode(process.returncode) != -signal.SIGKILL


def crashes(tool: str, build: Build, seed: int, seconds: float, out: Path) -> list[Path]:
    """The trace of each crash or hang: shrunk if it fails alone, which is not counted as time."""
    logs = {}
    for log, crashed in _restarts(tool, build, seed, seconds, out, TRACE="1"):
        before, start, last = log.read_text(errors="replace").rpartition(START)
        if crashed and not start:
            raise Error(f"{tool} did not start on {build.name}:\n{(before + last)[-3000:]}")
        if tool == "atheris" and "INITED" not in before:
            # An input that damages the heap but passes would end every later run as it loads.
            shutil.rmtree(out / "corpus")
            (out / "corpus").mkdir()
        log.write_text(start + last)
        logs[log] = crashed
    command = [str(build.python), "-mpeers.baseline.shrink", *map(str, logs)]
    subprocess.run(command, env=_environment(build, TRACE="1"), check=True)
    shrunk = {log: log.with_suffix(".shrunk") for log in logs}
    return [
        path if path.exists() else log for log, path in shrunk.items() if path.exists() or logs[log]
    ]


def steps_per_second(build: Build, seed: int, seconds: float, out: Path) -> float:
    """Of Atheris with no trace, on the actions that change no ownership. Start-up is left out."""
    spent = steps = 0.0
    for log, _ in _restarts("atheris", build, seed, seconds, out, SKIP="unsafe"):
        for cpu, count in re.findall(r"STATS (\S+) (\d+)\n", log.read_text(errors="replace"))[-1:]:
            spent, steps = spent + float(cpu), steps + int(count)
    if not spent:
        raise Error(f"Atheris ran too few programs on {build.name}; see {out}")
    return steps / spent
