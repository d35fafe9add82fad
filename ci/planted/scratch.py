"""A copy of the checkout with an asan build of its own, in which faults are planted."""

from __future__ import annotations

import contextlib
import fcntl
import filecmp
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .faults import JIT, ROOT, Error, Fault

# All that a build and the engines read.
_SOURCES = ("CMake*", "cmake/**/*", "lib/**/*", "harness/**/*", "fuzzers/**/*", "corpus/*/*")
_TOOLS = ("ci/asan-python", "pytests/*.py", "pytests/lib/*.py")


def _run(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise Error(f"{words} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def _files(root: Path) -> set[Path]:
    found = (path for pattern in _SOURCES + _TOOLS for path in root.glob(pattern))
    return {p.relative_to(root) for p in found if p.is_file() and "__pycache__" not in p.parts}


def apply(fault: Fault, tree: Path, *options: str) -> None:
    command = ("patch", "--strip=1", "--fuzz=0", "--force", "--no-backup-if-mismatch", *options)
    _run(*command, "--input", fault.patch, cwd=tree)


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.tree = folder / "tree"
        self.build = self.tree / "build" / "asan"

    def refresh(self) -> None:
        """Undoes any fault. Only files that differ are written, so that little is rebuilt."""
        wanted = _files(ROOT)
        for name in _files(self.tree) - wanted:
            (self.tree / name).unlink()
        for name in wanted:
            copy = self.tree / name
            filecmp.clear_cache()
            if not copy.exists() or not filecmp.cmp(ROOT / name, copy, shallow=False):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy)

    def configure(self) -> None:
        venv = self.tree / "build" / "venv"
        venv.parent.mkdir(exist_ok=True)
        venv.unlink(missing_ok=True)
        venv.symlink_to(ROOT / "build" / "venv")
        if (self.build / "build.ninja").exists():
            return
        # ccache hits only if headers lie at the same relative paths as in the checkout's build.
        pybind11 = Path(_run(sys.executable, "-m", "pybind11", "--cmakedir", cwd=ROOT).strip())
        if pybind11.is_relative_to(ROOT):
            pybind11 = self.tree / pybind11.relative_to(ROOT)
        _run("cmake", "--preset", "asan", f"-Dpybind11_DIR={pybind11}", cwd=self.tree)

    def plant(self, fault: Fault) -> None:
        self.refresh()
        apply(fault, self.tree)
        targets = ["runnable", JIT] if fault.target == JIT else ["runnable"]
        _run("ninja", *targets, cwd=self.build)


@contextlib.contextmanager
def open_scratch(folder: Path) -> Iterator[Scratch]:
    """Waits for any other user of the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        scratch = Scratch(folder)
        scratch.refresh()
        scratch.configure()
        yield scratch
