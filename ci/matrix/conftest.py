"""Runs each test in every interpreter that --python names. Each has dangle installed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from builds import ROOT, environment

SOURCES = ROOT / "pytests" / "extensions" / "testdata"
FREE_THREADED = "3.14t"  # Any other free-threaded build is refused.
# By fixture: whether it stands for a version.
FIXTURES = {
    "python": lambda version: version == FREE_THREADED or not version.endswith("t"),
    "free_threaded": lambda version: version == FREE_THREADED,
    "refused": lambda version: version != FREE_THREADED and version.endswith("t"),
}


def pytest_addoption(parser):
    parser.addoption("--python", action="append", required=True, type=Path, help="VERSION/bin/EXE")


def pytest_generate_tests(metafunc):
    pythons = metafunc.config.getoption("python")
    for name, takes in FIXTURES.items():
        if name in metafunc.fixturenames:
            chosen = [it for it in pythons if takes(it.parents[1].name)]
            ids = [it.parents[1].name for it in chosen]
            metafunc.parametrize(name, chosen, ids=ids, indirect=True, scope="session")


class Python:
    """An interpreter, with the test library `lexicon` compiled for it."""

    def __init__(self, path, folder):
        self.path, self.version = path, path.parents[1].name
        self.package = shutil.copytree(SOURCES / "lexicon", folder / "site" / "lexicon")
        [headers] = path.parents[1].glob("include/python3*")
        sources = [SOURCES / "lexicon" / "native.c", SOURCES / "planted.c"]
        flags = ["-shared", "-fPIC", f"-I{headers}", f"-I{SOURCES}"]
        compiler = os.environ.get("CC", "clang-22")
        subprocess.run([compiler, *flags, *sources, "-o", self.package / "_native.so"], check=True)

    def plant(self, *names):
        (self.package / "faults.txt").write_text("\n".join(names))

    def mend(self):
        (self.package / "faults.txt").write_text("")

    def run(self, *arguments, **settings):
        settings |= {"PYTEST_ADDOPTS": "", "PYTHONPATH": str(self.package.parent)}
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            env={**environment(), **settings},
            capture_output=True,
            text=True,
            timeout=600,
        )
        print(done.stdout, done.stderr)
        return done

    def dangle(self, *arguments):
        return self.run("-m", "dangle", *arguments)

    def sweep(self):
        """Runs the sweeps into ./out."""
        options = ["--sweeps-only", "--time=500", "--jobs=1", "--out=out"]
        done = self.dangle("fuzz", "--package=lexicon", *options)
        summary = json.loads(Path("out/summary.json").read_text())
        assert summary["probes_done"] == summary["probes"] > 0
        return done

    @staticmethod
    def findings():
        return [json.loads(it.read_text()) for it in Path("out").glob("findings/*/finding.json")]


@pytest.fixture(scope="session")
def python(request, tmp_path_factory):
    return Python(request.param, tmp_path_factory.mktemp("python"))


@pytest.fixture(scope="session")
def free_threaded(request, tmp_path_factory):
    return Python(request.param, tmp_path_factory.mktemp("python"))


@pytest.fixture(scope="session")
def refused(request, tmp_path_factory):
    return Python(request.param, tmp_path_factory.mktemp("python"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
