"""Fuzzes popular wheels at their newest versions, unconfigured, and prints a table of findings."""

from __future__ import annotations

import argparse
import json
import resource
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from builds import ROOT, dangle
from campaigns import findings_in, summary_of
from evidence import MEMORY_KINDS, UNCONFIRMED, independent_evidence

FOLDER = ROOT / "build" / "survey"
CLASSES = ("lifetime", "constructor", "refcount", "leak", "other", "argument")
CONFIRMED_CLASSES = CLASSES[:3]


def listed() -> dict[str, str]:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return dict(line.split() for line in lines if not line.startswith("#"))


def install(distribution: str, python: str) -> Path:
    prefix = FOLDER / distribution / "env"
    if not (prefix / "installed").exists():
        subprocess.run([python, "-m", "venv", prefix], check=True)
        pip = [prefix / "bin" / "python", "-m", "pip", "install"]
        subprocess.run([*map(str, pip), "--quiet", "--only-binary=:all:", distribution], check=True)
        (prefix / "installed").touch()
    return prefix / "bin" / "python"


def confirm(findings: dict[str, dict[str, Any]], python: Path, out: Path) -> dict[str, bool]:
    scripts = {name: out / "findings" / name / "repro.py" for name in findings}
    confirmed, doubted = dict.fromkeys(findings, False), []
    for name, finding in findings.items():
        # Only dangle can refuse an allocation.
        if "dangle_refuse_allocation" not in scripts[name].read_text():
            confirmed[name] = finding["plain_run"].startswith(("dies of", "fails its assertion"))
            doubted += [name] * (not confirmed[name] and finding["kind"] in MEMORY_KINDS)
    evidence = independent_evidence(str(python), [scripts[name] for name in doubted])
    return confirmed | {name: evidence[scripts[name]] != UNCONFIRMED for name in doubted}


def row(distribution: str, package: str, options: argparse.Namespace) -> list[object]:
    python, out = install(distribution, options.python), FOLDER / distribution / "results"
    if not options.resume:
        shutil.rmtree(out, ignore_errors=True)
    if not (out / "summary.json").exists():
        flags = "--time", options.time, "--jobs", options.jobs, "--seed", 1, "--out", out
        done = dangle("fuzz", "--python", python, "--package", package, *flags, timeout=None)
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stderr.strip().rpartition("dangle: ")[2])
    version = f"import importlib.metadata as it; print(it.version({distribution!r}))"
    summary, findings = summary_of(out), findings_in(out).values()
    counts = Counter(finding["class"] for finding in findings)
    judged = {it["id"]: it for it in findings if it["class"] in CONFIRMED_CLASSES}
    verdicts = out.with_name("confirmed.json")
    if not (options.resume and verdicts.exists()):
        verdicts.write_text(json.dumps(confirm(judged, python, out), indent=1))
    return [
        distribution,
        subprocess.check_output([python, "-c", version], text=True).strip(),
        round(summary["total_cpu_seconds"]),
        f"{summary['probes_done'] / max(summary['probes'], 1):.0%}",
        *(counts[name] for name in CLASSES),
        f"{sum(json.loads(verdicts.read_text()).values())} of {len(judged)}",
    ]


def main() -> int:
    wheels = listed()
    parser = argparse.ArgumentParser(prog="ci/survey", description=__doc__)
    parser.add_argument("names", nargs="*", help="distributions of survey.txt; all by default")
    parser.add_argument("--time", type=float, default=120, help="seconds for each")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--python", default=sys.executable, help="makes the environments")
    parser.add_argument("--resume", action="store_true", help="keep the results that are there")
    options = parser.parse_args()
    if unknown := set(options.names) - wheels.keys():
        parser.error(f"survey.txt does not list {', '.join(sorted(unknown))}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    heads = ["package", "version", "CPU-seconds", "swept", *CLASSES, "confirmed"]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    status = 0
    for name in options.names or wheels:
        try:
            print(f"| {' | '.join(map(str, row(name, wheels[name], options)))} |", flush=True)
        except (subprocess.CalledProcessError, RuntimeError) as error:
            print(f"{name} was not checked: {error}", file=sys.stderr, flush=True)
            status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
