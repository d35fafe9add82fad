"""The transforms of loops."""

from __future__ import annotations

from typing import Any

from ... import ir
from .._loop_transform_ops_gen import *
from .._loop_transform_ops_gen import LoopOutlineOp as _LoopOutlineOp
from .._ods_common import replacing


@replacing
class LoopOutlineOp(_LoopOutlineOp):
    def __init__(
        self,
        function_type: ir.Type,
        call_type: ir.Type,
        target: Any,
        *,
        func_name: Any,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        super().__init__(function_type, call_type, target, func_name, loc=loc, ip=ip)
