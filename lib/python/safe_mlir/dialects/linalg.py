"""The operations and enums of the linalg dialect."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from .. import ir
from .._attribute_builders import register_array_builder
from .._mlir_libs._mlir.ir import _fill_region
from ..extras.meta import region_op
from ._linalg_enum_gen import *
from ._linalg_ops_gen import *
from ._linalg_ops_gen import YieldOp as _YieldOp
from ._linalg_relayout_ops_gen import *
from ._linalg_relayout_ops_gen import PackOp as _PackOp
from ._linalg_relayout_ops_gen import UnPackOp as _UnPackOp
from ._linalg_structured_ops_gen import *
from ._linalg_structured_ops_gen import BroadcastOp as _BroadcastOp
from ._linalg_structured_ops_gen import ElementwiseOp as _ElementwiseOp
from ._linalg_structured_ops_gen import GenericOp as _GenericOp
from ._linalg_structured_ops_gen import MapOp as _MapOp
from ._linalg_structured_ops_gen import ReduceOp as _ReduceOp
from ._linalg_structured_ops_gen import TransposeOp as _TransposeOp
from ._ods_common import (
    get_default_loc_context,
    get_op_result_or_op_results,
    split_mixed,
    values_of,
)

register_array_builder("IteratorTypeArrayAttr", "IteratorTypeEnum")


def fill_builtin_region(op: ir.Operation | ir.OpView) -> None:
    """Gives a named operation, such as a new MatmulOp, the body that its name implies."""
    _fill_region(op)


def _tensor_types(outputs: list[Any]) -> list[ir.Type]:
    return [out.type for out in outputs if ir.RankedTensorType.isinstance(out.type)]


def _filled(op: Any) -> Any:
    try:
        _fill_region(op)
    except ir.MLIRError:
        op.erase()
        raise
    return op


def _named(op_class: Any) -> Callable[..., Any]:
    def build(*ins: Any, outs: Any, **options: Any) -> Any:
        for name in ("strides", "dilations"):
            if isinstance(options.get(name), (list, tuple)):
                options[name] = ir.AttrBuilder.get("I64ElementsAttr")(
                    options[name], get_default_loc_context(options.get("loc"))
                )
        outputs = values_of(outs)
        op = op_class(_tensor_types(outputs), ins, outputs, **options)
        return get_op_result_or_op_results(_filled(op))

    build.__name__ = build.__qualname__ = op_class.OPERATION_NAME.partition(".")[2]
    build.__doc__ = f"Builds a whole {op_class.__name__}, and gives its results."
    return build


def _define_named_builders() -> None:
    """Each takes the place of a generated function, which would leave the body empty."""
    for each in list(globals().values()):
        if isinstance(each, type) and issubclass(each, ir.OpView) and each is not _GenericOp:
            parameters = inspect.signature(each.__init__).parameters
            if {"result_tensors", "inputs", "outputs"} <= parameters.keys():
                builder = _named(each)
                globals()[builder.__name__] = builder


_define_named_builders()


def elementwise(*ins: Any, outs: Any, kind: Any, indexing_maps: Any = None, **options: Any) -> Any:
    """Without maps, every operand has the shape of the output."""
    output = _one_output(outs)[1]
    if indexing_maps is None:
        identity = ir.AffineMap.get_identity(ir.ShapedType(output.type).rank, output.context)
        indexing_maps = [identity] * (len(ins) + 1)
    build = _named(_ElementwiseOp)
    return build(*ins, outs=[output], kind=kind, indexing_maps=indexing_maps, **options)


def _one_output(outs: Any) -> tuple[list[ir.Type], Any]:
    outputs = values_of(outs)
    if len(outputs) != 1:
        raise ValueError(f"expected one output, not {len(outputs)}")
    return _tensor_types(outputs), outputs[0]


def transpose(input: Any, *, outs: Any, permutation: Any, loc: Any = None, ip: Any = None) -> Any:
    types, output = _one_output(outs)
    return _filled(_TransposeOp(types, input, output, permutation, loc=loc, ip=ip))


def broadcast(input: Any, *, outs: Any, dimensions: Any, loc: Any = None, ip: Any = None) -> Any:
    types, output = _one_output(outs)
    return _filled(_BroadcastOp(types, input, output, dimensions, loc=loc, ip=ip))


def pack(source: Any, dest: Any, inner_dims_pos: Any, inner_tiles: Any, **options: Any) -> Any:
    return _PackOp(source, dest, inner_dims_pos, *split_mixed(inner_tiles), **options).result


def unpack(source: Any, dest: Any, inner_dims_pos: Any, inner_tiles: Any, **options: Any) -> Any:
    return _UnPackOp(source, dest, inner_dims_pos, *split_mixed(inner_tiles), **options).result


def _generic(
    inputs: Any, outputs: Any, indexing_maps: Any, iterator_types: Any, **options: Any
) -> Any:
    ins, outs = values_of(inputs), values_of(outputs)
    op = _GenericOp(_tensor_types(outs), ins, outs, indexing_maps, iterator_types, **options)
    types = [value.type for value in ins + outs]
    op.region.blocks.append(
        *[
            ir.ShapedType(one).element_type if ir.ShapedType.isinstance(one) else one
            for one in types
        ]
    )
    return op


generic = region_op(_generic, terminator=_YieldOp)
map = region_op(_MapOp, terminator=_YieldOp)
reduce = region_op(_ReduceOp, terminator=_YieldOp)
