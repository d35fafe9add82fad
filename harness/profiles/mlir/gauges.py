"""The counts that MLIR's bindings keep themselves, for dangle.drift."""

from __future__ import annotations

import sys
from collections.abc import Callable


def gauges() -> dict[str, Callable[[], int]]:
    modules = [module for name, module in list(sys.modules.items()) if name.endswith(".ir")]
    contexts = {getattr(module, "Context", None) for module in modules}
    counts = [getattr(cls, "_get_live_count", None) for cls in contexts]
    return {"live contexts": lambda: sum(count() for count in counts if count)}
