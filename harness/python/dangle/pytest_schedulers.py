"""Makes pytest-xdist's schedulers go on after a crash, and run every test once.

They take a crash for a rare accident. Under `pytest --dangle` it is how a test fails.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def mend(scheduler: Any) -> None:
    """Changes the class of the running scheduler, which may be a suite's own subclass."""
    from xdist import scheduler as stock  # type: ignore[import-untyped]

    for base, mixin in ((stock.LoadScopeScheduling, _ByScope), (stock.EachScheduling, _Each)):
        if isinstance(scheduler, base) and not isinstance(scheduler, mixin):
            its_class = type(scheduler)
            scheduler.__class__ = type(its_class.__name__, (mixin, its_class), {})


class _ByScope:
    """For loadfile, loadscope and loadgroup, which queue the crashed test again."""

    def remove_node(self: Any, node: Any) -> str | None:
        units = self.assigned_work[node]
        waiting = ((unit, test) for unit in units.values() for test in unit if not unit[test])
        crashed: str | None = None
        if first := next(waiting, None):
            unit, crashed = first
            unit[crashed] = True
        # A finished unit that is queued again would leave a worker waiting for ever.
        self.assigned_work[node] = {key: it for key, it in units.items() if not all(it.values())}
        _inherited(_ByScope, self).remove_node(node)
        return crashed

    def _reschedule(self: Any, node: Any) -> None:
        if node not in self.registered_collections:
            return  # A replacement that is still collecting.
        _inherited(_ByScope, self)._reschedule(node)
        # A worker starts a test only when it knows the next one, or that there is none.
        if self._pending_of(self.assigned_work[node]) == 1:
            _inherited(_ByScope, self)._reschedule(node)


class _Each:
    """For each, which forgets what a replacement collected, or has it start all over."""

    def add_node_collection(self: Any, node: Any, collection: Sequence[str], *rest: Any) -> None:
        _inherited(_Each, self).add_node_collection(node, collection, *rest)
        self.node2collection[node] = list(collection)

    def schedule(self: Any) -> None:
        if not self._started:
            _inherited(_Each, self).schedule()
        for node, pending in self.node2pending.items():
            if node in self.node2collection and node not in self._started:
                self._started.append(node)
                if pending:
                    node.send_runtest_some(pending)
                node.shutdown()


def _inherited(mixin: type[Any], scheduler: Any) -> Any:
    return super(mixin, scheduler)
