"""Short names for the builtin types of the current Context, as in `T.tensor(2, 3, T.f32())`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from .. import ir

i, si, ui = ir.IntegerType.get_signless, ir.IntegerType.get_signed, ir.IntegerType.get_unsigned
bool = partial(i, 1)
i8, i16, i32, i64 = (partial(i, width) for width in (8, 16, 32, 64))
si8, si16, si32, si64 = (partial(si, width) for width in (8, 16, 32, 64))
ui8, ui16, ui32, ui64 = (partial(ui, width) for width in (8, 16, 32, 64))
index, none = ir.IndexType.get, ir.NoneType.get
f16, f32, f64 = ir.F16Type.get, ir.F32Type.get, ir.F64Type.get
bf16, tf32 = ir.BF16Type.get, ir.FloatTF32Type.get
f8E4M3, f8E4M3FN = ir.Float8E4M3Type.get, ir.Float8E4M3FNType.get
f8E5M2, f8E4M3B11FNUZ = ir.Float8E5M2Type.get, ir.Float8E4M3B11FNUZType.get


def _split(shape: Sequence[Any], element_type: ir.Type | None) -> Any:
    """The sizes, and the element type, which may be the last of them."""
    if element_type is None and shape and isinstance(shape[-1], ir.Type):
        return list(shape[:-1]), shape[-1]
    if element_type is None or any(isinstance(size, ir.Type) for size in shape):
        raise ValueError("give the element type once: after the sizes, or as 'element_type='")
    return list(shape), element_type


def complex(type: ir.Type) -> ir.Type:
    return ir.ComplexType.get(type)


def opaque(dialect_namespace: str, type_data: str) -> ir.Type:
    return ir.OpaqueType.get(dialect_namespace, type_data)


def tuple(*elements: ir.Type) -> ir.Type:
    return ir.TupleType.get_tuple(elements)


def function(*, inputs: Iterable[ir.Type], results: Iterable[ir.Type]) -> ir.Type:
    return ir.FunctionType.get(inputs, results)


def vector(
    *shape: Any,
    element_type: ir.Type | None = None,
    scalable: Any = None,
    scalable_dims: Any = None,
) -> ir.Type:
    sizes, element = _split(shape, element_type)
    return ir.VectorType.get(sizes, element, scalable=scalable, scalable_dims=scalable_dims)


def tensor(
    *shape: Any, element_type: ir.Type | None = None, encoding: str | None = None
) -> ir.Type:
    """With no sizes, it is unranked."""
    sizes, element = _split(shape, element_type)
    if sizes:
        return ir.RankedTensorType.get(
            sizes, element, None if encoding is None else ir.StringAttr.get(encoding)
        )
    if encoding is not None:
        raise ValueError("an unranked tensor has no encoding")
    return ir.UnrankedTensorType.get(element)


def memref(
    *shape: Any,
    element_type: ir.Type | None = None,
    memory_space: int | None = None,
    layout: ir.Attribute | None = None,
) -> ir.Type:
    """With no sizes, it is unranked."""
    sizes, element = _split(shape, element_type)
    space = None if memory_space is None else ir.IntegerAttr.get(i64(), memory_space)
    if sizes:
        return ir.MemRefType.get(sizes, element, layout, space)
    if layout is not None:
        raise ValueError("an unranked memref has no layout")
    return ir.UnrankedMemRefType.get(element, space)
