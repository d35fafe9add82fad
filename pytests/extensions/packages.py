"""The test libraries, installed with a choice of planted faults."""

import shutil
import sysconfig
import tempfile
import venv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import tomllib
from builds import ROOT, Build

BUILT = ROOT / "build" / "release" / "extensions"
TECHNOLOGIES = {
    "jukebox": "pybind11",
    "terrain": "nanobind",
    "ledger": "Cython",
    "lexicon": "C API",
    "depot": "Cython",
}


@dataclass(frozen=True)
class Fault:
    """A row of faults.toml."""

    library: str
    name: str
    kind: str
    class_: str
    ended: str
    entry_point: str
    script: str
    ended_by: str = ""
    needs_failed_allocation: bool = False
    needs_walk: bool = False


def _read_faults() -> list[Fault]:
    rows = tomllib.loads(Path(__file__).with_name("faults.toml").read_text())["fault"]
    return [Fault(class_=row.pop("class"), **row) for row in rows]


FAULTS = _read_faults()


def faults_of(library: str) -> list[Fault]:
    return [fault for fault in FAULTS if fault.library == library]


def install(tmp_path: Path, library: str, faults: Iterable[str] = ()) -> Build:
    """A new environment under `tmp_path`, whose copy of `library` has the named faults."""
    if library not in TECHNOLOGIES:
        raise ValueError(f"there is no test library {library}; there are {', '.join(TECHNOLOGIES)}")
    names = list(faults)
    if unknown := set(names) - {fault.name for fault in faults_of(library)}:
        raise ValueError(f"{library} has no fault {', '.join(sorted(unknown))}; see faults.toml")
    if not any((BUILT / library).glob("_native.*.so")):
        raise FileNotFoundError(f"{library} is not built: run ci/build release test_extensions")

    prefix = Path(tempfile.mkdtemp(prefix=f"{library}-", dir=tmp_path))
    venv.create(prefix, symlinks=True)
    package = Path(sysconfig.get_path("platlib", "venv", {"platbase": str(prefix)})) / library
    shutil.copytree(BUILT / library, package)
    (package / "faults.txt").write_text("".join(f"{name}\n" for name in names))
    return Build(str(prefix / "bin" / "python"), library)


def add_source(build: Build, source: str) -> None:
    """Appends Python to the `__init__.py` of an installed library."""
    (file,) = Path(build.python).parents[1].glob(f"lib/*/site-packages/{build.package}/__init__.py")
    file.write_text(file.read_text() + source)
