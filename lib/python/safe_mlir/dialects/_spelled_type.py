"""Classes for a dialect's types that need no native code: they go by how a type is spelled."""

from __future__ import annotations

import re
from typing import ClassVar, TypeVar

from .. import ir
from .._mlir_libs._mlir.ir import _types_in

_Self = TypeVar("_Self", bound="SpelledType")


def quoted(text: str) -> str:
    """As a string literal of MLIR."""
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode()) + '"'


class SpelledType(ir.Type):
    __slots__ = ()
    _SPELLING: ClassVar[str]  # All that comes before the parameters.

    def __init__(self, cast_from_type: ir.Type) -> None:
        if not self.isinstance(cast_from_type):
            raise ValueError(f"Cannot cast type to {type(self).__name__} (from {cast_from_type})")
        super().__init__(cast_from_type)

    @classmethod
    def isinstance(cls, other: ir.Type) -> bool:
        return ir.Type.__str__(other).partition("<")[0] == cls._SPELLING

    @classmethod
    def _parse(cls: type[_Self], parameters: str, context: ir.Context | None) -> _Self:
        text = f"{cls._SPELLING}<{parameters}>" if parameters else cls._SPELLING
        return cls(ir.Type.parse(text, context))

    @property
    def _parameters(self) -> str:
        return ir.Type.__str__(self).partition("<")[2][:-1]

    @property
    def _types(self) -> list[ir.Type]:
        return _types_in(self)

    def _leading_string(self) -> str | None:
        literal = re.match(r'"(\\.|[^"\\])*"', self._parameters)
        return (
            ir.StringAttr(ir.Attribute.parse(literal[0], self.context)).value if literal else None
        )
