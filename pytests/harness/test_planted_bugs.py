"""The faults of ci/planted still fit lib/, and the harness finds two of them from nothing."""

import subprocess

import pytest
from builds import ROOT, environment


def planted_bugs(*arguments):
    command = [ROOT / "ci" / "planted-bugs", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment())


def test_every_patch_applies():
    patches = len(list((ROOT / "ci" / "planted").glob("*.patch")))
    done = planted_bugs("--check")
    assert (done.stdout, done.stderr) == (f"{patches} patches apply\n", "")
    assert patches >= 24


def test_an_unknown_fault_is_refused():
    done = planted_bugs("no-such-fault")
    assert done.returncode == 2
    assert "no fault is called no-such-fault" in done.stderr


@pytest.mark.parametrize(
    ("fault", "engine", "finding"),
    [
        ("keep-operation", "libfuzzer", "use-after-free: child after Module dropped"),
        ("map-entry-after-pass", "hypothesis", " after pass"),
    ],
)
def test_a_planted_fault_is_found_and_named(fault, engine, finding):
    if not (ROOT / "build" / "asan" / "build.ninja").exists():
        pytest.skip("without ci/build asan, ccache is cold and the build takes minutes")
    done = planted_bugs(fault, "--engine", engine, "--seed", "1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert finding in done.stdout
    assert f"{engine}: 1 of 1 searches right" in done.stdout
