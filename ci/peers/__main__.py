"""The command ci/benchmark: runs every tool on every build, and prints the figures."""

from __future__ import annotations

import argparse
import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dangle.client import SetupError
from planted.faults import ROOT, Error

from . import baselines, campaigns, causes, ours, suites
from .builds import BUILDS, Build, install
from .translate import SAFE_ACTIONS, UNSAFE_ACTIONS

Figures = dict[str, float]
_SPEED_SHARE = 1 / 6  # Of the time, for the runs that only measure speed.
_RATE_SHARE = 1 / 3  # And for those on other packages.
_ATHERIS_SECONDS = 8  # For the rate that a whole campaign is compared with.


def count(tool: str, signatures: set[str], out: Path) -> Figures:
    folded = causes.fold(signatures)
    lists = {"causes": sorted(folded), "signatures": sorted(signatures)}
    (out / "causes.json").write_text(json.dumps(lists, indent=1))
    return {f"causes: {tool}": len(folded), f"signatures: {tool}": len(signatures)}


def baseline(tool: str) -> Callable[[Build, int, float, Path], Figures]:
    def measure(build: Build, seed: int, seconds: float, out: Path) -> Figures:
        traces = baselines.crashes(tool.lower(), build, seed, seconds, out)
        signatures = causes.signatures_of(build, traces)
        return {**count(tool, signatures, out), f"crashes: {tool}": len(traces)}

    return measure


def speed(name: str, build: Build, campaign: ours.Campaign, out: Path) -> Figures:
    bare = ours.bare_seconds(build, out / "record")
    return {
        f"steps for each CPU-second: {name}": campaign.steps / campaign.seconds,
        f"steps in a program: {name}": campaign.steps / campaign.programs,
        f"time over a bare replay: {name}": campaign.seconds / campaign.programs / bare,
    }


def whole(build: Build, seed: int, seconds: float, out: Path) -> Figures:
    campaign = ours.fuzz(build, seed, seconds, out, f"--record={out / 'record'}")
    triage = campaign.triage_seconds or [math.nan]
    atheris = baselines.steps_per_second(build, seed, _ATHERIS_SECONDS, out / "atheris")
    return {
        **count("dangle", campaign.signatures, out),
        **speed("dangle", build, campaign, out),
        "CPU-seconds to 40 findings: dangle": [*campaign.seconds_to[39:], math.inf][0],
        "CPU-seconds in all: dangle": campaign.total_seconds,
        "steps for each CPU-second, triage included: dangle": (
            campaign.steps / campaign.total_seconds
        ),
        "steps for each CPU-second: Atheris, right after dangle": atheris,
        "steps over Atheris's: dangle": campaign.steps / campaign.seconds / atheris,
        "seconds to a verified script: first crash": triage[0],
        "seconds to a verified script: median finding": statistics.median(triage),
        "seconds to a verified script: slowest finding": max(triage),
    }


def forty(build: Build, seed: int, seconds: float, out: Path) -> Figures:
    """With the default time limit, since a longer one makes dangle explore for longer first."""
    campaign = ours.fuzz(build, seed, seconds, out, "--time=60", enough=40)
    return {
        "CPU-seconds to 40 findings: dangle --time 60": [*campaign.seconds_to[39:], math.inf][0],
        "seconds to a verified script: median of the first 40": statistics.median(
            campaign.triage_seconds or [math.nan]
        ),
    }


def same_actions(build: Build, seed: int, seconds: float, out: Path) -> Figures:
    campaign = ours.fuzz(build, seed, seconds, out, *ours.only(SAFE_ACTIONS + UNSAFE_ACTIONS))
    return count("dangle, the baselines' actions", campaign.signatures, out)


def no_feedback(build: Build, seed: int, seconds: float, out: Path) -> Figures:
    campaign = ours.fuzz(build, seed, seconds, out, "--no-feedback")
    return count("dangle, feedback off", campaign.signatures, out)


def safe_actions(build: Build, seed: int, seconds: float, out: Path) -> Figures:
    seconds *= _SPEED_SHARE
    flags = (*ours.only(SAFE_ACTIONS), f"--record={out / 'record'}")
    campaign = ours.fuzz(build, seed, seconds, out, *flags)
    atheris = baselines.steps_per_second(build, seed, seconds, out / "atheris")
    warm = ours.bare_seconds(build, out / "record", "reused")
    return {
        "time over a bare replay that reuses contexts: dangle, safe actions": (
            campaign.seconds / campaign.programs / warm
        ),
        **speed("dangle, safe actions", build, campaign, out),
        "steps for each CPU-second: Atheris, safe actions": atheris,
    }


RUNS = {
    "atheris": baseline("Atheris"),
    "hypothesis": baseline("Hypothesis"),
    "dangle": whole,
    "forty": forty,
    "same-actions": same_actions,
    "no-feedback": no_feedback,
    "safe-actions": safe_actions,
}
OTHER_RUNS = ("safe-mlir", "gemmi", "stress")  # They do not depend on the build.


def other_figures(run: str, seed: int, options: argparse.Namespace, out: Path) -> Figures:
    if run == "gemmi":
        return campaigns.gemmi(seed, options.seconds * _RATE_SHARE, out)
    if run == "safe-mlir":
        return campaigns.safe_mlir(seed, options.seconds * _RATE_SHARE, out, options.against)
    commands = {"JAX lowering": suites.jax_lowering()}
    commands |= {name: shlex.split(command) for name, command in options.suite}
    # One run under valgrind takes as long as all the others.
    is_first = seed == (options.seed or [1])[0]
    figures = (suites.slowdowns(name, command, is_first) for name, command in commands.items())
    return {row: value for each in figures for row, value in each.items()}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ci/benchmark", description="Compares dangle with Atheris and Hypothesis."
    )
    add = parser.add_argument
    add("--build", action="append", choices=[b.name for b in BUILDS], help="default: both")
    add(
        "--run",
        action="append",
        choices=[*RUNS, *OTHER_RUNS],
        help="may be repeated (default: all)",
    )
    add(
        "--suite",
        action="append",
        nargs=2,
        default=[],
        metavar=("NAME", "COMMAND"),
        help="also time this under stress and valgrind; it runs unconfined",
    )
    add(
        "--against",
        type=lambda path: Path(path).resolve(),
        metavar="CHECKOUT",
        help="for safe-mlir: also build and time this checkout, such as one of a release",
    )
    add("--seed", action="append", type=int, help="may be repeated (default: 1, 2 and 3)")
    add("--seconds", type=float, default=90, help="of CPU, for each campaign (default: 90)")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: one a core")
    add("--resume", action="store_true", help="keep the campaigns that an earlier run finished")
    add("--work", type=Path, default=ROOT / "build" / "benchmark", help="default: build/benchmark")
    options = parser.parse_args()
    if not 10 <= options.seconds < 1e6 or min(options.jobs, *(options.seed or [1])) < 1:
        parser.error("--seconds must be from 10 to a million, and --jobs and --seed at least 1")
    if options.against and not (options.against / "ci" / "build").exists():
        parser.error(f"--against {options.against} is not a checkout of dangle")
    return options


def cell(values: list[float]) -> str:
    def show(value: float) -> str:
        if math.isinf(value):
            return "not reached"
        decimals = 0 if value >= 100 or value % 1 == 0 else 1 if value >= 1 else 2
        return f"{value:,.{decimals}f}"

    return f"{show(statistics.median(values))} ({', '.join(map(show, values))})"


def print_table(
    table: dict[str, dict[Build | None, list[float]]], columns: Sequence[Build | None]
) -> None:
    if rows := sorted(row for row in table if columns[0] in table[row]):
        print("\n| figure |", " | ".join(it.name if it else "value" for it in columns), "|")
        print("|---" * (1 + len(columns)) + "|")
    for row in rows:
        print(f"| {row} |", " | ".join(cell(table[row][it]) for it in columns), "|")


def main() -> None:
    options = parse_options()
    builds = [build for build in BUILDS if build.name in (options.build or [build.name])]
    versions = install(builds)

    def measure(task: tuple[int, Build | None, str]) -> Figures:
        seed, build, run = task
        out = options.work.resolve() / f"{build.name if build else 'any'}-{run}-{seed}"
        kept = out / f"figures-{options.seconds:g}.json"
        if not (options.resume and kept.exists()):
            shutil.rmtree(out, ignore_errors=True)
            figures = (
                RUNS[run](build, seed, options.seconds, out)
                if build
                else other_figures(run, seed, options, out)
            )
            out.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(figures))
        figures = dict(json.loads(kept.read_text()))
        print(f"{out.name}: {figures}", file=sys.stderr, flush=True)
        return figures

    seeds = dict.fromkeys(options.seed or (1, 2, 3))
    runs = dict.fromkeys(options.run or [*RUNS, *OTHER_RUNS])
    tasks: list[tuple[int, Build | None, str]] = [
        (seed, build, run) for seed in seeds for build in builds for run in runs if run in RUNS
    ]
    others = [(seed, None, run) for seed in seeds for run in runs if run in OTHER_RUNS]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(measure, tasks))
    results += map(measure, others)  # One at a time, since they install and build.
    table: dict[str, dict[Build | None, list[float]]] = {}
    for (_, build, _), figures in zip([*tasks, *others], results):
        for row, value in figures.items():
            table.setdefault(row, {}).setdefault(build, []).append(value)
    print(f"{versions}; {options.seconds:g} CPU-seconds; the median, then each seed")
    print_table(table, builds)
    print_table(table, [None])


try:
    main()
except (Error, SetupError, OSError, subprocess.CalledProcessError) as error:
    print(f"ci/benchmark: {error}", file=sys.stderr)
    sys.exit(2)
except KeyboardInterrupt:
    sys.exit(130)
