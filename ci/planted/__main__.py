"""The command ci/planted-bugs: builds each fault once, and prints a row for each search."""

from __future__ import annotations

import argparse
import math
import shutil
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .engines import ENGINES, Trial
from .faults import ROOT, Error, Fault, select
from .scratch import Scratch, apply, open_scratch


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ci/planted-bugs",
        description="Plants faults in a copy of lib/, and gives the CPU time to find each.",
        epilog="Exit status: 0 if every search named its fault, 1 if not, 2 for an error.",
    )
    add = parser.add_argument
    add(
        "faults", nargs="*", metavar="FAULT", help="a name or a pattern like 'map-*' (default: all)"
    )
    add("--engine", action="append", choices=list(ENGINES), help="may be repeated (default: both)")
    add("--seed", action="append", type=positive, help="may be repeated (default: 1, 2 and 3)")
    add("--limit", type=positive, default=60, help="CPU-seconds for each search (default: 60)")
    add("--jobs", type=positive, default=1, help="faults at once, each in its own tree")
    add("--work", type=Path, default=ROOT / "build" / "planted", help="default: build/planted")
    add("--list", action="store_true", help="only say what each fault breaks")
    add("--check", action="store_true", help="only check that each patch applies")
    return parser.parse_args()


def search(engine: str, trial: Trial) -> float:
    """Prints the row, and gives the time to the right finding, which is infinite for a miss."""
    shutil.rmtree(trial.out, ignore_errors=True)
    trial.out.mkdir(parents=True)
    result = ENGINES[engine][trial.fault.target](trial)
    right = [finding for finding in result.findings if trial.fault.is_named_by(finding)]
    others = len(result.findings) - len(right)
    outcome = "right" if right else "other cause" if others else "missed"
    shown = next(iter(right or result.findings), "")
    cells = (trial.fault.name, engine, trial.seed, f"{result.seconds:.1f}", outcome, shown, others)
    print(f"| {' | '.join(map(str, cells))} |\n", end="", flush=True)
    return result.seconds if right else math.inf


def measure(faults: list[Fault], options: argparse.Namespace) -> bool:
    times: dict[str, list[float]] = {engine: [] for engine in options.engine or ENGINES}
    work = options.work.resolve()
    waiting = list(faults)

    def plant_and_search(scratch: Scratch, fault: Fault) -> None:
        print(f"Building {fault.name}", file=sys.stderr)
        scratch.plant(fault)
        for engine, seconds in times.items():
            for seed in options.seed or (1, 2, 3):
                out = work / "runs" / f"{fault.name}-{engine}-{seed}"
                seconds.append(search(engine, Trial(scratch, fault, seed, options.limit, out)))

    def job(number: int) -> None:
        try:
            with open_scratch(work / f"job-{number}" if number else work) as scratch:
                while fault := next(queue, None):
                    plant_and_search(scratch, fault)
        finally:
            waiting.clear()  # An error ends the other jobs too.

    queue = iter(waiting)
    print("| fault | engine | seed | CPU-seconds | outcome | finding | other findings |")
    print("|---|---|---|---|---|---|---|", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            list(pool.map(job, range(min(options.jobs, len(faults)))))
        finally:
            waiting.clear()
    print()
    for engine, seconds in times.items():
        found, median = sum(map(math.isfinite, seconds)), statistics.median(seconds)
        middle = f"{median:.1f}" if math.isfinite(median) else f"over {options.limit}"
        print(f"{engine}: {found} of {len(seconds)} searches right; median {middle} CPU-seconds")
    return all(math.isfinite(each) for seconds in times.values() for each in seconds)


def main() -> int:
    options = parse_options()
    faults = select(options.faults)
    if options.list:
        for fault in faults:
            print(f"{fault.name:30}{fault.breaks}")
        return 0
    for fault in faults:
        apply(fault, ROOT, "--dry-run")
    if options.check:
        print(f"{len(faults)} patches apply")
        return 0
    return 0 if measure(faults, options) else 1


try:
    sys.exit(main())
except (Error, OSError) as error:
    print(f"ci/planted-bugs: {error}", file=sys.stderr)
    sys.exit(2)
except KeyboardInterrupt:
    sys.exit(130)
