"""The operations of the tensor dialect."""

from __future__ import annotations

from typing import Any

from .. import ir
from ..extras.meta import region_op
from ._ods_common import replacing, split_mixed
from ._tensor_ops_gen import *
from ._tensor_ops_gen import EmptyOp as _EmptyOp
from ._tensor_ops_gen import GenerateOp as _GenerateOp
from ._tensor_ops_gen import YieldOp as _YieldOp


@replacing
class EmptyOp(_EmptyOp):
    """A tensor with no contents. Each size is an integer or a value."""

    def __init__(
        self,
        sizes: Any,
        element_type: ir.Type,
        *,
        encoding: Any = None,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        dynamic, shape = split_mixed(sizes)
        super().__init__(
            ir.RankedTensorType.get(shape, element_type, encoding), dynamic, loc=loc, ip=ip
        )


def empty(sizes: Any, element_type: Any, **options: Any) -> Any:
    """Takes what EmptyOp does, or else (the tensor's type, its dynamic sizes)."""
    make = _EmptyOp if isinstance(sizes, ir.Type) else EmptyOp
    return make(sizes, element_type, **options).result


generate = region_op(_GenerateOp, terminator=lambda values: _YieldOp(*values))
