"""What a pasted script can and cannot reach. The files and the server are this test's own."""

import json
import socket
import subprocess

import pytest
from builds import dangle, environment


def outcome_of(script, *flags, **variables):
    flags = ("--json", "--runs", "1", *flags)
    done = dangle("repro", "-", *flags, input=script, env={**environment(), **variables})
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["results"][0], done.stderr


@pytest.fixture
def bubblewrap():
    trial = "bwrap --unshare-all --ro-bind / / --proc /proc true"
    if subprocess.run(trial, shell=True, capture_output=True).returncode:
        pytest.skip("bubblewrap does not work here")


def test_files_network_and_environment_are_out_of_reach(bubblewrap, tmp_path):
    home, shared = tmp_path / "home", tmp_path / "shared"
    for folder in (home, shared):
        folder.mkdir()
        (folder / "note").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"""\
import os, socket
def works(step):
    try:
        return bool(step())
    except (OSError, KeyError):
        return False
steps = dict(
    home=lambda: open({str(home / "note")!r}),
    network=lambda: socket.create_connection({server.getsockname()!r}),
    read_shared=lambda: open({str(shared / "note")!r}),
    write_shared=lambda: open({str(shared / "new")!r}, "w"),
    scratch=lambda: open("new", "w"),
    secret=lambda: os.environ["TEST_SECRET"],
    passed=lambda: os.environ["TEST_PASSED"],
)
assert False, " ".join(name for name, step in steps.items() if works(step))
"""

        def reached(mode):
            flags = ("--sandbox", mode, "--share", shared, "--env", "TEST_PASSED")
            variables = {"HOME": str(home), "TEST_SECRET": "1", "TEST_PASSED": "1"}
            result, said = outcome_of(script, *flags, **variables)
            assert result["sandboxed"] == (mode == "require") == ("NO SANDBOX" not in said)
            return result["finding"]["detail"]

        assert reached("require") == "read_shared scratch passed"
        assert not (shared / "new").exists()
        assert reached("off") == "home network read_shared write_shared scratch passed"


def test_a_missing_bubblewrap_is_said_plainly(tmp_path):
    without = {**environment(), "PATH": str(tmp_path)}
    done = dangle("repro", "-", "--runs", "1", input="assert False\n", env=without)
    assert done.returncode == 1
    assert "NO SANDBOX: bubblewrap (bwrap) is not installed" in done.stderr
    done = dangle("repro", "-", "--sandbox", "require", input="assert False\n", env=without)
    assert done.returncode == 2 and "not installed" in done.stderr


def test_shell_lines_never_run_and_show_runs_nothing(tmp_path):
    mark = tmp_path / "mark"
    paste = f"```\n$ touch {mark}\ntouch {mark}\nimport gc\nassert False\n```\n"
    assert outcome_of(paste, "--sandbox", "off")[0]["failed"]
    script = f"open({str(mark)!r}, 'w')\n"
    assert dangle("repro", "-", "--show", "--sandbox", "off", input=script).stdout == script
    assert not mark.exists()


@pytest.mark.parametrize("mode", ["auto", "off"])
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("block = b'x' * (150 << 20)", "used over 100 MiB of memory"),
        ("[subprocess.Popen(['sleep', '5']) for _ in range(70)]", "started over 64 processes"),
        ("[open(str(n), 'w').truncate(100 << 20) for n in range(3)]", "wrote over 256 MiB"),
    ],
    ids=["memory", "processes", "files"],
)
def test_going_over_a_cap_is_no_finding(mode, script, reason):
    script = f"import subprocess, time\n{script}\ntime.sleep(5)\n"
    memory = "100" if "memory" in reason else "2000"
    result, _ = outcome_of(script, "--memory", memory, "--sandbox", mode)
    assert (result["outcome"], result["failed"]) == ("cannot-run", False)
    assert reason in result["reason"]


def test_endless_output_ends_as_a_hang_and_cannot_steer_the_terminal():
    script = "import sys\nwhile True:\n    print('\\x1b]0;title' * 100, file=sys.stderr)\n"
    done = dangle("repro", "-", "--runs", "1", "--timeout", "0.3", input=script)
    assert done.returncode == 1 and "hang" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr and len(done.stdout + done.stderr) < 5000


def test_death_by_signal_comes_through_the_sandbox():
    script = "import os, signal\nsignal.signal(6, signal.SIG_DFL)\nos.abort()\n"
    assert outcome_of(script)[0]["finding"]["kind"] == "abort"
