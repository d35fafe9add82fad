"""Makes attributes of Python values, for the TableGen classes that all dialects share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._mlir_libs._mlir import ir
from ._registry import AttrBuilder

Builder = Callable[..., ir.Attribute]
TypeMaker = Callable[[Any], ir.Type]


def _integer_type(prefix: str, width: int) -> TypeMaker:
    get = {"I": "get_signless", "SI": "get_signed", "UI": "get_unsigned"}[prefix]
    return lambda context: getattr(ir.IntegerType, get)(width, context)


def _integer(make_type: TypeMaker) -> Builder:
    return lambda value, context: ir.IntegerAttr.get(make_type(context), value)


def _array_of(item: Builder) -> Builder:
    def build(values: Any, context: Any) -> ir.Attribute:
        items = [one if isinstance(one, ir.Attribute) else item(one, context) for one in values]
        return ir.ArrayAttr.get(items, context)

    return build


def _elements(make_type: TypeMaker, dtype: str) -> Builder:
    def build(values: Any, context: Any) -> ir.Attribute:
        import numpy as np

        array = np.array(values, dtype=dtype, order="C")
        return ir.DenseElementsAttr.get(array.data, type=make_type(context), context=context)

    return build


def _symbol(value: Any, context: Any) -> ir.Attribute:
    return ir.SymbolRefAttr.get([value] if isinstance(value, str) else value, context)


def _unit(value: Any, context: Any) -> ir.Attribute | None:
    return ir.UnitAttr.get(context) if value else None


def _as_it_is(value: Any, context: Any) -> Any:
    return value


def _builders() -> dict[str, Callable[..., Any]]:
    table: dict[str, Callable[..., Any]] = {
        "AffineMapAttr": lambda value, context: ir.AffineMapAttr.get(value),
        "IntegerSetAttr": lambda value, context: ir.IntegerSetAttr.get(value),
        "BoolAttr": ir.BoolAttr.get,
        "DictionaryAttr": ir.DictAttr.get,
        "F32Attr": ir.FloatAttr.get_f32,
        "F64Attr": ir.FloatAttr.get_f64,
        "FlatSymbolRefAttr": ir.FlatSymbolRefAttr.get,
        "IndexAttr": _integer(ir.IndexType.get),
        "SymbolRefAttr": _symbol,
        "UnitAttr": _unit,
        "ArrayAttr": _array_of(_as_it_is),
        "F32ElementsAttr": _elements(ir.F32Type.get, "float32"),
        "F64ElementsAttr": _elements(ir.F64Type.get, "float64"),
        "I32ElementsAttr": _elements(_integer_type("I", 32), "int32"),
        "I64ElementsAttr": _elements(_integer_type("I", 64), "int64"),
        "IndexElementsAttr": _elements(ir.IndexType.get, "int64"),
    }
    table |= dict.fromkeys(("StrAttr", "SymbolNameAttr", "Builtin_StringAttr"), ir.StringAttr.get)
    table |= dict.fromkeys(("TypeAttr", "MemRefTypeAttr"), ir.TypeAttr.get)
    for prefix in ("I", "SI", "UI"):
        for width in (1, 8, 16, 32, 64):
            table[f"{prefix}{width}Attr"] = _integer(_integer_type(prefix, width))
    for kind in ("Bool", "I8", "I16", "I32", "I64", "F32", "F64"):
        table[f"Dense{kind}ArrayAttr"] = getattr(ir, f"Dense{kind}ArrayAttr").get
    listed = "AffineMap Bool F32 F64 FlatSymbolRef I32 I64 Str SymbolRef Type"
    for kind in listed.split():
        table[f"{kind}ArrayAttr"] = _array_of(table[f"{kind}Attr"])
    table["DictArrayAttr"] = _array_of(ir.DictAttr.get)
    table["I64SmallVectorArrayAttr"] = table["I64ArrayAttr"]
    table["IndexListArrayAttr"] = _array_of(table["I64ArrayAttr"])
    table["DeviceMappingArrayAttr"] = table["ArrayAttr"]
    return table


for _kind, _builder in _builders().items():
    AttrBuilder.insert(_kind, _builder)


def register_array_builder(kind: str, item_kind: str) -> None:
    """For a dialect's array of the attributes that the builder `item_kind` makes."""
    AttrBuilder.insert(kind, _array_of(AttrBuilder.get(item_kind)))
