"""For `pytest --dangle`: arms the processes that run tests, and reads their reports."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from typing import Any

import pytest

from dangle.__main__ import COMMAND
from dangle.pytest_schedulers import mend

OPTIONS = (
    "package",
    "gc",
    "fence",
    "reuse",
    "switch",
    "release",
    "known",
    "fail-on",
    "out",
    "record",
)


def is_checking(config: pytest.Config) -> bool:
    return bool(config.getoption("dangle") or config.getoption("dangle_release") == "early")


@dataclass(frozen=True)
class Finding:
    test: str
    known: str  # The reason, if it is a known bug.
    text: str


class Checks:
    """Lives in the process that the user started, which is not itself under the detectors."""

    def __init__(self, config: pytest.Config) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="dangle-")
        config.add_cleanup(self.folder.cleanup)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self.terminate)
            config.add_cleanup(self.restore_sigterm)
        self.started_at = time.monotonic()
        self.directory = config.invocation_params.dir
        self.own_environment = {**os.environ, "DANGLE_PYTHON": sys.executable}
        self.flags = ["--reports", self.folder.name]
        self.flags += [] if is_checking(config) else ["--only-record"]
        for name in OPTIONS:
            if value := config.getoption("--dangle-" + name):
                self.flags.append(f"--{name}" if value is True else f"--{name}={value}")
        self.command = [sys.executable, "-m", "pytest", *map(str, config.invocation_params.args)]
        self.unclaimed: list[Finding] = []
        self.problem = ""  # Why a run without findings proves nothing.
        self.remarks: list[str] = []
        fields = self.ask("stress-arm")
        self.environment = dict(zip(fields[::2], fields[1::2]))

    def restore_sigterm(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def terminate(self, number: int, frame: object) -> None:
        shutil.rmtree(self.folder.name, ignore_errors=True)
        self.restore_sigterm()
        signal.raise_signal(number)

    def ask(self, *arguments: str) -> list[str]:
        done = subprocess.run(
            [str(COMMAND), *arguments, *self.flags, "--", *self.command],
            capture_output=True,
            cwd=self.directory,
            env=self.own_environment,
        )
        if done.returncode != 0:
            raise pytest.UsageError(done.stderr.decode(errors="replace").strip())
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def collect(self, *flags: str) -> None:
        fields = self.ask("stress-collect", *flags)
        self.unclaimed += map(Finding, fields[::3], fields[1::3], fields[2::3])

    def explain(self, report: pytest.TestReport) -> None:
        """Puts the finding, if there is one, into the report of a test whose process died."""
        self.collect()
        # Under xdist's loadgroup, the report's name ends with "@" and the group.
        names = (report.nodeid, report.nodeid.rpartition("@")[0] or report.nodeid)
        findings = [finding for finding in self.unclaimed if finding.test in names]
        if not findings:
            return
        self.unclaimed.remove(findings[-1])
        report.longrepr = findings[-1].text
        if findings[-1].known:
            report.outcome = "skipped"
            report.wasxfail = "known to dangle: " + findings[-1].known

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.collect("--ended-after", f"{time.monotonic() - self.started_at:.6f}")
        self.problem, *self.remarks = self.ask("stress-checks")
        passed = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if passed and not all(finding.known for finding in self.unclaimed):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif self.problem and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.INTERRUPTED  # It is 2, as dangle's own failure is.

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.unclaimed:
            terminalreporter.section("dangle: in collection, in a subprocess or at exit", red=True)
        for finding in self.unclaimed:
            terminalreporter.line(finding.text)
        for remark in self.remarks:
            terminalreporter.line(f"dangle: {remark}")
        if self.problem:
            terminalreporter.line(f"dangle: {self.problem}", red=True)


class XdistController:
    """pytest-xdist already replaces a worker that dies. Its workers inherit our environment."""

    def __init__(self, config: pytest.Config, checks: Checks) -> None:
        self.config, self.checks = config, checks
        if config.option.maxworkerrestart is None:
            config.option.maxworkerrestart = "1000"
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        for name, value in checks.environment.items():
            if os.environ.get(name) != value:
                patch.setenv(name, value)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self) -> None:
        session: Any = self.config.pluginmanager.get_plugin("dsession")
        mend(session.sched)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        self.checks.explain(report)
