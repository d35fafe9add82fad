"""The operations of the scf dialect."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import Any

from .. import ir
from . import arith
from ._bodies import Conditional, Loop
from ._ods_common import get_op_result_or_value, replacing, split_mixed, values_of
from ._scf_ops_gen import *
from ._scf_ops_gen import ForallOp as _ForallOp
from ._scf_ops_gen import ForOp as _ForOp
from ._scf_ops_gen import IfOp as _IfOp
from ._scf_ops_gen import InParallelOp as _InParallelOp


def _index(bound: Any, loc: Any, ip: Any) -> Any:
    if isinstance(bound, numbers.Integral):
        return arith.ConstantOp.create_index(int(bound), loc=loc, ip=ip).result
    if isinstance(bound, numbers.Real):
        raise ValueError(f"a loop's bounds and step must be integers or values, not {bound!r}")
    return get_op_result_or_value(bound)


@replacing
class ForOp(_ForOp, Loop):
    """A loop, made with its block, which the caller ends with a YieldOp."""

    def __init__(
        self,
        lower_bound: Any,
        upper_bound: Any,
        step: Any,
        iter_args: Any = None,
        *,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        bounds = [_index(bound, loc, ip) for bound in (lower_bound, upper_bound, step)]
        carried = values_of(iter_args)
        types = [value.type for value in carried]
        super().__init__(types, *bounds, carried, loc=loc, ip=ip)
        self.regions[0].blocks.append(bounds[0].type, *types)


def for_(
    start: Any,
    stop: Any = None,
    step: Any = None,
    iter_args: Any = None,
    *,
    loc: Any = None,
    ip: Any = None,
) -> Iterator[Any]:
    """Builds a loop in a `for` statement, whose body runs once, inside it.

    It gives the induction variable. With `iter_args` it also gives the carried values and the
    loop's results, each as a single value if there is just one.
    """
    if stop is None:
        start, stop = 0, start
    loop = ForOp(start, stop, 1 if step is None else step, iter_args, loc=loc, ip=ip)
    variable, carried = loop.induction_variable, tuple(loop.inner_iter_args)
    with ir.InsertionPoint(loop.body):
        if len(carried) == 1:
            yield variable, carried[0], loop.result
        else:
            yield (variable, carried, loop.results) if carried else variable


@replacing
class IfOp(_IfOp, Conditional):
    """A conditional, made with its blocks. `hasElse` is the older spelling of `has_else`."""

    def __init__(
        self,
        cond: Any,
        results_: Any = None,
        *,
        has_else: bool = False,
        hasElse: bool = False,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        super().__init__(results_ or [], cond, loc=loc, ip=ip)
        self._add_blocks(has_else or hasElse)


@replacing
class InParallelOp(_InParallelOp):
    """The terminator of a ForallOp, made with its block."""

    def __init__(self, loc: Any = None, ip: Any = None) -> None:
        super().__init__(loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def block(self) -> ir.Block:
        return self.regions[0].blocks[0]


@replacing
class ForallOp(_ForallOp):
    """A parallel loop nest, made with its block. Bounds and steps are integers or values."""

    def __init__(
        self,
        lower_bounds: Any,
        upper_bounds: Any,
        steps: Any,
        shared_outs: Any = None,
        *,
        mapping: Any = None,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        dynamic, static = zip(*map(split_mixed, (lower_bounds, upper_bounds, steps)))
        outputs = values_of(shared_outs)
        types = [value.type for value in outputs]
        super().__init__(types, *dynamic, *static, outputs, mapping=mapping, loc=loc, ip=ip)
        self.regions[0].blocks.append(*[ir.IndexType.get(self.context)] * self.rank, *types)

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]

    @property
    def rank(self) -> int:
        return len(self.staticLowerBound)

    @property
    def induction_variables(self) -> Any:
        return self.body.arguments[: self.rank]

    @property
    def inner_iter_args(self) -> Any:
        return self.body.arguments[self.rank :]

    def terminator(self) -> Any:
        """The InParallelOp that ends the body, which is added if it is not there yet."""
        last = self.body.operations[-1] if len(self.body.operations) else None
        if isinstance(last, InParallelOp):
            return last
        return InParallelOp(ip=ir.InsertionPoint(self.body))
