"""Puts the tap on a binding in the probe and the fork server, which run without the hook."""

from __future__ import annotations

import ctypes
import os

from dangle.hook import dangle_extensions, dangle_limits, dangle_tap


def start(package: str, notes: list[str] | None = None) -> dangle_tap.Tap | None:
    """Call before the package is imported. None in a process that was started without the fence.

    Adds to `notes` what the detector cannot see in this interpreter.
    """
    if "DANGLE_LIBRARY" not in os.environ:
        return None
    library = ctypes.PyDLL(os.environ["DANGLE_LIBRARY"], mode=os.RTLD_NOLOAD)
    tap = dangle_tap.Tap(library)
    library.dangle_hook_watch()
    library.dangle_hook_lines()
    if dangle_limits.IS_FREE_THREADED:  # Any other is made to call malloc for each object.
        limits = dangle_limits.limits(library.dangle_hook_wrap_python_heap())
        if notes is not None:
            notes.append(limits)
    dangle_extensions.follow(package, lambda module, name, _: tap.adopt_extension(module, name))
    return tap
