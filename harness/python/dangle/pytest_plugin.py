"""The pytest plugin: `pytest --dangle`, and the marker `dangle_leaks`."""

from __future__ import annotations

import inspect
import os
from typing import Any

import pytest

from dangle import drift
from dangle.pytest_checks import OPTIONS, Checks, XdistController, is_checking
from dangle.pytest_supervisor import CHANNEL_VARIABLE, Supervised, Supervisor


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("dangle", "object-lifetime bugs in extension modules").addoption
    add("--dangle", action="store_true", help="fail a test at its first bad access to memory")
    add("--dangle-package", metavar="NAME", help="the package to check (default: any imported)")
    add("--dangle-gc", choices=["off", "often", "always"], help="force garbage collection")
    add(
        "--dangle-fence",
        choices=["native", "ir", "all"],
        help="fence what the packages allocate (default), or all memory",
    )
    add("--dangle-release", choices=["early", "never"], help="drop variables after their last use")
    add("--dangle-reuse", action="store_true", help="hand freed addresses out again at once")
    add("--dangle-switch", action="store_true", help="switch threads as often as possible")
    add("--dangle-known", metavar="FILE", help="findings listed here count as expected failures")
    add("--dangle-fail-on", metavar="LABEL,...", help="fail only on these classes or origins")
    add("--dangle-record", metavar="DIR", help="store the tests' calls here, for dangle fuzz")
    add("--dangle-out", metavar="DIR", help="save findings here")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "dangle_leaks(repeats=5, warmup=2): run the test again and again, and fail it if objects "
        "leak or a reference count drifts on every repeat",
    )
    is_wanted = is_checking(config) or config.getoption("dangle_record")
    if not is_wanted or hasattr(config, "workerinput"):
        return
    if config.getoption("collectonly") or config.getoption("help"):
        return
    if config.getoption("usepdb") or config.getoption("trace"):
        raise pytest.UsageError("--dangle cannot start a debugger; use dangle stress -- pytest")
    if CHANNEL_VARIABLE in os.environ:
        config.pluginmanager.register(Supervised(os.environ.pop(CHANNEL_VARIABLE)))
        return
    checks = Checks(config)
    config.pluginmanager.register(checks)
    distributed = config.getoption("dist", "no") != "no" and config.getoption("tx", None)
    config.pluginmanager.register((XdistController if distributed else Supervisor)(config, checks))


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """A project may keep its settings in `addopts`, so they are no error without --dangle."""
    given = [name for name in OPTIONS if config.getoption("--dangle-" + name)]
    if given and not (is_checking(config) or config.getoption("dangle_record")):
        terminalreporter.line(f"dangle: nothing was checked: --dangle-{given[0]} needs --dangle")


# Last, so that it is reached only once the test has passed.
@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    marker = item.get_closest_marker("dangle_leaks")
    if marker is None or not isinstance(item, pytest.Function):
        return
    # unittest's tests need their setUp, and calling an async test would not run its body.
    if type(item).runtest is not pytest.Function.runtest or inspect.iscoroutinefunction(item.obj):
        item.warn(pytest.PytestWarning("dangle_leaks cannot repeat this kind of test"))
        return
    arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
    watched = {**drift.handles_in(getattr(item.obj, "__globals__", {})), **arguments}
    drifts = drift.measure(lambda: item.obj(**arguments), watched, *marker.args, **marker.kwargs)
    if drifts:
        pytest.fail("dangle: on every repeat of this test,\n  " + "\n  ".join(drifts), False)
