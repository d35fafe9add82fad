"""Runs each test in every interpreter that --python names. Each has dangle installed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from builds import ROOT, environment

SOURCES = ROOT / "pytests" / "extensions" / "testdata"


def pytest_addoption(parser):
    parser.addoption("--python", action="append", required=True, type=Path, help="VERSION/bin/EXE")


def pytest_generate_tests(metafunc):
    pythons = metafunc.config.getoption("python")
    for name, is_free_threaded in (("python", False), ("free_threaded", True)):
        if name in metafunc.fixturenames:
            chosen = [it for it in pythons if it.parents[1].name.endswith("t") == is_free_threaded]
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

    def run(self, *arguments):
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            env={**environment(), "PYTEST_ADDOPTS": "", "PYTHONPATH": str(self.package.parent)},
            capture_output=True,
            text=True,
            timeout=600,
        )
        print(done.stdout, done.stderr)
        return done

    def dangle(self, *arguments):
        return self.run("-m", "dangle", *arguments)


@pytest.fixture(scope="session")
def python(request, tmp_path_factory):
    return Python(request.param, tmp_path_factory.mktemp("python"))


@pytest.fixture(scope="session")
def free_threaded(request, tmp_path_factory):
    return Python(request.param, tmp_path_factory.mktemp("python"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
