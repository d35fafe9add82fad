"""What the modules that mlir-tblgen generates import, and what their conveniences share."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar

from .. import _registry, ir

__all__ = [
    "_cext",
    "equally_sized_accessor",
    "get_default_loc_context",
    "get_op_result_or_op_results",
    "get_op_result_or_value",
    "get_op_results_or_values",
    "segmented_accessor",
]

_Class = TypeVar("_Class", bound=type)

_cext = SimpleNamespace(
    ir=ir,
    globals=_registry.globals_,
    register_dialect=_registry.register_dialect,
    register_operation=_registry.register_operation,
    register_type_caster=_registry.register_type_caster,
    register_value_caster=_registry.register_value_caster,
)


def segmented_accessor(elements: Any, raw_segments: ir.Attribute, idx: int) -> Any:
    """Group `idx` of the operands or results, by the sizes in an attribute."""
    sizes = list(ir.DenseI32ArrayAttr(raw_segments))
    start = sum(sizes[:idx])
    return elements[start : start + sizes[idx]]


def equally_sized_accessor(
    elements: Sequence[Any],
    n_simple: int,
    n_variadic: int,
    n_preceding_simple: int,
    n_preceding_variadic: int,
) -> tuple[int, int]:
    """Where a group starts, and the size that all variadic groups have."""
    size, spare = divmod(len(elements) - n_simple, n_variadic)
    if spare or size < 0:
        raise ValueError(f"{len(elements)} values do not divide into the operation's groups")
    return n_preceding_simple + n_preceding_variadic * size, size


def get_default_loc_context(location: ir.Location | None = None) -> ir.Context | None:
    return ir.Context.current if location is None else location.context


def get_op_result_or_value(arg: Any) -> Any:
    """The value itself, or the one result of an operation or of a list."""
    if isinstance(arg, ir.Value):
        return arg
    if isinstance(arg, ir.Operation):
        return arg.operation.result
    if isinstance(arg, (ir.OpResultList, _registry.ValueList)) and len(arg) == 1:
        return arg[0]
    raise TypeError(f"expected a Value, or something with one result, not {type(arg).__name__}")


def get_op_results_or_values(arg: Any) -> Any:
    """The results of an operation, or the value of each item."""
    if isinstance(arg, ir.Operation):
        return arg.operation.results
    return [get_op_result_or_value(item) for item in arg]


def get_op_result_or_op_results(op: ir.Operation | ir.OpView) -> Any:
    """Its one result, its list of several, or the operation itself if it has none."""
    results = op.operation.results
    return op if len(results) == 0 else results[0] if len(results) == 1 else results


def values_of(arg: Any) -> list[Any]:
    """As get_op_results_or_values, but always a list, and an empty one for None."""
    return [] if arg is None else list(get_op_results_or_values(arg))


def split_mixed(items: Iterable[Any] | None) -> tuple[list[Any], list[int]]:
    """Of a list of integers and values: the values, and the integers with a mark for each value."""
    dynamic, static = [], []
    for item in () if items is None else items:
        if isinstance(item, (ir.Value, ir.Operation)):
            dynamic.append(get_op_result_or_value(item))
            static.append(ir.ShapedType.get_dynamic_size())
        else:
            static.append(item.value if isinstance(item, ir.IntegerAttr) else operator.index(item))
    return dynamic, static


def replacing(view: _Class) -> _Class:
    """A decorator that puts a subclass in the place of the generated class that it extends."""
    dialect = _registry._Tables.dialects[getattr(view, "OPERATION_NAME", "").partition(".")[0]]
    return _registry.register_operation(dialect, replace=True)(view)
