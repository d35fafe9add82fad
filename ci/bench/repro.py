"""Times `dangle repro` and `dangle minimize`. Run: build/venv/bin/python ci/bench/repro.py

It needs the stock build mlir-19.1.7, from ci/stock-builds.
"""

import ast
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "pytests"))

from long_script import long_script  # noqa: E402

REPORTS = ROOT / "pytests/harness/testdata/reports"
TARGET = ["--python", str(ROOT / "build/stock/mlir-19.1.7/bin/python"), "--package", "mlir"]
PR_SET_CHILD_SUBREAPER = 36
PASSING = "from mlir import ir\nprint(ir.Module.parse('module {}', ir.Context()))\n"


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s wall {self.cpu:6.2f} s CPU {self.megabytes:4.0f} MiB"


def measure(status: int, *arguments: object) -> Cost:
    """Of dangle and everything that it starts. The memory is the largest process's."""
    command = [str(ROOT / "build/release/bin/dangle"), *map(str, arguments)]
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    cost = Cost(time.monotonic() - start, 0, 0)
    if process.returncode != status:
        sys.exit(f"{command} exited with {process.returncode}, not {status}")
    while True:
        cost.cpu += usage.ru_utime + usage.ru_stime
        cost.megabytes = max(cost.megabytes, usage.ru_maxrss / 1024)
        try:
            usage = os.wait4(-1, 0)[2]
        except ChildProcessError:
            return cost


def write_log(path: Path, megabytes: int) -> None:
    line = "2026-01-02T03:04:05.678Z [ 12%] Building CXX object lib/IR/Operation.cpp.o # 3 of 9\n"
    with path.open("w") as log:
        for _ in range(megabytes * 1_000_000 // len(line)):
            log.write(line)
        log.write((REPORTS / "asan-double-free.log").read_text())


def main(folder: Path) -> None:
    for name in ("script-in-fence.md", "script-mixed-with-shell.md", "test-fragment.md"):
        print(f"{name:32}", measure(1, "repro", REPORTS / name, *TARGET), flush=True)
    file = folder / "input"
    file.write_text(PASSING)
    print(f"{'a script that passes':32}", measure(0, "repro", file, *TARGET))

    file.write_text(long_script())
    cost = measure(1, "minimize", file, "-o", folder / "short.py", *TARGET)
    tree = ast.parse((folder / "short.py").read_text())
    count = sum(isinstance(node, ast.stmt) for node in ast.walk(tree))
    print(f"{f'200 lines to {count} statements':32}", cost)

    for megabytes in (10, 100):
        write_log(file, megabytes)
        print(f"{f'a log of {megabytes} MB':32}", measure(0, "repro", file))
    for name, content in (("empty", b""), ("binary", os.urandom(10_000_000))):
        file.write_bytes(content)
        print(f"{f'refusing {name} input':32}", measure(2, "repro", file))


if __name__ == "__main__":
    # The CPU time of an orphan would otherwise be lost.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
