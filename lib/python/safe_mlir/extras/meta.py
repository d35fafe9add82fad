"""Decorators that build the body of an operation by calling a Python function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from .. import ir
from ..dialects._ods_common import get_op_result_or_op_results

__all__ = ["op_region_builder", "region_op"]


def op_region_builder(
    op: ir.OpView, op_region: ir.Region, terminator: Callable[[list[Any]], object] | None = None
) -> Callable[[Callable[..., Any]], Any]:
    """A decorator that calls its function in the region's block, and gives the results of `op`.

    If there is no block yet, the annotations of the function's parameters are its argument types.
    """

    def build(body: Callable[..., Any]) -> Any:
        if len(op_region.blocks) == 0:
            parameters = inspect.signature(body, eval_str=True).parameters.values()
            types = [parameter.annotation for parameter in parameters]
            if not all(isinstance(one, ir.Type) for one in types):
                raise ValueError(f"each parameter of {body.__name__} needs a Type as annotation")
            op_region.blocks.append(*types)
        block = op_region.blocks[0]
        with ir.InsertionPoint(block):
            returned = body(*block.arguments)
            if terminator is not None:
                is_many = returned is None or isinstance(returned, (tuple, list, ir.OpResultList))
                terminator(list(returned or ()) if is_many else [returned])
        return get_op_result_or_op_results(op)

    return build


def region_op(
    op_constructor: Callable[..., Any], terminator: Callable[[list[Any]], object] | None = None
) -> Callable[..., Any]:
    """Turns a class into a decorator that takes its arguments, or none and no parentheses."""

    def decorator(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and inspect.isfunction(args[0]):
            return decorator()(args[0])
        op = op_constructor(*args, **kwargs)
        return op_region_builder(op, op.operation.regions[0], terminator)

    return decorator
