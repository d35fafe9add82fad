"""The builds that are compared on, and the tools that are compared with."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from planted.faults import ROOT

FOLDER = Path(__file__).resolve().parent
PEERS = ROOT / "build" / "peers"


@dataclass(frozen=True)
class Build:
    name: str
    package: str

    @property
    def python(self) -> Path:
        stock = Path(os.environ.get("DANGLE_STOCK", ROOT / "build" / "stock"))
        return stock / self.name / "bin" / "python"

    @property
    def flags(self) -> tuple[str, ...]:
        return (f"--python={self.python}", f"--package={self.package}")


# Both have Python 3.12, the oldest for which the newest Atheris has a wheel.
BUILDS = (Build("mlir-19.1.7", "mlir"), Build("jaxlib-0.10.2-py312", "jaxlib.mlir"))


def install(builds: list[Build]) -> str:
    """Gives the names and versions of the newest Atheris and Hypothesis."""
    subprocess.run([ROOT / "ci" / "stock-builds", *(build.name for build in builds)], check=True)
    if not PEERS.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        wheels = ["--python-version=3.12", "--only-binary=:all:", f"--target={PEERS}"]
        subprocess.run([*pip, *wheels, "atheris", "hypothesis"], check=True)
    found = (next(PEERS.glob(f"{name}-*.dist-info")) for name in ("atheris", "hypothesis"))
    return " and ".join(path.stem.replace("-", " ").capitalize() for path in found)
