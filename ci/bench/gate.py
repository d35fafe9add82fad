"""Measures whether `dangle fuzz --baseline` is red for regressions, and only for them.

Run: build/venv/bin/python ci/bench/gate.py compare --python EXE --baseline EXE --package NAME
     build/venv/bin/python ci/bench/gate.py planted

`compare` runs one gate a seed, and then runs the script of each red finding on both builds.
`planted` gates faults of pytests/extensions, one at a time, against the intact library.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "pytests"))

from builds import Build, dangle
from campaigns import findings_in, summary_of
from extensions.packages import FAULTS, install


def gate(build: Build, baseline: str, out: Path, seconds: float, seed: int) -> list[dict[str, Any]]:
    """Prints a line on the run, and gives the findings that fail it."""
    flags = ["--baseline", baseline, "--time", seconds, "--seed", seed, "--jobs", 1, "--out", out]
    done = dangle("fuzz", *build.flags, *flags, timeout=None)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    findings, summary = findings_in(out).values(), summary_of(out)
    failing = re.findall(r"^new +(?:\S+ +){6}(?:flaky +)?(\S+)", done.stdout, re.MULTILINE)
    print(
        f"seed {seed}: {'red' if done.returncode else 'green'},",
        dict(Counter(finding["status"] for finding in findings)),
        f"{summary['total_cpu_seconds']:.0f} CPU-seconds",
        flush=True,
    )
    return [finding for finding in findings if finding["id"] in failing]


def outcome_on(build: Build, folder: Path) -> str:
    (result,) = json.loads(dangle("repro", folder, *build.flags, "--json").stdout)["results"]
    return result["finding"]["id"] if result["failed"] else result["outcome"]


def compare(options: argparse.Namespace, folder: Path) -> None:
    new, old = Build(options.python, options.package), Build(options.baseline, options.package)
    for seed in options.seeds:
        out = folder / str(seed)
        for finding in gate(new, old.python, out, options.time, seed):
            outcomes = [outcome_on(it, out / "findings" / finding["id"]) for it in (new, old)]
            outcomes = ["fails" if it == finding["id"] else it for it in outcomes]
            print(f"  {finding['title']}\n    {finding['status_reason']}")
            print("    new: {}; baseline: {}".format(*outcomes), flush=True)


def planted(options: argparse.Namespace, folder: Path) -> None:
    for fault in FAULTS[:: options.step]:
        build = install(folder, fault.library, [fault.name])
        intact, out = install(folder, fault.library), folder / fault.name
        print(fault.library, fault.name, end=": ")
        for finding in gate(build, intact.python, out, options.time, options.seeds[0]):
            print(f"  {finding['title']}; {finding['status_reason']}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["compare", "planted"])
    for name in ("--python", "--baseline", "--package"):
        parser.add_argument(name)
    parser.add_argument("--time", type=float, default=60)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--step", type=int, default=1, help="take every n-th planted fault")
    parser.add_argument("--keep", type=Path, help="a new folder for the results")
    given = parser.parse_args()
    if given.job == "compare" and not (given.python and given.baseline and given.package):
        parser.error("compare needs --python, --baseline and --package")
    with tempfile.TemporaryDirectory() as scratch:
        if given.keep:
            given.keep.mkdir(parents=True)
        (compare if given.job == "compare" else planted)(given, given.keep or Path(scratch))
