"""What a cut file, a signal or a shortage does to a command."""

import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest
from builds import SAFE_MLIR, command, dangle, environment, stock
from extensions.packages import install
from result_folders import write_finding, write_summary

WAITS = "import safe_mlir.ir, time\nopen('started', 'w').close()\ntime.sleep(600)\n"


def test_a_campaign_goes_on_in_a_folder_with_cut_files(tmp_path):
    write_finding(tmp_path, "cut")
    write_summary(tmp_path)
    for file in ("summary.json", "findings/cut/finding.json"):
        os.truncate(tmp_path / file, 30)
    flags = ["--time", "0.3", "--jobs", "1", "--no-discovery", "--out", tmp_path]
    done = dangle("fuzz", *SAFE_MLIR.flags, *flags)
    assert done.returncode == 0, done.stderr
    for name in ("summary.json", "cut/finding.json"):
        assert f"{name}: it is cut short after 30 bytes; it is set aside" in done.stderr
        assert (tmp_path / "damaged" / name).stat().st_size == 30
    assert (tmp_path / "damaged/cut/repro.py").exists()
    assert f"Set aside as damaged: {tmp_path}/damaged/cut" in done.stdout
    assert json.loads((tmp_path / "summary.json").read_text())["findings"] == []


def test_comparing_with_a_damaged_folder_does_not_make_it_pass(tmp_path):
    write_finding(tmp_path, "cut")
    write_summary(tmp_path)
    os.truncate(tmp_path / "findings/cut/finding.json", 30)
    done = dangle("repro", "-", "--known", tmp_path, input="Segmentation fault (core dumped)\n")
    assert "it is cut short after 30 bytes; it is left out" in done.stderr
    assert dangle("report", tmp_path, "--check").returncode == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda it: it.name)
def test_a_signal_leaves_no_temporary_folder(tmp_path, number):
    (tmp_path / "waits.py").write_text(WAITS)
    scratch = tmp_path / "tmp"
    (scratch / "dangle-of-another-run").mkdir(parents=True)
    with subprocess.Popen(
        [command(), "repro", tmp_path / "waits.py", *SAFE_MLIR.flags, "--timeout", "600"],
        env={**environment(), "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        started = False
        while process.poll() is None and not started:
            time.sleep(0.02)
            with contextlib.suppress(FileNotFoundError):
                started = any(scratch.glob("*/started"))
        process.send_signal(number)
    assert process.returncode == -number
    assert os.listdir(scratch) == ["dangle-of-another-run"]


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        (resource.RLIMIT_NOFILE, 12, "File descriptors ran out: raise the limit of 12 (ulimit -n)"),
        (resource.RLIMIT_AS, 60 << 20, "Memory ran out: raise the limit of 60 MiB (ulimit -v)"),
    ],
    ids=["descriptors", "memory"],
)
def test_a_shortage_is_named(limit, value, cause):
    done = dangle(
        *("repro", "-", *SAFE_MLIR.flags),
        input="from safe_mlir import ir\nir.Context()\n",
        preexec_fn=lambda: resource.setrlimit(limit, (value, value)),
    )
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("size", [4096, 2 << 20], ids=["at the start", "on the way"])
def test_a_full_temporary_folder_is_named(tmp_path, size):
    box = ["bwrap", "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", tmp_path]
    if not shutil.which("bwrap") or subprocess.run([*box, "true"]).returncode != 0:
        pytest.skip("bubblewrap cannot make a small file system here")
    fills = ["dd", "if=/dev/zero", f"of={tmp_path}/big", "bs=1M", "count=3", "status=none"]
    done = subprocess.run(
        [*box, command(), "stress", "--", *fills],
        env={**environment(), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, f"folder {tmp_path} is full" in done.stderr) == (2, True), done.stderr


def test_a_shortage_while_a_build_is_imported_is_named():
    done = dangle(
        *("doctor", *stock("jaxlib-0.10.2").flags),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2),
    )
    assert (done.returncode, "Memory ran out" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("name", ["fuzz", "doctor", "repro"])
@pytest.mark.parametrize(
    ("line", "complaints"),
    [
        ("raise SystemExit(0)", ["exits as it is imported|SystemExit: 0"]),
        ("import os; os._exit(0)", ["exited without a word"]),
        ("raise OSError('no licence\\nfor this host')", ["OSError: no licence", "for this host"]),
    ],
    ids=["exits", "exits at once", "raises"],
)
def test_a_package_that_fails_on_import_says_how(tmp_path, name, line, complaints):
    build = install(tmp_path, "lexicon")
    (start,) = tmp_path.glob("*/lib/*/site-packages/lexicon/__init__.py")
    start.write_text(f"{start.read_text()}{line}\n")
    flags = ["-", *build.flags] if name == "repro" else build.flags
    done = dangle(name, *flags, input="import lexicon\nlexicon.Lexicon('a')\n", cwd=tmp_path)
    assert done.returncode == 2
    assert all(re.search(it, done.stderr) for it in complaints), done.stderr
