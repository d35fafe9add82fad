"""`pytest --dangle` and the leak marker, on suites that use a stock build."""

import json
import signal
import subprocess
import sys
import textwrap
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from builds import ROOT, dangle, environment, stock
from suites import Project

PRELUDE = """\
import ctypes, os, pytest, subprocess, sys, warnings
from jaxlib.mlir import ir
kept = []
def parse():
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse('"x.op"() : () -> ()' * 5, context)
"""
TWO_CRASHES = """
    def test_frees(): kept.append(parse().body.operations[0])
    def test_uses(): str(kept[0])
    def test_goes_on(): warnings.warn("heard in the parent")
    def test_exits(): os._exit(9)
    def test_fails(): assert 2 + 2 == 5
    @pytest.mark.skip("not today")
    def test_skips(): pass
"""


@pytest.fixture
def suite(tmp_path):
    """Runs pytest in jaxlib's environment, which borrows pytest and the plugin from ours."""
    python = stock("jaxlib-0.10.2").python
    borrowed = tmp_path / "borrowed"
    borrowed.mkdir()
    for entry in Path(pytest.__file__).parent.parent.iterdir():
        if not entry.name.startswith(("numpy", "dangle", "safe_mlir")):
            (borrowed / entry.name).symlink_to(entry)
    env = {
        **environment(),
        "PYTHONPATH": f"{ROOT / 'build/release/python'}:{borrowed}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    env = {name: value for name, value in env.items() if not name.startswith("PYTEST_XDIST")}

    def run(body, *options, under_stress=False):
        (tmp_path / "test_suite.py").write_text(PRELUDE + textwrap.dedent(body))
        arguments = [
            python,
            "-m",
            "pytest",
            "-p",
            "dangle.pytest_plugin",
            "test_suite.py",
            *options,
        ]
        if under_stress:
            return dangle("stress", "--", *arguments, cwd=tmp_path, env=env)
        return subprocess.run(
            arguments, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )

    return run


def long_suite():
    """Test 7 leaves a Module in a cycle, and test 480 prints one of its ops."""
    bodies = dict.fromkeys(range(500), "assert parse().operation.verify()")
    bodies[7] = "ring = [parse()]; ring.append(ring); kept.append(ring[0].body.operations[2])"
    bodies[480] = "str(kept[0])"
    return "".join(f"def test_{number}(): {body}\n" for number, body in bodies.items())


def test_names_both_tests_in_a_long_suite(suite, tmp_path):
    done = suite(long_suite(), "--dangle", "--dangle-out=out")
    assert done.returncode == 1
    assert "1 failed, 499 passed" in done.stdout
    assert "test_suite.py::test_7)" in done.stdout
    [path] = tmp_path.glob("out/findings/*/finding.json")
    sites = json.loads(path.read_text())["sites"]
    assert sites["freed"]["test"] == "test_suite.py::test_7"
    assert sites["used"]["test"] == "test_suite.py::test_480"


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "xdist"])
def test_a_crash_fails_one_test_and_the_run_goes_on(suite, tmp_path, options):
    done = suite(TWO_CRASHES, "--dangle", "--junitxml=junit.xml", "-rs", *options)
    assert done.returncode == 1
    assert "3 failed, 2 passed, 1 skipped" in done.stdout, done.stdout + done.stderr
    assert done.stdout.count("test session starts") == 1
    for words in ("heard in the parent", "not today", "assert (2 + 2) == 5"):
        assert words in done.stdout
    case = ElementTree.parse(tmp_path / "junit.xml").find(".//testcase[@name='test_uses']")
    assert "use-after-free" in case[0].text
    assert "test_frees" in case[0].text


CRASHES_IN_A_GROUP = """
    pytestmark = pytest.mark.xdist_group("all")
    def test_first(): str(parse().body.operations[0])
    def test_between(): pass
    def test_last(): str(parse().body.operations[0])
"""


@pytest.mark.parametrize("mode", ["loadfile", "loadgroup", "each"])
def test_each_test_runs_once_in_every_xdist_mode(suite, mode):
    flags = ["-p", "xdist.plugin", "-n", "1", "--dist", mode, "--max-worker-restart", "4"]
    done = suite(CRASHES_IN_A_GROUP, "--dangle", *flags)
    assert (done.returncode, "2 failed, 1 passed" in done.stdout) == (1, True), done.stdout
    assert done.stdout.count("use-after-free, ") >= 2
    assert "crashed while running" not in done.stdout


def test_the_pytest_command_makes_no_deprecated_call_and_tidies_up_when_terminated(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "test_it.py").write_text(
        "import os, signal, time\n"
        "def test_it(): os.kill(os.getppid(), signal.SIGTERM); time.sleep(600)\n"
    )
    env = {
        "PYTHONPATH": str(ROOT / "build/release/python"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONWARNINGS": "error::DeprecationWarning,error::PendingDeprecationWarning",
        "TMPDIR": str(tmp_path / "tmp"),
    }
    arguments = [Path(sys.executable).with_name("pytest"), "-p", "dangle.pytest_plugin", "--dangle"]
    done = subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == -signal.SIGTERM, done.stdout + done.stderr
    assert list((tmp_path / "tmp").iterdir()) == []


def test_exitfirst_and_known_findings(suite, tmp_path):
    done = suite(TWO_CRASHES, "--dangle", "--dangle-out=out", "-x")
    assert "1 failed, 1 passed" in done.stdout
    dangle("accept", "out", "--known", "known.toml", "--reason", "reported", cwd=tmp_path)
    done = suite(TWO_CRASHES, "--dangle", "--dangle-known=known.toml", "-k", "frees or uses")
    assert done.returncode == 0
    assert "1 passed, 1 xfailed" in done.stdout


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("def test_fine(): print('shown', parse())", 0, "shown module"),
        ("def test_enters(): ir.Context().__enter__()", 1, "or at exit"),
        ("op = parse().body.operations[0]; str(op)", 1, "use-after-free"),
        ("import absent_module", 2, "No module named 'absent_module'"),
        ("", 5, "no tests ran"),
    ],
)
def test_exit_status(suite, body, status, words):
    done = suite(body, "--dangle", "-s")
    assert (done.returncode, words in done.stdout) == (status, True), done.stdout + done.stderr


def test_stress_names_tests_without_the_plugins_option(suite):
    done = suite(TWO_CRASHES, under_stress=True)
    assert done.returncode == 1
    assert "test_suite.py::test_frees" in done.stdout
    assert "test_suite.py::test_uses" in done.stdout


def test_the_marker_finds_leaks_and_drift(suite):
    body = """
        pytestmark = pytest.mark.dangle_leaks(repeats=4)
        shared = parse()
        def test_clean(tmp_path): type("Local", (ir.OpView,), {}); str(shared), str(parse())
        def test_caches_once(): kept or kept.append(parse())
        def test_leaks():
            context = ir.Context()
            context.attach_diagnostic_handler(lambda _: context)
        def test_drifts(): ctypes.pythonapi.Py_IncRef(ctypes.py_object(shared))
    """
    done = suite(body)
    assert "2 failed, 2 passed" in done.stdout, done.stdout
    assert "live contexts: +1, +1, +1, +1" in done.stdout
    assert "references to shared: +1, +1, +1, +1" in done.stdout


def test_the_marker_says_that_it_cannot_repeat_an_async_test(suite, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import asyncio\ndef pytest_pyfunc_call(pyfuncitem):\n"
        "    asyncio.run(pyfuncitem.obj())\n    return True\n"
    )
    done = suite("""
        @pytest.mark.dangle_leaks
        async def test_leaks(): kept.append(parse())
    """)
    assert "dangle_leaks cannot repeat this kind of test" in done.stdout


def test_a_setting_alone_says_that_nothing_was_checked(suite):
    done = suite("def test_passes(): parse()", "--dangle-package=jaxlib.mlir")
    assert done.returncode == 0
    assert "dangle: nothing was checked: --dangle-package needs --dangle" in done.stdout


def test_bad_options_are_usage_errors(tmp_path):
    arguments = ["-p", "dangle.pytest_plugin", "--dangle", "--dangle-known=absent.toml"]
    env = {"PYTHONPATH": str(ROOT / "build/release/python"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments], cwd=tmp_path, env=env, capture_output=True
    )
    assert done.returncode == 4
    assert b"absent.toml" in done.stderr


def test_says_what_it_checked_and_fails_on_only_some_classes(tmp_path):
    project = Project(tmp_path, "jukebox", ["cover-after-replace"])
    project.write(
        test_it="""
        import jukebox
        def test_cover():
            playlist = jukebox.Playlist("road trip")
            cover = playlist.cover
            playlist.cover = jukebox.Cover("sunset")
            cover.caption
        """
    )
    done = project.with_plugin("--dangle", "--dangle-fence=native", "--dangle-fail-on=lifetime")
    assert (done.returncode, "1 failed" in done.stdout) == (1, True), done.stdout
    assert "dangle: checked the extension modules of jukebox" in done.stdout
    assert "nothing was checked" not in done.stdout
    done = project.with_plugin("--dangle", "--dangle-fail-on=constructor")
    assert (done.returncode, "1 xfailed" in done.stdout) == (0, True), done.stdout


def test_does_not_pass_if_its_package_was_never_imported(tmp_path):
    project = Project(tmp_path, "jukebox")
    project.write(test_it="def test_idle(): pass")
    done = project.with_plugin("--dangle", "--dangle-package=jukebox")
    assert (done.returncode, "nothing was checked" in done.stdout) == (2, True), done.stdout
