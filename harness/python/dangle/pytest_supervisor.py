"""For `pytest --dangle` without xdist: runs the suite in a child, and starts another if it dies.

All tests share one process until a crash, since the bugs looked for pass from one test to another.
"""

from __future__ import annotations

import builtins
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import pytest

from dangle.pytest_checks import Checks

CHANNEL_VARIABLE = "DANGLE_PYTEST_CHANNEL"
_PR_SET_PDEATHSIG = 1
# Unlike `python -m pytest`, the pytest command leaves the current folder off the module path.
_AS_COMMAND = (
    "import sys; sys.path[:] = filter(None, sys.path); import pytest; sys.exit(pytest.main())"
)


class Supervised:
    """In the child: leaves out the tests that have run, and sends what happens to the parent."""

    def __init__(self, descriptor: str) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        self.channel = socket.socket(fileno=int(descriptor))
        self.channel.set_inheritable(False)
        with self.channel.makefile() as lines:
            self.done = set(json.loads(lines.readline()))

    def send(self, *message: object) -> None:
        self.channel.sendall(json.dumps(message, default=repr).encode() + b"\n")

    def send_report(self, kind: str, report: object) -> None:
        hook = self.config.hook
        self.send(kind, hook.pytest_report_to_serializable(config=self.config, report=report))

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self.config = config

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # The parent prints. Other plugins expect a reporter, so this one is silenced, not removed.
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        if reporter is not None:
            nowhere = open(os.devnull, "w", errors="replace")  # noqa: SIM115
            self.config.add_cleanup(nowhere.close)
            reporter._tw._file = nowhere

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and not self.done:
            self.send_report("collect_report", report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.send("collected", len(session.items))
        session.items[:] = [item for item in session.items if item.nodeid not in self.done]

    def pytest_runtest_logstart(self, nodeid: str, location: object) -> None:
        self.send("start", nodeid, location)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.send_report("report", report)

    def pytest_runtest_logfinish(self) -> None:
        self.send("finish")

    def pytest_warning_recorded(self, warning_message: Any, when: str, nodeid: str) -> None:
        if when == "runtest" or (when == "collect" and not self.done):
            text, category = str(warning_message.message), warning_message.category.__name__
            place = warning_message.filename, warning_message.lineno
            self.send("warning", text, category, place, when, nodeid)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.send("ended", int(exitstatus))


class Supervisor:
    """In the parent: collects nothing itself, and passes the child's reports to the plugins."""

    def __init__(self, config: pytest.Config, checks: Checks) -> None:
        self.config, self.checks = config, checks
        self.done: list[str] = []
        self.running: dict[str, Any] | None = None  # The nodeid and location of a test.
        self.exit_status: int | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.session = session
        status = self.run_child()
        while self.running is not None:
            self.fail_running_test(self.running, status)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if len(self.done) >= session.testscollected:
                return True
            status = self.run_child()
        if self.exit_status is None:
            pytest.exit(f"the process that runs the tests {_ending(status)} outside any test", 1)
        if self.exit_status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            if self.exit_status != pytest.ExitCode.TESTS_FAILED:
                pytest.exit("the tests could not be run to the end", self.exit_status)
            session.testsfailed = max(session.testsfailed, 1)
        return True

    def run_child(self) -> int:
        main = getattr(sys.modules["__main__"].__spec__, "name", None)
        start = ["-m", "pytest"] if main == "pytest.__main__" else ["-c", _AS_COMMAND]
        ours, theirs = socket.socketpair()
        with theirs:
            child = subprocess.Popen(
                [sys.executable, *start, *self.config.invocation_params.args],
                cwd=self.config.invocation_params.dir,
                env={**self.checks.environment, CHANNEL_VARIABLE: str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
            )
        with ours, child:
            try:
                for kind, *values in _converse(ours, child, json.dumps(self.done)):
                    getattr(self, "on_" + kind)(*values)
                    if kind == "start" and self.session.shouldfail:
                        raise self.session.Failed(self.session.shouldfail)
                return child.wait()
            finally:
                child.kill()

    def fail_running_test(self, test: dict[str, Any], status: int) -> None:
        text = f"The process {_ending(status)} during this test."
        report = pytest.TestReport(
            **test, keywords={}, outcome="failed", longrepr=text, when="call"
        )
        self.checks.explain(report)
        self.config.hook.pytest_runtest_logreport(report=report)
        # Report writers such as JUnit's close a test's entry at its teardown.
        end = pytest.TestReport(
            **test, keywords={}, outcome="passed", longrepr=None, when="teardown"
        )
        self.config.hook.pytest_runtest_logreport(report=end)
        self.on_finish()

    def restore(self, data: object) -> Any:
        report = self.config.hook.pytest_report_from_serializable(config=self.config, data=data)
        if isinstance(report.longrepr, list):  # A skip's tuple, which JSON has no form for.
            report.longrepr = tuple(report.longrepr)
        return report

    def on_collect_report(self, data: object) -> None:
        self.config.hook.pytest_collectreport(report=self.restore(data))

    def on_collected(self, count: int) -> None:
        self.session.testscollected = self.session.testscollected or count

    def on_start(self, nodeid: str, location: list[Any]) -> None:
        self.running = {"nodeid": nodeid, "location": tuple(location)}
        self.done.append(nodeid)
        self.config.hook.pytest_runtest_logstart(**self.running)

    def on_report(self, data: object) -> None:
        self.config.hook.pytest_runtest_logreport(report=self.restore(data))

    def on_finish(self) -> None:
        self.config.hook.pytest_runtest_logfinish(**(self.running or {}))
        self.running = None

    def on_warning(self, text: str, name: str, place: list[Any], when: str, nodeid: str) -> None:
        category = getattr(builtins, name, None) or type(name, (Warning,), {})
        message = warnings.WarningMessage(text, category, *place)
        self.config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": message, "when": when, "nodeid": nodeid, "location": None}
        )

    def on_ended(self, status: int) -> None:
        self.exit_status, self.running = status, None


def _ending(status: int) -> str:
    return f"died ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"


def _converse(channel: socket.socket, child: subprocess.Popen[bytes], first: str) -> Iterator[Any]:
    """Sends one line, then yields messages until the child ends, whoever else holds its socket."""
    pending = b""
    try:
        channel.sendall(first.encode() + b"\n")
        channel.settimeout(0.2)
        while True:
            ended = child.poll() is not None
            try:
                data = channel.recv(1 << 20)
            except socket.timeout:
                if ended:
                    return
                continue
            if not data:
                return
            *lines, pending = (pending + data).split(b"\n")
            yield from map(json.loads, lines)
    except ConnectionError:
        return
