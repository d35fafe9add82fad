"""Evidence of a memory error from tools that share nothing with the fence."""

from __future__ import annotations

import re
import signal
import subprocess
import tempfile
from pathlib import Path

from builds import ROOT, environment

MEMORY_KINDS = {"use-after-free", "double-free", "uninitialized", "crash"}
UNCONFIRMED = "NOT CONFIRMED"
FATAL_SIGNALS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL}
CONFINED = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent"
FORKS = ROOT / "harness/python/dangle/hook/dangle_forks.py"
# Importing takes most of valgrind's time, so it is done once, and each script gets a fork.
FORKING = f"""
import gc, os, runpy, signal, sys
import_for = runpy.run_path({str(FORKS)!r})["import_for"]
for script in sys.argv[1:]:
    import_for(script)
gc.freeze()
for number, script in enumerate(sys.argv[1:]):
    if (child := os.fork()) == 0:
        os.symlink(f"{{os.getpid()}}.log", f"script-{{number}}")
        signal.alarm(60)
        runpy.run_path(script, run_name="__main__")
        break
    os.waitpid(child, 0)
else:
    os._exit(0)
"""


def _run(scratch: str, seconds: int, *command: object, **settings: str) -> int:
    confined = [*CONFINED.split(), "--bind", scratch, scratch, "--chdir", scratch]
    return subprocess.run(
        list(map(str, [*confined, "timeout", seconds, *command])),
        env=environment() | {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": scratch} | settings,
        capture_output=True,
    ).returncode


def _blames_binding(log: Path) -> bool:
    """Python and the loader have some reports too."""
    return log.exists() and any(
        re.search("Invalid (read|write|free)|Use of uninitialised value", text)
        and re.search(r"(?i)mlir::|libmlir|site-packages/|\.cpp:|free'd", text)
        and "dl-load.c" not in text
        for text in re.split(r"==\d+== \n", log.read_text(errors="replace"))
    )


def independent_evidence(python: str, scripts: list[Path]) -> dict[Path, str]:
    evidence = {}
    with tempfile.TemporaryDirectory() as scratch:
        for script in scripts:
            if _run(scratch, 20, python, script.resolve()) - 128 in FATAL_SIGNALS:
                evidence[script] = "plain crash"
        if rest := [script for script in scripts if script not in evidence]:
            valgrind = "valgrind", "--quiet", "--vgdb=no", f"--log-file={scratch}/%p.log"
            command = *valgrind, python, "-c", FORKING, *(script.resolve() for script in rest)
            _run(scratch, 300 + 60 * len(rest), *command, PYTHONMALLOC="malloc")
        for number, script in enumerate(rest):
            is_seen = _blames_binding(Path(scratch, f"script-{number}"))
            evidence[script] = "valgrind" if is_seen else UNCONFIRMED
    return evidence
