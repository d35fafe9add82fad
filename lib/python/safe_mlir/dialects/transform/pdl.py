"""The transforms that match PDL patterns."""

from __future__ import annotations

from typing import Any

from ... import ir
from .._ods_common import get_op_result_or_value, replacing
from .._pdl_transform_ops_gen import *
from .._pdl_transform_ops_gen import WithPDLPatternsOp as _WithPDLPatternsOp


@replacing
class WithPDLPatternsOp(_WithPDLPatternsOp):
    """`target` is a handle, or at the top level its type."""

    def __init__(self, target: Any, *, loc: Any = None, ip: Any = None) -> None:
        root = None if isinstance(target, ir.Type) else get_op_result_or_value(target)
        super().__init__(root=root, loc=loc, ip=ip)
        self.regions[0].blocks.append(target if root is None else root.type)

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]

    @property
    def bodyTarget(self) -> Any:
        return self.body.arguments[0]
