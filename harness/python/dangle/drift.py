"""Finds leaks and miscounted references: counts that move the same way on every repeat."""

from __future__ import annotations

import gc
import sys
from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

_SINGLETONS = (None, True, False, NotImplemented)


def _binding_classes() -> Iterator[tuple[str, type]]:
    for name, ir in list(sys.modules.items()):
        if name.endswith(".ir") and hasattr(ir, "Context") and hasattr(ir, "InsertionPoint"):
            package = name[: -len("ir")]
            for part in ("ir", "passmanager", "execution_engine"):
                for label, value in vars(sys.modules.get(package + part, ir)).items():
                    if isinstance(value, type) and value.__module__.startswith(package):
                        yield label, value
                        if label == "OpView":
                            ops: list[type] = value.__subclasses__()
                            yield from ((op.__name__, op) for op in ops)


def handles_in(namespace: Mapping[str, object]) -> dict[str, object]:
    """The variables that hold an object of a binding."""
    classes = {cls for _, cls in _binding_classes()}
    return {name: it for name, it in namespace.items() if classes.intersection(type(it).__mro__)}


def _gauges(watched: Mapping[str, object]) -> dict[str, Callable[[], int]]:
    gauges: dict[str, Callable[[], int]] = {}
    classes: dict[Any, str] = {cls: label for label, cls in _binding_classes()}
    for cls, label in classes.items():
        # Each instance holds a reference to its class, even one that the collector cannot see.
        gauges[f"{cls.__module__}.{label}: instances and references"] = partial(
            sys.getrefcount, cls
        )
        if label == "Context" and hasattr(cls, "_get_live_count"):
            gauges["live contexts"] = cls._get_live_count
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
    clear_caches = getattr(sys, "_clear_internal_caches", sys._clear_type_cache)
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
