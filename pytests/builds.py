"""The command under test and the bindings that tests aim it at."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STOCK_FOLDER = Path(os.environ.get("DANGLE_STOCK", ROOT / "build" / "stock"))
STOCK_PACKAGES = {
    "mlir-19.1.7": "mlir",
    "jaxlib-0.1.75": "jaxlib.mlir",
    "jaxlib-0.10.2": "jaxlib.mlir",
    "iree": "iree.compiler",
}


@dataclass(frozen=True)
class Build:
    python: str
    package: str

    @property
    def flags(self):
        return ["--python", self.python, "--package", self.package]


SAFE_MLIR = Build(sys.executable, "safe_mlir")


def stock(name):
    """A build that ci/stock-builds installs; skips the test if it is absent."""
    python = STOCK_FOLDER / name / "bin" / "python"
    if not python.exists():
        pytest.skip(f"{name} is not installed: run ci/stock-builds {name}")
    return Build(str(python), STOCK_PACKAGES[name])


def command(preset="release"):
    return str(ROOT / "build" / preset / "bin" / "dangle")


def environment():
    """Ours, without the module path that would show one build's packages to another."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def dangle(*arguments, preset="release", timeout=300, **options):
    options.setdefault("env", environment())
    return subprocess.run(
        [command(preset), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
