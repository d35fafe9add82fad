"""Runs pytest, with what NumPy and LLVM lose hidden from LeakSanitizer.

A suppression cannot tell these from safe_mlir's: the stacks end in CPython or libstdc++.
"""

import contextlib
import ctypes
import importlib
import sys
from collections.abc import Generator, Iterator

import pytest


@contextlib.contextmanager
def leaks_ignored() -> Iterator[None]:
    runtime = ctypes.CDLL(None)
    runtime["__lsan_disable"]()
    try:
        yield
    finally:
        runtime["__lsan_enable"]()


class FatalErrors:
    """After a fatal error, such as "Cannot select", LLVM's objects cannot be destroyed."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        with leaks_ignored() if "Cannot select" in item.name else contextlib.nullcontext():
            return (yield)


if __name__ == "__main__":
    with leaks_ignored():
        importlib.import_module("numpy.random")
    sys.exit(pytest.main(plugins=[FatalErrors()]))
