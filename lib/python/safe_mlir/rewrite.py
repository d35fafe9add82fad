"""Rewrite patterns, in Python or in PDL, and the drivers that apply them.

The drivers use the same handles and edits as any other Python code, so nothing that a pattern does
can leave them with a dangling pointer.
"""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Union

from . import ir
from ._mlir_libs._mlir import _rewriting

__all__ = [
    "FrozenRewritePatternSet",
    "GreedyRewriteConfig",
    "GreedyRewriteStrictness",
    "GreedySimplifyRegionLevel",
    "PDLModule",
    "PatternRewriter",
    "RewritePatternSet",
    "apply_patterns_and_fold_greedily",
    "walk_and_apply_patterns",
]

_Op = Union[ir.Operation, ir.OpView]
_Pattern = Callable[[Any, "PatternRewriter"], object]

# Patterns that go past either of these are taken never to stop.
_MOST_ROUNDS = 1000
_MOST_REWRITES_PER_OPERATION = 1000


class GreedyRewriteStrictness(enum.Enum):
    ANY_OP = 0
    EXISTING_AND_NEW_OPS = 1
    EXISTING_OPS = 2


class GreedySimplifyRegionLevel(enum.Enum):
    DISABLED = 0
    NORMAL = 1
    AGGRESSIVE = 2


@dataclass
class GreedyRewriteConfig:
    """A negative limit is no limit."""

    max_iterations: int = 10
    max_num_rewrites: int = -1
    use_top_down_traversal: bool = False
    enable_folding: bool = True
    strictness: GreedyRewriteStrictness = GreedyRewriteStrictness.ANY_OP
    region_simplification_level: GreedySimplifyRegionLevel = GreedySimplifyRegionLevel.AGGRESSIVE
    enable_constant_cse: bool = True


class PatternRewriter:
    """What a pattern changes the IR with. It works only during the call that it was given to."""

    def __init__(self, root: ir.Operation) -> None:
        self._root: ir.Operation | None = root
        self._affected: list[ir.Operation] = []

    def _require_running(self) -> ir.Operation:
        if self._root is None:
            raise RuntimeError("the PatternRewriter has been invalidated: its pattern has returned")
        return self._root

    @property
    def ip(self) -> ir.InsertionPoint:
        """The place before the operation that the pattern was given."""
        return ir.InsertionPoint(self._require_running())

    def erase_op(self, op: _Op) -> None:
        self._require_running()
        op.operation.erase()

    def replace_op(
        self, op: _Op, new_op: _Op | Iterable[ir.Value] | None = None, *, values: Any = None
    ) -> None:
        """Gives the users of `op` the results of another operation, or values, and erases it."""
        self._require_running()
        old = op.operation
        given: Any = values if new_op is None else new_op
        if isinstance(given, (ir.Operation, ir.OpView)):
            given = given.operation.results
        replacements = [ir.Value(value) for value in given]
        if len(replacements) != len(old.results):
            raise ValueError(
                f"'{old.name}' has {len(old.results)} results, "
                f"but there are {len(replacements)} replacements"
            )
        for value in replacements:
            owner = value.owner
            definer = (owner.owner if isinstance(owner, ir.Block) else owner).operation
            if value.context is not old.context or _is_within(definer, old):
                raise ValueError("a replacement must be from outside the operation, in its Context")
        for result, value in zip(map(ir.Value, old.results), replacements):
            self._affected += [use.owner.operation for use in result.uses]
            result.replace_all_uses_with(value)
        old.erase()


class FrozenRewritePatternSet:
    """Patterns that are ready to be applied, any number of times."""

    def __init__(
        self,
        context: ir.Context,
        patterns: dict[str, list[_Pattern]],
        pdl: ir.Operation | None = None,
    ) -> None:
        self._context, self._patterns, self._pdl = context, patterns, pdl

    def _apply_to(self, op: ir.Operation) -> list[ir.Operation] | None:
        """None if no pattern matched; otherwise the operations that may now match."""
        for pattern in self._patterns.get(op.name, ()):
            block, (before, after) = op.block, _rewriting.neighbours(op)
            rewriter = PatternRewriter(op)
            try:
                failed = pattern(op.opview, rewriter)
            finally:
                rewriter._root = None
            if not failed:
                created = [new for new in _between(block, before, after) if new != op]
                return rewriter._affected + [each for new in created for each in _all_in(new)]
            if not _is_live(op) or not op.attached:
                break
        return None


class RewritePatternSet:
    """Collects patterns: functions of (op, rewriter), which return true if they do not match."""

    def __init__(self, context: ir.Context | None = None) -> None:
        self._context = ir.Location.unknown(context).context
        self._entries: list[tuple[int, str, _Pattern]] | None = []

    def _unfrozen(self) -> list[tuple[int, str, _Pattern]]:
        if self._entries is None:
            raise RuntimeError("the RewritePatternSet has been consumed by freeze()")
        return self._entries

    def add(self, root: type[ir.OpView] | str, fn: _Pattern, benefit: int = 1) -> None:
        """Of the patterns for one operation, that of the highest benefit is tried first."""
        name = root if isinstance(root, str) else getattr(root, "OPERATION_NAME", None)
        if not isinstance(name, str) or not callable(fn):
            raise TypeError("expected an OpView class or an operation's name, and a function")
        self._unfrozen().append((operator.index(benefit), name, fn))

    def freeze(self) -> FrozenRewritePatternSet:
        patterns: dict[str, list[_Pattern]] = {}
        for _, name, pattern in sorted(self._unfrozen(), key=lambda entry: -entry[0]):
            patterns.setdefault(name, []).append(pattern)
        self._entries = None
        return FrozenRewritePatternSet(self._context, patterns)


class PDLModule:
    """The pdl.pattern operations of a module, of which it takes a copy."""

    def __init__(self, module: ir.Module) -> None:
        if not isinstance(module, ir.Module):
            raise TypeError(f"expected a Module, not {type(module).__name__}")
        self._copy = module.operation.clone(ip=False).operation

    def freeze(self) -> FrozenRewritePatternSet:
        self._copy.verify()
        return FrozenRewritePatternSet(self._copy.context, {}, self._copy)


def _is_live(op: ir.Operation) -> bool:
    return _rewriting.is_valid_handle(op)


def _is_within(op: ir.Operation | None, ancestor: ir.Operation) -> bool:
    while op is not None and op != ancestor:
        op = op.parent
    return op is not None


def _all_in(op: ir.Operation, order: ir.WalkOrder = ir.WalkOrder.POST_ORDER) -> list[ir.Operation]:
    found: list[ir.Operation] = []
    op.walk(found.append, order)
    return found


def _between(
    block: ir.Block, before: ir.Operation | None, after: ir.Operation | None
) -> Iterator[ir.Operation]:
    """What now lies between two former neighbours. If one has gone, the next iteration finds it."""
    if not all(edge is None or (_is_live(edge) and edge.attached) for edge in (before, after)):
        return
    if before is not None:
        op = _rewriting.neighbours(before)[1]
    else:
        try:
            op = next((first.operation for first in block), None)
        except RuntimeError:  # The pattern destroyed the block.
            return
    while op is not None and op != after:
        yield op
        op = _rewriting.neighbours(op)[1]


def _anchor_of(op: ir.Module | _Op, patterns: FrozenRewritePatternSet) -> ir.Operation:
    if not isinstance(patterns, FrozenRewritePatternSet):
        raise TypeError(f"expected a FrozenRewritePatternSet, not {type(patterns).__name__}")
    if not isinstance(op, (ir.Module, ir.Operation)):
        raise TypeError(f"expected a Module or an operation, not {type(op).__name__}")
    if op.operation.context is not patterns._context:
        raise ValueError("the patterns belong to another Context")
    return op.operation


def _still_under(anchor: ir.Operation, ops: Iterable[ir.Operation]) -> Iterator[ir.Operation]:
    """Looks at each only when its turn comes."""
    return (op for op in ops if _is_live(op) and _is_within(op.parent, anchor))


class _GreedyDriver:
    """Alternates MLIR's folding with rounds of patterns, each on what the round before touched."""

    def __init__(
        self, anchor: ir.Operation, patterns: FrozenRewritePatternSet, config: GreedyRewriteConfig
    ) -> None:
        self._anchor, self._patterns, self._config = anchor, patterns, config
        existing = _all_in(anchor) if patterns._patterns else []
        self._budget = _MOST_REWRITES_PER_OPERATION * len(existing)
        is_strict = config.strictness is GreedyRewriteStrictness.EXISTING_OPS
        self._eligible = set(existing) if is_strict else None

    def run(self) -> bool:
        """Returns whether nothing is left to do."""
        limit = self._config.max_iterations
        for _ in range(limit if limit >= 0 else _MOST_ROUNDS):
            settled = self._fold()
            if not self._iterate():
                return settled
        return False

    def _fold(self) -> bool:
        config = self._config
        return _rewriting.rewrite_greedily(
            self._anchor,
            self._patterns._pdl,
            max(config.max_iterations, -1),
            max(config.max_num_rewrites, -1),
            config.use_top_down_traversal,
            config.enable_folding,
            config.enable_constant_cse,
            config.region_simplification_level.value,
        )

    def _iterate(self) -> bool:
        """Returns whether a pattern matched."""
        if self._config.max_num_rewrites == 0:
            return False
        if self._config.use_top_down_traversal:
            pending = _all_in(self._anchor, ir.WalkOrder.PRE_ORDER)
        else:
            pending = _all_in(self._anchor)[::-1]
        rewrites, can_fold = 0, True
        for _ in range(_MOST_ROUNDS):
            touched: dict[ir.Operation, None] = {}
            for op in _still_under(self._anchor, pending):
                if self._eligible is not None and op not in self._eligible:
                    continue
                affected = self._patterns._apply_to(op)
                if affected is None:
                    continue
                touched.update(dict.fromkeys(affected))
                rewrites += 1
                self._budget -= 1
                if self._budget < 0:
                    raise _not_converged()
                if rewrites == self._config.max_num_rewrites:
                    return True
            if not touched:
                return rewrites > 0
            pending = list(touched)
            try:
                if can_fold:
                    self._fold()
            except ir.MLIRError:  # Halfway through a lowering, the IR need not be valid.
                can_fold = False
        raise _not_converged()


def _not_converged() -> RuntimeError:
    return RuntimeError("pattern application failed to converge")


def apply_patterns_and_fold_greedily(
    op: ir.Module | _Op | None = None,
    set: FrozenRewritePatternSet | None = None,
    config: GreedyRewriteConfig | None = None,
    *,
    module: ir.Module | None = None,
) -> None:
    """Applies patterns, folds and removes dead code under `op` until nothing changes."""
    target: Any = module if op is None else op
    patterns: Any = set
    anchor = _anchor_of(target, patterns)
    if not _GreedyDriver(anchor, patterns, config or GreedyRewriteConfig()).run():
        raise _not_converged()


def walk_and_apply_patterns(op: ir.Module | _Op, set: FrozenRewritePatternSet) -> None:
    """Offers each operation under `op` to the patterns once, children first. It does not fold."""
    anchor = _anchor_of(op, set)
    if set._pdl is not None:
        raise ValueError("PDL patterns need apply_patterns_and_fold_greedily")
    for each in _still_under(anchor, _all_in(anchor)):
        set._apply_to(each)
