"""Rates of campaigns on packages that the peers have no actions for."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from dangle.__main__ import COMMAND
from planted.faults import ROOT, Error

from .builds import PEERS

GEMMI = "gemmi==0.7.5"


def _summary(command: object, seed: int, seconds: float, out: Path, *flags: str) -> dict[str, int]:
    fixed = ("--no-seeds", "--jobs=1", f"--time={seconds}", f"--seed={seed}", f"--out={out}")
    done = subprocess.run([str(command), "fuzz", *fixed, *flags], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise Error(f"dangle fuzz failed:\n{done.stderr[-3000:]}")
    return dict(json.loads((out / "summary.json").read_text()))


def safe_mlir(seed: int, seconds: float, out: Path) -> dict[str, float]:
    subprocess.run([ROOT / "ci" / "build", "asan", "runnable"], check=True)
    figures = {}
    for name, command in (("the fence", COMMAND), ("ASan", ROOT / "build/asan/bin/dangle")):
        summary = _summary(command, seed, seconds, out / name)
        for what in ("programs", "steps"):
            row = f"{what} for each CPU-second: safe_mlir under {name}"
            figures[row] = summary[what] / summary["cpu_seconds"]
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
