"""`dangle stress` on our own libraries, one for each binding technology."""

import ctypes
import platform
import struct

import pytest
from builds import dangle
from extensions.packages import FAULTS, TECHNOLOGIES, faults_of, install
from extensions.stressing import HAZARDS, stress

MEMORY_FAULTS = [fault for fault in FAULTS if fault.kind not in ("leak", "refcount")]


@pytest.mark.parametrize("fault", MEMORY_FAULTS, ids=lambda fault: fault.name)
def test_finds_each_memory_fault_and_says_how_it_ended(tmp_path, fault):
    done = stress(tmp_path, install(tmp_path, fault.library, [fault.name]), fault.script)
    assert done.returncode == 1, done.stderr
    [finding] = done.findings
    cause = finding["diagnosis"]
    assert (finding["kind"], cause["hazard"]) == (fault.kind, HAZARDS[fault.ended]), done.stdout
    assert cause["ended_by"].endswith(fault.ended_by)
    assert finding["package"] == fault.library


@pytest.mark.parametrize("library", TECHNOLOGIES)
@pytest.mark.parametrize("options", [[], ["--release", "early"]], ids=["default", "early"])
def test_finds_nothing_in_an_intact_library(tmp_path, library, options):
    source = "".join(fault.script for fault in faults_of(library))
    done = stress(tmp_path, install(tmp_path, library), source, *options)
    assert (done.returncode, done.findings) == (0, []), done.stdout + done.stderr
    assert f"checked the extension modules of {library}\n" in done.stderr
    assert "failed" not in done.stderr
    assert dangle("report", tmp_path / "out", "--check").returncode == 0


def test_a_command_that_failed_does_not_pass_the_gate_until_it_has_run_whole(tmp_path):
    build, out = install(tmp_path, "jukebox"), tmp_path / "out"
    assert stress(tmp_path, build, "import jukebox\nraise SystemExit(3)").returncode == 2
    assert dangle("merge", out, "--out", tmp_path / "merged").returncode == 0
    for folder in out, tmp_path / "merged":
        done = dangle("report", folder, "--check")
        assert (done.returncode, "(exit status 3)" in done.stdout) == (2, True)
    assert stress(tmp_path, build, "import jukebox").returncode == 0
    assert dangle("report", out, "--check").returncode == 0


def test_a_merge_with_a_run_that_never_started_does_not_pass_the_gate(tmp_path):
    build, folders = install(tmp_path, "jukebox"), [tmp_path / "idle", tmp_path / "out"]
    stress(tmp_path, build, "pass")
    folders[1].rename(folders[0])
    stress(tmp_path, build, "import jukebox")
    dangle("merge", *folders, "--out", tmp_path / "merged")
    done = dangle("report", tmp_path / "merged", "--check")
    assert (done.returncode, "not checked" in done.stderr) == (2, True)


def test_a_run_that_checked_nothing_does_not_pass_the_gate(tmp_path):
    build = install(tmp_path, "jukebox")
    assert stress(tmp_path, build, "pass").returncode == 0
    assert dangle("report", tmp_path / "out", "--check").returncode == 2
    done = stress(tmp_path, build, "import jukebox", "--package", "terrain")
    assert (done.returncode, "nothing was checked" in done.stderr) == (2, True)


@pytest.mark.parametrize(("labels", "status"), [("lifetime", 1), ("constructor,leak", 0)])
def test_fail_on_limits_what_fails_the_run(tmp_path, labels, status):
    fault = FAULTS[0]
    build = install(tmp_path, fault.library, [fault.name])
    done = stress(tmp_path, build, fault.script, "--fail-on", labels)
    assert (done.returncode, len(done.findings)) == (status, 1)


def make_guard_pages_do_nothing():
    """As some emulators do: in this process, closing a page succeeds and has no effect."""
    mprotect, madvise = {"x86_64": (10, 28), "aarch64": (226, 233)}[platform.machine()]
    load, jump_if_equal, answer = 0x20, 0x15, 0x06
    steps = []
    for call, third in ((mprotect, 0), (madvise, 102)):  # PROT_NONE, MADV_GUARD_INSTALL
        steps += [
            (load, 0, 0, 0),  # The system call's number.
            (jump_if_equal, 0, 3, call),
            (load, 0, 0, 32),  # Its third argument.
            (jump_if_equal, 0, 1, third),
            (answer, 0, 0, 0x50000),  # SECCOMP_RET_ERRNO, with 0.
        ]
    steps.append((answer, 0, 0, 0x7FFF0000))  # SECCOMP_RET_ALLOW
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
    assert prctl(38, ctypes.c_ulong(1), zero, zero, zero) == 0  # PR_SET_NO_NEW_PRIVS
    assert prctl(22, ctypes.c_ulong(2), program) == 0  # PR_SET_SECCOMP


def test_refuses_to_pass_where_guard_pages_do_nothing(tmp_path):
    build = install(tmp_path, "jukebox")
    done = stress(tmp_path, build, FAULTS[0].script, preexec_fn=make_guard_pages_do_nothing)
    assert done.returncode == 2
    assert "missed a planted use-after-free" in done.stderr
    assert dangle("report", tmp_path / "out", "--check").returncode == 2
