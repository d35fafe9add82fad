"""A pytest plugin that the hook supplies, for early release and for running only some tests."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.runner import runtestprotocol

if TYPE_CHECKING:
    from dangle.hook.dangle_notes import add_to_note, chosen_tests, leave_note, setting
    from dangle.hook.dangle_sources import allow_releases
else:
    from dangle_notes import add_to_note, chosen_tests, leave_note, setting
    from dangle_sources import allow_releases

# To rewrite assertions, pytest would compile each test file where the hook cannot see it.
VARIABLES = {"PYTEST_PLUGINS": (",", __name__), "PYTEST_ADDOPTS": (" ", "--assert=plain")}
_earlier = {name: os.environ.get(name) for name in VARIABLES}


def plug_in() -> None:
    for name, (separator, value) in VARIABLES.items():
        os.environ[name] = separator.join(filter(None, [_earlier[name], value]))


def pytest_configure() -> None:
    """A child that runs without the hook could not import this."""
    for name, value in _earlier.items():
        os.environ.pop(name, None)
        os.environ.update({} if value is None else {name: value})


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if chosen := chosen_tests():
        items[:] = [item for item in items if item.nodeid in chosen]


_may_release = [bool(setting("RELEASE"))]


@contextlib.contextmanager
def _holding_back() -> Iterator[None]:
    _may_release.append(False)
    allow_releases(False)
    try:
        yield
    finally:
        _may_release.pop()
        allow_releases(_may_release[-1])


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any) -> Iterator[None]:
    """A wider fixture that a release had spoiled would spoil a test's second run too."""
    with contextlib.nullcontext() if fixturedef.scope == "function" else _holding_back():
        yield


def _run_again(item: Any, nextitem: pytest.Item | None) -> list[pytest.TestReport]:
    for name in ("last_exc", "last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    if isinstance(item, pytest.Function):  # So that a method gets a new object of its class.
        vars(item).pop("_instance", None)
        vars(item)["_obj"] = None
    with _holding_back():
        reports: list[pytest.TestReport] = runtestprotocol(item, log=False, nextitem=nextitem)
    return reports


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    if not setting("RELEASE"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    if any(report.failed for report in reports):
        reports = _run_again(item, nextitem)
        if any(report.failed for report in reports):
            leave_note("fails-without-release")
        else:
            add_to_note("spoiled-tests", item.nodeid)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
