"""Enters compiled code, and carries an exception from a callback back to whoever entered it."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ._mlir_libs._mlir import execution_engine as _native

# Calling through ctypes releases the GIL.
_call_stoppably = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(
    _native.call_stoppably_address
)


@dataclass
class _Entry:
    """One stay in compiled code."""

    is_stoppable: bool
    error: BaseException | None = None


class _Thread(threading.local):
    # None while Python code runs, which may enter compiled code by a raw address.
    entry: _Entry | None = None


_thread = _Thread()


@contextlib.contextmanager
def entering(is_stoppable: bool = False) -> Iterator[None]:
    """Raises, as it ends, what a callback on this thread raised meanwhile."""
    outer, entry = _thread.entry, _Entry(is_stoppable)
    _thread.entry = entry
    try:
        yield
    finally:
        _thread.entry = outer
    if entry.error is not None:
        try:
            raise entry.error
        finally:
            entry.error = None  # Its traceback leads back here.


def call_packed(address: int, packed: Any) -> None:
    with entering(is_stoppable=True):
        _call_stoppably(address, packed)


def _python_function(callback: Any) -> Callable[..., Any] | None:
    """What a ctypes function calls, or None if that is native code. ctypes has no name for it."""
    for thunk in (callback._objects or {}).values():
        if type(thunk).__name__ == "CThunkObject":
            others = (type(thunk), type(callback)._restype_)
            parts = gc.get_referents(thunk)
            return next((p for p in parts if callable(p) and all(p is not o for o in others)), None)
    return None


def guarded(callback: Any) -> Any:
    """The same ctypes function, except that ctypes does not get to swallow its exceptions."""
    function = _python_function(callback)
    if function is None:
        return callback
    result_type = type(callback)._restype_
    nothing = result_type and result_type().value

    def run(*arguments: Any) -> Any:
        entry = _thread.entry
        if entry is not None and entry.error is not None:
            return nothing
        _thread.entry = None
        try:
            result = function(*arguments)
            if result_type is not None:
                result_type(result)  # Raises if ctypes could not return it.
            return result
        except BaseException as error:
            if entry is None:
                raise
            entry.error = error
            if entry.is_stoppable:
                _native.stop_after_callback()
            return nothing
        finally:
            _thread.entry = entry

    return type(callback)(run)
