"""The operations of the builtin dialect."""

from __future__ import annotations

from typing import Any

from .. import ir
from ..extras.meta import region_op
from ._builtin_ops_gen import *
from ._builtin_ops_gen import ModuleOp as _ModuleOp
from ._ods_common import replacing


@replacing
class ModuleOp(_ModuleOp):
    """A module, made with its block."""

    def __init__(
        self, *, sym_name: Any = None, sym_visibility: Any = None, loc: Any = None, ip: Any = None
    ) -> None:
        super().__init__(sym_name=sym_name, sym_visibility=sym_visibility, loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def body(self) -> ir.Block:
        return self.regions[0].blocks[0]


@region_op
def module(*, attrs: dict[str, ir.Attribute] | None = None, **options: Any) -> ModuleOp:
    op = ModuleOp(**options)
    for name, attribute in (attrs or {}).items():
        op.attributes[name] = attribute
    return op
