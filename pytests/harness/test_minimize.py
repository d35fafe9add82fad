"""`dangle minimize`, end to end."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

from builds import command, dangle, environment, stock
from extensions.packages import install
from long_script import long_script


def finding_of(file, build):
    done = dangle("repro", file, "--json", "--runs", "1", *build.flags)
    return json.loads(done.stdout)["results"][0]["finding"]


def test_a_long_script_shrinks_with_its_ir_and_keeps_its_cause(tmp_path):
    build = stock("jaxlib-0.1.75")  # The quickest to start.
    long, short = tmp_path / "long.py", tmp_path / "short.py"
    long.write_text(long_script())
    assert long_script().count("\n") >= 200
    done = dangle("minimize", long, "-o", short, "--runs", "1", *build.flags)
    assert done.returncode == 1, done.stderr
    assert "statements" in done.stderr
    script = short.read_text()
    assert sum(isinstance(node, ast.stmt) for node in ast.walk(ast.parse(script))) <= 12, script
    assert script.count('"demo.') == 1, script
    assert finding_of(short, build)["id"] == finding_of(long, build)["id"]


def test_the_regression_test_fails_until_the_bug_is_gone(tmp_path):
    build = install(tmp_path, "jukebox", ["track-outlives-playlist"])
    (faults,) = Path(build.python).parent.parent.glob("lib/*/site-packages/jukebox/faults.txt")
    script = (
        'import gc, jukebox\ngc.collect()\nplaylist = jukebox.Playlist("""\\\\ \n \' x""")\n'
        "playlist.add('a', 1)\ntrack = playlist[0]\ndel playlist\ntrack.title\n"
    )
    test = tmp_path / "test_crash.py"
    flags = ["--python", build.python, "--runs", "1"]
    done = dangle("minimize", "-", "--pytest", "-o", test, *flags, input=script)
    assert done.returncode == 1, done.stderr

    def run_pytest(path):
        variables = {**environment(), "PATH": path, "PYTHONPATH": faults.parent.parent}
        runner = [sys.executable, "-m", "pytest", "-q", test]
        return subprocess.run(runner, cwd=tmp_path, env=variables, capture_output=True).returncode

    paths = [os.defpath, f"{Path(command()).parent}:{os.defpath}"]
    assert "gc.collect" not in test.read_text()
    assert list(map(run_pytest, paths)) == [1, 1]
    faults.write_text("")
    assert list(map(run_pytest, paths)) == [0, 0]


def test_nothing_is_written_or_lost_without_a_failure(tmp_path):
    script, output = tmp_path / "fine.py", tmp_path / "out.py"
    text = "from safe_mlir import ir\nir.Context()\n"
    script.write_text(text)
    assert dangle("minimize", script, "-o", output, "--runs", "1").returncode == 0
    assert dangle("minimize", script, "-o", script).returncode == 2
    assert dangle("minimize", "-", "-o", output, input="import no_such_module\n").returncode == 2
    assert script.read_text() == text and not output.exists()
