"""Finds leaks and miscounted references: counts that move the same way on every repeat.

This serves the marker `dangle_leaks`. Each repeat is a whole test, so the user says how many to
make. A campaign's rule, in worker/executor/gauges.cpp, makes far more, to let unknown caches fill.
"""

from __future__ import annotations

import gc
import sys
from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import ModuleType

from .hook.dangle_extensions import is_wanted
from .paste.profiles import parts_named

_SINGLETONS = (None, True, False, NotImplemented)


def _classes_in(module: ModuleType, seen: set[ModuleType]) -> Iterator[type]:
    seen.add(module)
    for value in list(vars(module).values()):
        if issubclass(type(value), type) and value.__module__ != "builtins":
            yield value
        elif type(value) is ModuleType and value.__spec__ is None and value not in seen:
            yield from _classes_in(value, seen)


def _binding_classes() -> set[type]:
    """Those of the extension modules, with the classes that their packages derive from them."""
    classes: set[type] = set()
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".so") and is_wanted(name, file, ""):
            package = name.partition(".")[0]
            waiting = list(_classes_in(module, set()))
            for cls in waiting:
                if cls not in classes and package.lstrip("_") in str(cls.__module__):
                    classes.add(cls)
                    waiting += type.__subclasses__(cls)
    return classes


def handles_in(namespace: Mapping[str, object]) -> dict[str, object]:
    """The variables that hold an object of a binding."""
    classes = _binding_classes()
    return {name: it for name, it in namespace.items() if classes.intersection(type(it).__mro__)}


def _gauges(watched: Mapping[str, object]) -> dict[str, Callable[[], int]]:
    gauges: dict[str, Callable[[], int]] = {}
    for cls in _binding_classes():
        # Each instance holds a reference to its class, even one that the collector cannot see.
        label = f"{cls.__module__}.{cls.__name__}: instances and references"
        gauges[label] = partial(sys.getrefcount, cls)
    for profile in parts_named("gauges", ()):
        gauges.update(profile.gauges())
    for name, value in {**{repr(one): one for one in _SINGLETONS}, **watched}.items():
        if not isinstance(value, int) or isinstance(value, bool):  # Small numbers are shared.
            gauges[f"references to {name}"] = partial(sys.getrefcount, value)
    return gauges


def measure(
    call: Callable[[], object], watched: Mapping[str, object], repeats: int = 5, warmup: int = 2
) -> list[str]:
    """Describes each count that rose on every one of `repeats` calls, or fell on every one."""
    if repeats < 2 or warmup < 0:
        raise ValueError("dangle_leaks needs repeats of at least 2, and a warmup of at least 0")
    for _ in range(warmup):
        call()
    gauges = _gauges(watched)
    # Arrays, because a list of readings would itself hold references.
    readings = {name: array("q", [0] * (repeats + 1)) for name in gauges}
    clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
    for repeat in range(repeats + 1):
        if repeat:
            call()
        gc.collect()
        gc.collect()  # For what the finalizers of the first let go.
        clear_caches()
        for name, gauge in gauges.items():
            readings[name][repeat] = gauge()
    drifts = []
    for name, values in readings.items():
        changes = [values[index + 1] - values[index] for index in range(repeats)]
        if min(changes) > 0 or max(changes) < 0:
            drifts.append(f"{name}: {', '.join(f'{change:+}' for change in changes)}")
    return drifts
