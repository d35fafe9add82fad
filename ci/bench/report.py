"""Times `dangle report` on 1,000 findings. Run: build/venv/bin/python ci/bench/report.py"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "pytests"))

from result_folders import write_large_run  # noqa: E402

FORMS = ["html", "sarif", "junit", "markdown"]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(out: Path) -> tuple[float, float]:
    """The median CPU and wall time of five runs that write every form."""
    command = [str(ROOT / "build/release/bin/dangle"), "report", str(out)]
    command += [f"--{form}={out / form}" for form in FORMS]
    cpu, wall = [], []
    for _ in range(5):
        cpu_before, wall_before = children_cpu(), time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        cpu.append(children_cpu() - cpu_before)
        wall.append(time.monotonic() - wall_before)
    return statistics.median(cpu), statistics.median(wall)


def main() -> None:
    costs = []
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder)
            write_large_run(out, count)
            cpu, wall = measure(out)
            sizes = ", ".join(
                f"{form} {(out / form).stat().st_size / 1e6:.2f} MB" for form in FORMS
            )
        costs.append(cpu)
        print(f"{count:5} findings: {cpu:.2f} s of CPU, {wall:.2f} s of wall time; {sizes}")
    print(f"ten times the findings cost {costs[1] / costs[0]:.1f} times as much")


if __name__ == "__main__":
    main()
