"""The operations and enums of the arith dialect."""

from __future__ import annotations

import numbers
from typing import Any

from .. import ir
from ._arith_enum_gen import *
from ._arith_ops_gen import *
from ._arith_ops_gen import ConstantOp as _ConstantOp
from ._ods_common import get_default_loc_context, replacing


def _attribute_of(type_: ir.Type, value: Any) -> ir.Attribute:
    if type(value) is int and isinstance(type_, (ir.IntegerType, ir.IndexType)):
        return ir.IntegerAttr.get(type_, value)  # The usual case, without the slower tests.
    if isinstance(value, ir.Attribute):
        return value
    if not isinstance(value, numbers.Real):
        return ir.DenseElementsAttr.get(value, type=type_)
    if ir.FloatType.isinstance(type_):
        return ir.FloatAttr.get(type_, float(value))
    if ir.ShapedType.isinstance(type_):
        element = _attribute_of(ir.ShapedType(type_).element_type, value)
        return ir.DenseElementsAttr.get_splat(type_, element)
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"a constant of {type_} needs an integer, not {value!r}")
    return ir.IntegerAttr.get(type_, int(value))


@replacing
class ConstantOp(_ConstantOp):
    """A constant of the type `result`: a number, a buffer of elements, or an attribute."""

    def __init__(self, result: Any, value: Any, *, loc: Any = None, ip: Any = None) -> None:
        super().__init__(_attribute_of(result, value), loc=loc, ip=ip)

    @classmethod
    def create_index(cls, value: int, *, loc: Any = None, ip: Any = None) -> ConstantOp:
        return cls(ir.IndexType.get(get_default_loc_context(loc)), value, loc=loc, ip=ip)

    @property
    def literal_value(self) -> int | float:
        if ir.IntegerAttr.isinstance(self.value):
            return ir.IntegerAttr(self.value).value
        if ir.FloatAttr.isinstance(self.value):
            return ir.FloatAttr(self.value).value
        raise ValueError("only integer and float constants have literal values")


def constant(result: Any, value: Any, *, loc: Any = None, ip: Any = None) -> Any:
    return ConstantOp(result, value, loc=loc, ip=ip).result
