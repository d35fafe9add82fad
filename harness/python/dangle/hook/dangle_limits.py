"""Says what the detectors cannot see in a free-threaded build, so that no run passes for more."""

from __future__ import annotations

import sys

IS_FREE_THREADED = "t" in sys.abiflags


def limits(has_python_heap: bool) -> str:
    """`has_python_heap` is what dangle_hook_wrap_python_heap returned. Empty with the GIL."""
    if not IS_FREE_THREADED:
        return ""
    if not has_python_heap:
        return (
            "free-threaded Python whose allocator cannot be wrapped, as under ASan or -X dev: only "
            "memory from malloc is checked, and no Python object"
        )
    return (
        "free-threaded Python: a freed object that the collector tracks, or any while two threads "
        "exist, is noticed only if its type or a pointer in it is followed"
    )
