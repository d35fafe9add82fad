"""The operations of the memref dialect."""

from __future__ import annotations

from typing import Any

from .. import ir
from . import arith
from ._memref_enum_gen import *
from ._memref_ops_gen import *
from ._memref_ops_gen import SubViewOp as _SubViewOp
from ._ods_common import get_op_result_or_value, split_mixed

_DYNAMIC = ir.ShapedType.get_dynamic_size()


def _known(item: Any) -> Any:
    """The integer of a value that is a constant, and anything else as it is."""
    owner = item.owner if isinstance(item, ir.Value) else item
    return owner.literal_value if isinstance(owner, arith.ConstantOp) else item


def _product(left: int, right: int) -> int:
    return 0 if 0 in (left, right) else _DYNAMIC if _DYNAMIC in (left, right) else left * right


def _view_type(source: ir.MemRefType, offsets: Any, sizes: Any, strides: Any) -> ir.Type:
    if not len(offsets) == len(sizes) == len(strides) == source.rank:
        raise ValueError(f"a subview of {source} needs {source.rank} offsets, sizes and strides")
    outer, start = source.get_strides_and_offset()
    terms = [start, *map(_product, offsets, outer)]
    offset = _DYNAMIC if _DYNAMIC in terms else sum(terms)
    layout = ir.StridedLayoutAttr.get(offset, list(map(_product, strides, outer)), source.context)
    plain = ir.MemRefType.get(sizes, source.element_type, memory_space=source.memory_space)
    if _DYNAMIC not in layout.strides and plain.get_strides_and_offset() == (
        layout.strides,
        offset,
    ):
        return plain
    return ir.MemRefType.get(sizes, source.element_type, layout, source.memory_space)


def subview(
    source: Any,
    offsets: Any,
    sizes: Any,
    strides: Any,
    *,
    result_type: ir.Type | None = None,
    loc: Any = None,
    ip: Any = None,
) -> Any:
    """A view, whose type is inferred unless it is given. Indices are integers or values."""
    source, lists = get_op_result_or_value(source), [offsets or (), sizes or (), strides or ()]
    if result_type is None:
        lists = [[_known(item) for item in items] for items in lists]
    dynamic, static = zip(*map(split_mixed, lists))
    if result_type is None:
        result_type = _view_type(ir.MemRefType(source.type), *static)
    return _SubViewOp(result_type, source, *dynamic, *static, loc=loc, ip=ip).result
