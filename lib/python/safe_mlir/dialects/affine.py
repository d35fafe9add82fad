"""The operations of the affine dialect."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import Any

from .. import ir
from ._affine_enum_gen import *
from ._affine_ops_gen import *
from ._affine_ops_gen import AffineForOp as _AffineForOp
from ._affine_ops_gen import AffineIfOp as _AffineIfOp
from ._bodies import Conditional, Loop
from ._ods_common import get_default_loc_context, get_op_result_or_value, replacing, values_of


def _bound(bound: Any, operands: Any, name: str, loc: Any) -> tuple[ir.AffineMap, list[Any]]:
    context, values = get_default_loc_context(loc), values_of(operands)
    if isinstance(bound, ir.AffineMap):
        if len(values) != bound.n_inputs:
            raise ValueError(f"the {name} bound needs {bound.n_inputs} operands, not {len(values)}")
        return bound, values
    if values:
        raise ValueError(f"the {name} bound can have operands only if it is an AffineMap")
    if isinstance(bound, numbers.Integral):
        return ir.AffineMap.get_constant(int(bound), context), []
    return ir.AffineMap.get_identity(1, context), [get_op_result_or_value(bound)]


@replacing
class AffineForOp(_AffineForOp, Loop):
    """A loop, made with its block. A bound is an integer, a value, or a map with operands."""

    def __init__(
        self,
        lower_bound: Any,
        upper_bound: Any,
        step: int | None = None,
        iter_args: Any = None,
        *,
        lower_bound_operands: Any = None,
        upper_bound_operands: Any = None,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        lower, lower_values = _bound(lower_bound, lower_bound_operands, "lower", loc)
        upper, upper_values = _bound(upper_bound, upper_bound_operands, "upper", loc)
        carried = values_of(iter_args)
        types = [value.type for value in carried]
        step = 1 if step is None else step
        super().__init__(
            types, lower_values, upper_values, carried, lower, upper, step, loc=loc, ip=ip
        )
        self.regions[0].blocks.append(ir.IndexType.get(self.context), *types)


def for_(
    start: Any,
    stop: Any,
    step: int | None = None,
    iter_args: Any = None,
    *,
    loc: Any = None,
    ip: Any = None,
) -> Iterator[Any]:
    """As scf.for_, but it does not give the loop's results."""
    loop = AffineForOp(start, stop, step, iter_args, loc=loc, ip=ip)
    variable, carried = loop.induction_variable, tuple(loop.inner_iter_args)
    with ir.InsertionPoint(loop.body):
        yield (variable, carried[0] if len(carried) == 1 else carried) if carried else variable


@replacing
class AffineIfOp(_AffineIfOp, Conditional):
    """A conditional on an IntegerSet, made with its blocks."""

    def __init__(
        self,
        cond: ir.IntegerSet,
        results_: Any = None,
        *,
        cond_operands: Any = None,
        has_else: bool = False,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        values = values_of(cond_operands)
        if len(values) != cond.n_inputs:
            raise ValueError(f"the condition needs {cond.n_inputs} operands, not {len(values)}")
        super().__init__(results_ or [], values, cond, loc=loc, ip=ip)
        self._add_blocks(has_else)
