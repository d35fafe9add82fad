"""The types and the core operations of the transform dialect."""

from __future__ import annotations

from typing import Any, TypeVar

from ... import ir
from .._ods_common import get_default_loc_context, replacing, values_of
from .._spelled_type import SpelledType, quoted
from .._transform_enum_gen import *
from .._transform_ops_gen import *
from .._transform_ops_gen import ApplyPatternsOp as _ApplyPatternsOp
from .._transform_ops_gen import CastOp as _CastOp
from .._transform_ops_gen import GetParentOp as _GetParentOp
from .._transform_ops_gen import NamedSequenceOp as _NamedSequenceOp
from .._transform_ops_gen import ReplicateOp as _ReplicateOp
from .._transform_ops_gen import SequenceOp as _SequenceOp
from .._transform_ops_gen import YieldOp as _YieldOp

_Plain = TypeVar("_Plain", bound="_PlainType")


class _PlainType(SpelledType):
    @classmethod
    def get(cls: type[_Plain], context: ir.Context | None = None) -> _Plain:
        return cls._parse("", context)


class AnyOpType(_PlainType):
    _SPELLING = "!transform.any_op"


class AnyParamType(_PlainType):
    _SPELLING = "!transform.any_param"


class AnyValueType(_PlainType):
    _SPELLING = "!transform.any_value"


class OperationType(SpelledType):
    _SPELLING = "!transform.op"

    @classmethod
    def get(cls, operation_name: str, context: ir.Context | None = None) -> OperationType:
        return cls._parse(quoted(operation_name), context)

    @property
    def operation_name(self) -> str | None:
        return self._leading_string()


class ParamType(SpelledType):
    _SPELLING = "!transform.param"

    @classmethod
    def get(cls, type: ir.Type, context: ir.Context | None = None) -> ParamType:
        return cls._parse(ir.Type.__str__(type), context or type.context)

    @property
    def type(self) -> ir.Type:
        return self._types[0]


def any_op_t() -> AnyOpType:
    return AnyOpType.get()


class _Sequence:
    """The arguments of its block are the target and then any further handles."""

    regions: ir.RegionSequence

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]

    @property
    def bodyTarget(self) -> Any:
        return self.body.arguments[0]

    @property
    def bodyExtraArgs(self) -> Any:
        return self.body.arguments[1:]


@replacing
class SequenceOp(_Sequence, _SequenceOp):
    """`target` and `extra_bindings` are handles, or for a top-level sequence their types."""

    def __init__(
        self,
        failure_propagation_mode: Any,
        results: Any,
        target: Any,
        extra_bindings: Any = None,
        *,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        given = [target, *(extra_bindings or ())]
        handles = values_of(one for one in given if not isinstance(one, ir.Type))
        if 0 < len(handles) < len(given):
            raise ValueError("give either handles or their types, not some of each")
        root = handles[0] if handles else None
        super().__init__(results, failure_propagation_mode, handles[1:], root=root, loc=loc, ip=ip)
        self.regions[0].blocks.append(*([handle.type for handle in handles] or given))


@replacing
class NamedSequenceOp(_Sequence, _NamedSequenceOp):
    def __init__(
        self,
        sym_name: Any,
        input_types: Any,
        result_types: Any,
        sym_visibility: Any = None,
        arg_attrs: Any = None,
        res_attrs: Any = None,
        *,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        inputs = list(input_types)
        signature = ir.FunctionType.get(inputs, result_types, get_default_loc_context(loc))
        super().__init__(
            sym_name,
            ir.TypeAttr.get(signature),
            sym_visibility=sym_visibility,
            arg_attrs=arg_attrs,
            res_attrs=res_attrs,
            loc=loc,
            ip=ip,
        )
        self.regions[0].blocks.append(*inputs)


@replacing
class YieldOp(_YieldOp):
    def __init__(self, operands: Any = None, *, loc: Any = None, ip: Any = None) -> None:
        super().__init__(values_of(operands), loc=loc, ip=ip)


@replacing
class ApplyPatternsOp(_ApplyPatternsOp):
    """Made with the block in which the patterns are listed."""

    def __init__(self, target: Any, **options: Any) -> None:
        super().__init__(target, **options)
        self.regions[0].blocks.append()

    @property
    def patterns(self) -> ir.Block:
        return self.regions[0].blocks[0]


@replacing
class CastOp(_CastOp):
    def __init__(
        self, result_type: ir.Type, target: Any, *, loc: Any = None, ip: Any = None
    ) -> None:
        super().__init__(result_type, target, loc=loc, ip=ip)


@replacing
class GetParentOp(_GetParentOp):
    def __init__(self, result_type: ir.Type, target: Any, **options: Any) -> None:
        super().__init__(result_type, target, **options)


@replacing
class ReplicateOp(_ReplicateOp):
    def __init__(self, pattern: Any, handles: Any, *, loc: Any = None, ip: Any = None) -> None:
        values = values_of(handles)
        super().__init__([value.type for value in values], pattern, values, loc=loc, ip=ip)
