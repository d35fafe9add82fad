"""Rates of campaigns on packages that the peers have no actions for."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

from dangle.__main__ import COMMAND
from planted.faults import ROOT, Error

from .builds import PEERS

GEMMI = "gemmi==0.7.5"


def _summary(command: object, seed: int, seconds: float, out: Path, *flags: str) -> dict[str, int]:
    fixed = ("--no-seeds", "--jobs=1", f"--time={seconds}", f"--seed={seed}", f"--out={out}")
    # Each command finds its own build, and must not import this one's.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [str(command), "fuzz", *fixed, *flags], env=environment, capture_output=True, text=True
    )
    if done.returncode not in (0, 1):
        raise Error(f"dangle fuzz failed:\n{done.stderr[-3000:]}")
    return dict(json.loads((out / "summary.json").read_text()))


def _rates(checkout: Path, preset: str, seed: int, seconds: float, out: Path) -> dict[str, float]:
    subprocess.run([checkout / "ci" / "build", preset, "runnable"], check=True)
    summary = _summary(checkout / "build" / preset / "bin" / "dangle", seed, seconds, out)
    return {what: summary[what] / summary["cpu_seconds"] for what in ("programs", "steps")}


def safe_mlir(seed: int, seconds: float, out: Path, other: Path | None) -> dict[str, float]:
    """With another checkout, also its rates, and ours over those."""
    if other and not (other / "build" / "venv").exists():
        subprocess.run([other / "ci" / "setup"], check=True)
    figures = {}
    for name, preset in (("the fence", "release"), ("ASan", "asan")):
        ours = _rates(ROOT, preset, seed, seconds, out / preset)
        theirs = _rates(other, preset, seed, seconds, out / f"other-{preset}") if other else {}
        for what, rate in ours.items():
            row = f"{what} for each CPU-second: safe_mlir under {name}"
            figures[row] = rate
            if theirs:
                figures[f"{row}, the other checkout"] = theirs[what]
                figures[f"{row}, over the other checkout"] = rate / theirs[what]
    return figures


def gemmi(seed: int, seconds: float, out: Path) -> dict[str, float]:
    python = PEERS.with_name("gemmi") / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", GEMMI, "numpy"], check=True)
    summary = _summary(COMMAND, seed, seconds, out, f"--python={python}", "--package=gemmi")
    return {
        f"{what} for each CPU-second: gemmi": summary[key] / summary["cpu_seconds"]
        for what, key in (("probes", "probes_done"), ("programs", "programs"))
    }
