"""The types and operations of the pdl dialect."""

from __future__ import annotations

from typing import Any

from .. import ir
from .._mlir_libs._mlirDialects.pdl import AttributeType as AttributeType
from .._mlir_libs._mlirDialects.pdl import OperationType as OperationType
from .._mlir_libs._mlirDialects.pdl import PDLType as PDLType
from .._mlir_libs._mlirDialects.pdl import RangeType as RangeType
from .._mlir_libs._mlirDialects.pdl import TypeType as TypeType
from .._mlir_libs._mlirDialects.pdl import ValueType as ValueType
from ..extras.meta import region_op
from ._ods_common import get_default_loc_context, replacing, values_of
from ._pdl_ops_gen import *
from ._pdl_ops_gen import AttributeOp as _AttributeOp
from ._pdl_ops_gen import OperandOp as _OperandOp
from ._pdl_ops_gen import OperandsOp as _OperandsOp
from ._pdl_ops_gen import OperationOp as _OperationOp
from ._pdl_ops_gen import PatternOp as _PatternOp
from ._pdl_ops_gen import ReplaceOp as _ReplaceOp
from ._pdl_ops_gen import ResultOp as _ResultOp
from ._pdl_ops_gen import RewriteOp as _RewriteOp
from ._pdl_ops_gen import TypeOp as _TypeOp
from ._pdl_ops_gen import TypesOp as _TypesOp


def op_t() -> ir.Type:
    return OperationType.get()


@replacing
class AttributeOp(_AttributeOp):
    def __init__(
        self, valueType: Any = None, value: Any = None, *, loc: Any = None, ip: Any = None
    ) -> None:
        result = AttributeType.get(get_default_loc_context(loc))
        super().__init__(result, valueType=valueType, value=value, loc=loc, ip=ip)


@replacing
class OperandOp(_OperandOp):
    def __init__(self, type: Any = None, *, loc: Any = None, ip: Any = None) -> None:
        super().__init__(
            ValueType.get(get_default_loc_context(loc)), valueType=type, loc=loc, ip=ip
        )


@replacing
class OperandsOp(_OperandsOp):
    def __init__(self, types: Any = None, *, loc: Any = None, ip: Any = None) -> None:
        result = RangeType.get(ValueType.get(get_default_loc_context(loc)))
        super().__init__(result, valueType=types, loc=loc, ip=ip)


@replacing
class OperationOp(_OperationOp):
    """`attributes` is a dict from names to handles."""

    def __init__(
        self,
        name: Any = None,
        args: Any = None,
        attributes: Any = None,
        types: Any = None,
        *,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        result, named = OperationType.get(get_default_loc_context(loc)), attributes or {}
        super().__init__(
            result,
            values_of(args),
            list(named.values()),
            list(named),
            values_of(types),
            opName=name,
            loc=loc,
            ip=ip,
        )


@replacing
class PatternOp(_PatternOp):
    """A pattern, made with its block."""

    def __init__(self, benefit: Any, name: Any = None, *, loc: Any = None, ip: Any = None) -> None:
        super().__init__(benefit, sym_name=name, loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]


@replacing
class ReplaceOp(_ReplaceOp):
    def __init__(
        self,
        op: Any,
        *,
        with_op: Any = None,
        with_values: Any = None,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        super().__init__(op, values_of(with_values), replOperation=with_op, loc=loc, ip=ip)


@replacing
class ResultOp(_ResultOp):
    def __init__(self, parent: Any, index: Any, *, loc: Any = None, ip: Any = None) -> None:
        super().__init__(ValueType.get(get_default_loc_context(loc)), parent, index, loc=loc, ip=ip)


@replacing
class RewriteOp(_RewriteOp):
    """It names a native rewrite, or else is given a body."""

    def __init__(
        self,
        root: Any = None,
        name: Any = None,
        args: Any = None,
        *,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        super().__init__(values_of(args), root=root, name=name, loc=loc, ip=ip)

    def add_body(self) -> ir.Block:
        return self.regions[0].blocks.append()

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]


@replacing
class TypeOp(_TypeOp):
    def __init__(self, constantType: Any = None, *, loc: Any = None, ip: Any = None) -> None:
        result = TypeType.get(get_default_loc_context(loc))
        super().__init__(result, constantType=constantType, loc=loc, ip=ip)


@replacing
class TypesOp(_TypesOp):
    def __init__(self, constantTypes: Any = None, *, loc: Any = None, ip: Any = None) -> None:
        result = RangeType.get(TypeType.get(get_default_loc_context(loc)))
        super().__init__(result, constantTypes=constantTypes, loc=loc, ip=ip)


@region_op
def pattern(benefit: Any, sym_name: Any = None, **options: Any) -> PatternOp:
    return PatternOp(benefit, options.pop("name", sym_name), **options)


rewrite = region_op(RewriteOp)
