"""Runs an engine on a planted fault, from nothing, until its first right finding or the limit."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .faults import BINDING, FOLDER, JIT, Error, Fault, Finding
from .scratch import Scratch
from .usage import tree_usage

_POLL_SECONDS = 0.2
_MOST_MEMORY = 6 << 30  # Of all of an engine's processes.
_MOST_APART = 120  # CPU-seconds of start-up and triage, which the limit does not count.
_WALL_PER_CPU = 20  # Ends an engine that waits without using the CPU.

# The JIT's fuzzer and property test have no triage, so their symptom gives the kind.
_SYMPTOM = re.compile(
    r"(?:ASSERTION FAILED|ERROR: AddressSanitizer|Falsified): (.*?)(?: on 0x|$)", re.M
)
_KINDS = {
    "double-free": "double-free",
    "fewer frees": "leak",
    "counts.live": "leak",
    "result differs": "wrong-result",
    "== expected": "wrong-result",
}


@dataclass(frozen=True)
class Trial:
    scratch: Scratch
    fault: Fault
    seed: int
    limit: float
    out: Path

    @property
    def log(self) -> Path:
        return self.out / "log"

    def failed(self, what: str) -> Error:
        return Error(
            f"{what} on {self.fault.name}:\n{self.log.read_text(errors='replace')[-3000:]}"
        )


@dataclass(frozen=True)
class Search:
    seconds: float  # Of CPU, while searching.
    findings: list[Finding]


@contextlib.contextmanager
def _started(trial: Trial, command: Sequence[object]) -> Iterator[subprocess.Popen[bytes]]:
    environment = {**os.environ, "PYTHONPATH": str(trial.scratch.build / "python")}
    with trial.log.open("wb") as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=trial.out, env=environment, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        process.wait()


def _watch(
    trial: Trial, command: Sequence[object], is_done: Callable[[float], bool]
) -> tuple[int, float]:
    """Gives the exit status, and the CPU time of all processes at the last look."""
    most = trial.limit + _MOST_APART
    deadline = time.monotonic() + most * _WALL_PER_CPU
    seconds = 0.0
    with _started(trial, command) as process:
        while process.poll() is None and not is_done(seconds) and seconds < most:
            usage = tree_usage(process.pid)
            seconds = max(seconds, usage.seconds)
            if usage.memory > _MOST_MEMORY or time.monotonic() > deadline:
                raise trial.failed("the engine ran out of memory or stalled")
            time.sleep(_POLL_SECONDS)
    return process.returncode, seconds


def _saved(trial: Trial) -> list[Finding]:
    paths = sorted(trial.out.glob("findings/*/finding.json"))
    stored = (json.loads(path.read_text()) for path in paths)
    return [Finding(each["kind"], each["cause"]) for each in stored]


def _fuzzing_seconds(trial: Trial) -> float:
    summary = trial.out / "summary.json"
    return float(json.loads(summary.read_text())["cpu_seconds"]) if summary.exists() else 0.0


def _fuzz_binding(trial: Trial) -> Search:
    def is_done(_: float) -> bool:
        found = any(map(trial.fault.is_named_by, _saved(trial)))
        return found or _fuzzing_seconds(trial) >= trial.limit

    # --time also sets how long the API is explored first, so it is the limit and not 0. It goes by
    # the clock, so on a busy machine the run is resumed until it has had its CPU time.
    command = [trial.scratch.build / "bin" / "dangle", "fuzz", "--no-seeds", "--jobs=1"]
    command += [f"--time={trial.limit}", f"--seed={trial.seed}", f"--out={trial.out}"]
    while not is_done(before := _fuzzing_seconds(trial)):
        status, _ = _watch(trial, command, is_done)
        if status not in (0, 1):
            raise trial.failed(f"dangle fuzz ended with status {status}")
        if not is_done(before) and _fuzzing_seconds(trial) == before:
            raise trial.failed("dangle fuzz made no progress")
    return Search(_fuzzing_seconds(trial), _saved(trial))


def _until_symptom(trial: Trial, command: Sequence[object]) -> Search:
    status, seconds = _watch(trial, command, lambda seconds: seconds >= trial.limit)
    symptom = _SYMPTOM.search(trial.log.read_text(errors="replace"))
    if symptom:
        kind = next((kind for words, kind in _KINDS.items() if words in symptom[1]), "crash")
        return Search(seconds, [Finding(kind, symptom[1])])
    if seconds < trial.limit:
        raise trial.failed(f"the engine ended early, with status {status}")
    return Search(seconds, [])


def _fuzz_jit(trial: Trial) -> Search:
    fuzzer = trial.scratch.build / "fuzzers" / JIT
    lines = fuzzer.with_suffix(".options").read_text().splitlines()
    options = ["-" + line.replace(" ", "") for line in lines if "=" in line]
    options += [f"-dict={fuzzer}.dict", f"-seed={trial.seed}", "-rss_limit_mb=2560"]
    return _until_symptom(trial, [fuzzer, *options])


def _draw_binding(trial: Trial) -> Search:
    result = trial.out / "search.json"
    script = "import sys; sys.path.append(sys.argv[1]); from planted.drawing import main; main()"
    arguments = [FOLDER.parent, trial.fault.patch, trial.seed, trial.limit, result]
    status, _ = _watch(trial, [sys.executable, "-B", "-c", script, *arguments], lambda _: False)
    if not result.exists():
        raise trial.failed(f"the state machine ended with status {status}")
    return Search(json.loads(result.read_text())["cpu_seconds"], _saved(trial))


def _draw_jit(trial: Trial) -> Search:
    tree = trial.scratch.tree
    script = FOLDER / "drawing_jit.py"
    return _until_symptom(
        trial, [tree / "ci" / "asan-python", script, tree / "pytests", trial.seed]
    )


ENGINES: dict[str, dict[str, Callable[[Trial], Search]]] = {
    "libfuzzer": {BINDING: _fuzz_binding, JIT: _fuzz_jit},
    "hypothesis": {BINDING: _draw_binding, JIT: _draw_jit},
}
