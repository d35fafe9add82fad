"""Measures campaigns: what a crash costs, scaling, kills, endurance, and the truth of findings."""

from __future__ import annotations

import argparse
import ast
import json
import random
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "pytests"))
from builds import dangle, stock
from campaigns import Run, findings_in, summary_of, wait_until
from evidence import MEMORY_KINDS, independent_evidence


def crash(flags: list[str], out: Path) -> None:
    """Pruning runs every program of a corpus once, and goes on after a crash as fuzzing does."""
    start = (
        "dangle-program 1\nc = context.new\nm = module.parse context=c\no = module.child module=m\n"
    )
    count, seconds = 500, {}
    for name, ending in (("pass", ""), ("crash", "drop value=m\nop.print op=o\n")):
        (out / name / "corpus").mkdir(parents=True)
        summary = {"format": 1, "python": flags[1], "package": flags[3]}
        (out / name / "summary.json").write_text(json.dumps(summary))
        for i in range(count):
            (out / name / "corpus" / str(i)).write_text(start + ending)
        began = time.monotonic()
        print(dangle("prune", out / name).stdout, end="")
        seconds[name] = time.monotonic() - began
    print(f"a crash costs {(seconds['crash'] - seconds['pass']) / count * 1000:.1f} ms")


def scaling(flags: list[str], out: Path) -> None:
    """On safe_mlir, where no time goes into triage."""
    programs = {}
    for jobs in (1, 2):
        dangle("fuzz", "--time", 40, "--jobs", jobs, "--seed", 1, "--out", out / str(jobs))
        programs[jobs] = summary_of(out / str(jobs))["programs"]
    print(f"{programs}: two jobs run {programs[2] / programs[1]:.2f} times the programs of one")


def kills(stock_flags: list[str], out: Path) -> None:
    """A stock build mostly writes findings, and safe_mlir corpus entries."""
    chance = random.Random(1)
    kept: dict[Path, bytes] = {}
    causes: set[str] = set()
    for kill in range(50):
        # Findings are replayed at each start, so a folder is left before that takes all the time.
        folder = out / str(kill // 10)
        if kill % 10 == 0:
            causes = set()
        flags = [] if kill // 10 % 2 else stock_flags
        with Run(folder, *flags, "--no-discovery", "--jobs", 1, "--contract", "strict") as run:
            time.sleep(chance.uniform(0, 8))
            assert run.end(signal.SIGKILL) == -signal.SIGKILL, run.err
            wait_until(lambda: not run.survivors(), 10)
        assert causes <= findings_in(folder).keys()
        causes = set(findings_in(folder))
        assert all(file.read_bytes() == content for file, content in kept.items())
        for file in [*folder.glob("corpus/[!.]*"), *folder.glob("findings/[!.]*/repro.py")]:
            kept[file] = file.read_bytes()
            assert kept[file].startswith((b"dangle-program 1\n", b"# cause: ")), file
            assert kept[file].endswith(b"\n"), file
        if kill % 10 == 9:
            last = dangle("fuzz", *flags, "--no-discovery", "--time", 1, "--out", folder)
            assert last.returncode in (0, 1), last.stderr
    print(f"50 kills: {len(kept)} corpus entries and scripts intact, no process left")


def endurance(flags: list[str], out: Path) -> None:
    print("minute  programs per CPU-second  memory in MiB  disk in MiB  findings")
    with Run(out, *flags, "--contract", "strict", "--jobs", 1, seconds=3700) as run:
        before = {"programs": 0, "cpu_seconds": 0}
        for minute in range(10, 70, 10):
            time.sleep(600)
            now = summary_of(out)
            programs, cpu = (now[key] - before[key] for key in ("programs", "cpu_seconds"))
            samples = [s for s in now["timeline"] if s["seconds"] > now["seconds"] - 600]
            memory = statistics.mean(sample["memory_bytes"] for sample in samples) / 2**20
            disk = subprocess.check_output(["du", "-sm", out], text=True).split()[0]
            found = len(now["findings"])
            print(f"{minute:6}  {programs / cpu:23.0f}  {memory:13.0f}  {disk:>11}  {found:8}")
            before = now
        run.end(signal.SIGINT)


def findings(folders: list[Path]) -> None:
    """Judges result folders: script length, flakiness, and each memory finding once."""
    seen: dict[tuple[str, str], str] = {}
    for out in folders:
        found = findings_in(out).values()
        scripts = {f["id"]: out / "findings" / f["id"] / "repro.py" for f in found}
        lengths = [
            sum(
                isinstance(node, ast.stmt) and not isinstance(node, (ast.Import, ast.ImportFrom))
                for node in ast.walk(ast.parse(script.read_text()))
            )
            for script in scripts.values()
        ]
        print(f"{out}: {len(found)} findings, {sum(f['flaky'] for f in found)} flaky,", end=" ")
        print(f"median script {statistics.median(lengths)} statements after its imports")
        new = [f for f in found if f["kind"] in MEMORY_KINDS and (f["python"], f["id"]) not in seen]
        python = new[0]["python"] if new else ""
        evidence = independent_evidence(python, [scripts[finding["id"]] for finding in new])
        for finding in new:
            how = seen[python, finding["id"]] = evidence[scripts[finding["id"]]]
            print(f"  {how:14}{finding['title']}", flush=True)
    print({how: list(seen.values()).count(how) for how in set(seen.values())})


def main() -> None:
    measures = {each.__name__: each for each in (crash, scaling, kills, endurance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=[*measures, "findings"])
    parser.add_argument("folders", nargs="*", type=Path, help="result folders, for findings")
    parser.add_argument("--build", default="jaxlib-0.10.2", help="a name of ci/stock-builds")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if options.measure == "findings":
        return findings(options.folders)
    with tempfile.TemporaryDirectory() as out:
        measures[options.measure](stock(options.build).flags, Path(out))


if __name__ == "__main__":
    main()
