"""Runs dangle for a given CPU time, start-up and triage included."""

from __future__ import annotations

import json
import math
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dangle.__main__ import COMMAND
from planted.faults import Error
from planted.usage import tree_usage

from .builds import FOLDER, Build

_POLL_SECONDS = 0.25
_WALL_PER_CPU = 1.5  # The limit also sets how long dangle explores, so it cannot be generous.
_MOST_MEMORY = 6 << 30


@dataclass(frozen=True)
class Campaign:
    signatures: set[str]
    triage_seconds: list[float]  # In the order found.
    steps: int
    programs: int
    seconds: float  # Of CPU, while fuzzing.
    total_seconds: float  # With start-up and triage.
    seconds_to: list[float]  # The total at which each finding was there, in order.


def only(actions: Sequence[str]) -> list[str]:
    files = [f"--actions={FOLDER / 'actions.toml'}", "--no-discovery"]
    return files + [f"--only={action}" for action in actions]


def fuzz(
    build: Build, seed: int, seconds: float, out: Path, *flags: str, enough: float = math.inf
) -> Campaign:
    """It ends early once there are `enough` findings."""
    out.mkdir(parents=True)
    seconds_to: list[float] = []
    fixed = ["--no-seeds", "--jobs=1", "--contract=strict"]
    if not any(flag.startswith("--time=") for flag in flags):
        fixed.append(f"--time={seconds * _WALL_PER_CPU}")
    command = [str(COMMAND), "fuzz", *build.flags, *fixed, f"--seed={seed}", f"--out={out}", *flags]
    with (out / "log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as run:
        try:
            while run.poll() is None and (used := tree_usage(run.pid)).seconds < seconds:
                if used.memory > _MOST_MEMORY:
                    raise Error(f"dangle ran out of memory; see {out}")
                found = len(list(out.glob("findings/[!.]*/finding.json")))
                seconds_to += [used.seconds] * (found - len(seconds_to))
                if found >= enough:
                    break
                time.sleep(_POLL_SECONDS)
            in_time = list(out.glob("findings/[!.]*/finding.json"))
        finally:
            run.send_signal(signal.SIGINT)
    if run.returncode not in (0, 1):
        raise Error(f"dangle fuzz failed:\n{(out / 'log').read_text(errors='replace')[-3000:]}")
    findings = sorted((json.loads(p.read_text()) for p in in_time), key=lambda f: f["found_at"])
    summary = json.loads((out / "summary.json").read_text())
    return Campaign(
        {finding["cause"] for finding in findings},
        [finding["triage_seconds"] for finding in findings],
        summary["steps"],
        summary["programs"],
        summary["cpu_seconds"],
        summary["total_cpu_seconds"],
        seconds_to,
    )


def bare_seconds(build: Build, record: Path, contexts: str = "new") -> float:
    """The mean CPU time of the recorded programs in a plain interpreter; or "reused" contexts."""
    site = Path(COMMAND).parents[2]
    command = list(
        map(str, (build.python, "-B", FOLDER / "bare.py", site, build.package, record, contexts))
    )
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
