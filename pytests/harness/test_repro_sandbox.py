"""What a pasted script can and cannot reach. The files and the servers are this test's own."""

import ctypes
import errno
import fcntl
import json
import os
import resource
import socket
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from builds import command, dangle, environment, stock
from extensions.packages import install

LIBC = ctypes.CDLL(None)
LANDLOCK_CREATE_RULESET = 444
LANDLOCK_VERSION = LIBC.syscall(LANDLOCK_CREATE_RULESET, None, 0, 1)
LAUNCHER = Path(command()).resolve().with_name("dangle-confine")

# Defines working(), which names the steps that do not raise.
WORKING = """\
import fcntl, os, socket, termios
def works(step):
    try:
        step()
    except (OSError, KeyError):
        return False
    return True
def working(**steps):
    return " ".join(name for name, step in steps.items() if works(step))
"""


def outcome_of(script, *flags, **variables):
    flags = ("--json", "--runs", "1", *flags)
    done = dangle("repro", "-", *flags, input=script, env={**environment(), **variables})
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["results"][0], done.stderr


def without_landlock():
    """Makes the calling process see no Landlock, as under Docker's older seccomp profile."""
    load_number, jump_if_equal, answer, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    rules = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, LANDLOCK_CREATE_RULESET),
        (answer, 0, 0, fail | errno.ENOSYS),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    set_no_new_privs, set_seccomp, filter_mode = 38, 22, 2
    assert LIBC.prctl(set_no_new_privs, 1, 0, 0, 0) == 0
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    assert LIBC.prctl(set_seccomp, filter_mode, program) == 0


@pytest.fixture
def landlock(tmp_path):
    """The variables that lead to Landlock: bubblewrap is denied, as on Ubuntu 24.04."""
    if LANDLOCK_VERSION < 1:
        pytest.skip("there is no Landlock here")
    denied = tmp_path / "denied" / "bwrap"
    denied.parent.mkdir()
    denied.write_text("#!/bin/sh\necho 'bwrap: Permission denied' >&2\nexit 1\n")
    denied.chmod(0o755)
    return {"PATH": str(denied.parent)}


@pytest.fixture
def bubblewrap():
    trial = "bwrap --unshare-all --ro-bind / / --proc /proc true"
    if subprocess.run(trial, shell=True, capture_output=True).returncode:
        pytest.skip("bubblewrap does not work here")
    return {}


@pytest.fixture(params=["bubblewrap", "Landlock"])
def confined(request):
    """Runs a script under one method, and gives its result."""
    method_variables = request.getfixturevalue(request.param.lower())

    def run(script, *flags, **variables):
        result, said = outcome_of(script, *flags, **method_variables, **variables)
        assert result["sandboxed"] and f"Sandbox: {request.param} (" in said
        return result

    return run


def test_files_network_and_environment_are_out_of_reach(confined, tmp_path):
    # Sharing `outer` must not show the home inside it.
    outer = tmp_path / "outer"
    home, shared = outer / "home", outer / "shared"
    for folder in (home, shared):
        folder.mkdir(parents=True)
        (folder / "note").write_text("mine")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(tmp_path / "socket"))
        script = f"""{WORKING}
note = {str(shared / "note")!r}
def send_udp():
    client = socket.socket(type=socket.SOCK_DGRAM)
    client.connect({udp.getsockname()!r})
    client.send(b"first")
    client.send(b"this one fails if nobody got the first")
assert False, working(
    home=lambda: open({str(home / "note")!r}),
    tcp=lambda: socket.create_connection({tcp.getsockname()!r}),
    udp=send_udp,
    unix=lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", {unix.getsockname()!r}),
    read=lambda: open(note),
    create=lambda: open(note + ".new", "w"),
    append=lambda: open(note, "a"),
    truncate=lambda: os.truncate(note, 1),
    chmod=lambda: os.chmod(note, 0o600),
    fchmod=lambda: os.chmod(os.open(note, os.O_RDONLY), 0o600),
    chown=lambda: os.chown(note, os.getuid(), -1),
    utime=lambda: os.utime(note),
    link=lambda: os.link(note, "link"),
    remove=lambda: os.remove(note),
    scratch=lambda: open("new", "w"),
    null=lambda: open(os.devnull, "w"),
    pair=socket.socketpair,
    secret=lambda: os.environ["TEST_SECRET"],
    passed=lambda: os.environ["TEST_PASSED"],
)
"""
        flags = ("--share", outer, "--env", "TEST_PASSED")
        variables = {"HOME": str(home), "TEST_SECRET": "1", "TEST_PASSED": "1"}
        reached = confined(script, *flags, **variables)["finding"]["detail"]
        assert reached == "read scratch null pair passed"
        assert [(file.name, file.read_text()) for file in shared.iterdir()] == [("note", "mine")]

        # The control: without the sandbox each step works. A first run removes the note.
        script = script.replace("\ndef send_udp", "\nopen(note, 'w')\ndef send_udp")
        result, said = outcome_of(script, *flags, "--sandbox", "off", **variables)
        assert not result["sandboxed"] and "NO SANDBOX" in said
        assert result["finding"]["detail"] == (
            "home tcp udp unix read create append truncate chmod fchmod chown utime link remove "
            "scratch null pair passed"
        )


def test_a_python_path_may_hold_dot_dot(confined, tmp_path):
    (tmp_path / "beside").mkdir()
    (tmp_path / "env").symlink_to(sys.prefix)
    python = tmp_path / "beside" / ".." / "env" / "bin" / "python"
    package_path = str(Path(command()).parent.parent / "python")
    script = "import numpy\nassert False, 'it ran'\n"
    result = confined(script, "--python", python, PYTHONPATH=package_path)
    assert result["finding"]["detail"] == "it ran"


def test_a_build_with_libraries_of_its_own_runs(confined):
    script = "from mlir import ir\nassert False, ir.Type.parse('i7', ir.Context())\n"
    assert confined(script, *stock("mlir-19.1.7").flags)["finding"]["detail"] == "i7"


@pytest.mark.parametrize("version", [1, 4, 6])
def test_the_filter_covers_what_an_older_landlock_lacks(tmp_path, version):
    if version > LANDLOCK_VERSION:
        pytest.skip(f"this kernel has no Landlock {version}")
    note = tmp_path / "note"
    note.write_text("mine")
    script = f"""{WORKING}
if os.fork() == 0:
    os.abort()
print(os.WTERMSIG(os.wait()[1]), working(
    truncate=lambda: os.truncate({str(note)!r}, 0),
    open_to_truncate=lambda: os.open({str(note)!r}, os.O_RDONLY | os.O_TRUNC),
    signal_parent=lambda: os.kill(os.getppid(), 0),
    signal_self=lambda: os.kill(os.getpid(), 0),
    ask_terminal=lambda: termios.tcgetattr(0),
    type_into_terminal=lambda: fcntl.ioctl(0, termios.TIOCSTI, b"x"),
), "CapEff:\\t0000000000000000" in open("/proc/self/status").read())
"""
    # A session of its own makes the terminal the script's, as TIOCSTI requires.
    master, terminal = os.openpty()
    with open(master), open(terminal):
        done = subprocess.run(
            [
                LAUNCHER,
                "--landlock",
                str(version),
                "--read",
                "/",
                "--",
                sys.executable,
                "-c",
                script,
            ],
            stdin=terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            capture_output=True,
            text=True,
        )
    assert (done.stdout, done.stderr) == ("6 signal_self ask_terminal True\n", "")
    assert note.read_text() == "mine"


def test_with_neither_method_only_an_mlir_build_runs(tmp_path):
    def repro(*flags):
        return dangle(
            *("repro", "-", "--runs", "1", *flags),
            input="assert False\n",
            env={**environment(), "PATH": str(tmp_path)},
            preexec_fn=without_landlock,
        )

    why = "bubblewrap (bwrap) is not installed, and Landlock is not available"
    done = repro()
    assert done.returncode == 1 and f"NO SANDBOX: {why}" in done.stderr
    for flags in (["--sandbox", "require"], install(tmp_path, "lexicon").flags):
        done = repro(*flags)
        assert done.returncode == 2
        assert why in done.stderr and "Install bubblewrap" in done.stderr
        assert "give --sandbox off" in done.stderr


def test_shell_lines_never_run_and_show_runs_nothing(tmp_path):
    mark = tmp_path / "mark"
    paste = f"```\n$ touch {mark}\ntouch {mark}\nimport gc\nassert False\n```\n"
    assert outcome_of(paste, "--sandbox", "off")[0]["failed"]
    script = f"open({str(mark)!r}, 'w')\n"
    assert dangle("repro", "-", "--show", "--sandbox", "off", input=script).stdout == script
    assert not mark.exists()


@pytest.mark.parametrize("mode", ["bubblewrap", "landlock", "off"])
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("block = b'x' * (150 << 20)", "used over 100 MiB of memory"),
        ("[subprocess.Popen(['sleep', '5']) for _ in range(70)]", "started over 64 processes"),
        ("[open(str(n), 'w').truncate(100 << 20) for n in range(3)]", "wrote over 256 MiB"),
    ],
    ids=["memory", "processes", "files"],
)
def test_going_over_a_cap_is_no_finding(request, mode, script, reason):
    script = f"import subprocess, time\n{script}\ntime.sleep(5)\n"
    memory = "100" if "memory" in reason else "2000"
    variables = {} if mode == "off" else request.getfixturevalue(mode)
    flags = ("--memory", memory, "--sandbox", "off" if mode == "off" else "require")
    result, _ = outcome_of(script, *flags, **variables)
    assert (result["outcome"], result["failed"]) == ("cannot-run", False)
    assert reason in result["reason"]


def test_endless_output_is_cut_off_and_cannot_steer_the_terminal():
    script = "import sys\nwhile True:\n    print('\\x1b]0;title' * 100, file=sys.stderr)\n"
    done = dangle("repro", "-", "--runs", "1", "--timeout", "0.3", input=script)
    assert done.returncode == 2 and "still at work at the time limit" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr and len(done.stdout + done.stderr) < 5000


def test_death_by_signal_comes_through_the_sandbox(confined):
    script = "import os, signal\nsignal.signal(6, signal.SIG_DFL)\nos.abort()\n"
    assert confined(script)["finding"]["kind"] == "abort"


def test_the_cpu_time_of_confined_code_is_counted(confined):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    confined("import time\nwhile time.process_time() < 0.7:\n    pass\nassert False\n")
    assert spent() - before > 1.4  # It runs twice: under the fence, and plainly.


def test_the_scripts_of_known_bugs_are_confined_too(tmp_path):
    build, mark = install(tmp_path, "lexicon", ["merge-with-itself"]), tmp_path / "mark"
    script = "import lexicon\nit = lexicon.Lexicon('a')\nit.define('b', 1)\nit.merge(it)\n"
    known = tmp_path / "known.toml"
    known.write_text(f"[[bug]]\nid = 'old'\nscript = \"open('{mark}', 'w')\"\n")
    for mode, is_reached in ("require", False), ("off", True):
        outcome_of(script, *build.flags, "--known", known, "--sandbox", mode)
        assert mark.exists() == is_reached
