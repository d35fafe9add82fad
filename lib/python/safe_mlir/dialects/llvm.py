"""The operations, enums and types of the llvm dialect."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .. import ir
from ._llvm_enum_gen import *
from ._llvm_intrinsic_ops_gen import *
from ._llvm_ops_gen import *
from ._llvm_ops_gen import ConstantOp as _ConstantOp
from ._ods_common import get_default_loc_context
from ._spelled_type import SpelledType, quoted


def _builder_of(mnemonic: str) -> Any:
    return lambda value, context: ir.Attribute.parse(f"#llvm.{mnemonic}<{value!s}>", context)


for _kind, _mnemonic in {
    "CConv": "cconv",
    "FramePointerKindAttr": "framePointerKind",
    "Linkage": "linkage",
    "TailCallKind": "tailcallkind",
    "UWTableKindAttr": "uwtableKind",
}.items():
    ir.AttrBuilder.insert(_kind, _builder_of(_mnemonic))


def mlir_constant(value: ir.Attribute, *, loc: Any = None, ip: Any = None) -> Any:
    return _ConstantOp(value.type, value, loc=loc, ip=ip).result


def _listed(types: Iterable[ir.Type]) -> str:
    return ", ".join(map(ir.Type.__str__, types))


class PointerType(SpelledType):
    _SPELLING = "!llvm.ptr"

    @classmethod
    def get(cls, address_space: int | None = None, *, context: Any = None) -> PointerType:
        return cls._parse(f"{address_space or 0:d}", context)

    @property
    def address_space(self) -> int:
        return int(self._parameters or 0)


class ArrayType(SpelledType):
    _SPELLING = "!llvm.array"

    @classmethod
    def get(cls, element_type: ir.Type, num_elements: int) -> ArrayType:
        return cls._parse(f"{num_elements:d} x {_listed([element_type])}", element_type.context)

    @property
    def element_type(self) -> ir.Type:
        return self._types[0]

    @property
    def num_elements(self) -> int:
        return int(self._parameters.partition(" ")[0])


class FunctionType(SpelledType):
    _SPELLING = "!llvm.func"

    @classmethod
    def get(
        cls, result_type: ir.Type, argument_types: Iterable[ir.Type], *, is_var_arg: bool = False
    ) -> FunctionType:
        inputs = ", ".join(filter(None, [_listed(argument_types), "..." * is_var_arg]))
        return cls._parse(f"{_listed([result_type])} ({inputs})", result_type.context)

    @property
    def return_type(self) -> ir.Type:
        return self._types[0]

    @property
    def inputs(self) -> list[ir.Type]:
        return self._types[1:]

    @property
    def num_inputs(self) -> int:
        return len(self.inputs)

    @property
    def is_var_arg(self) -> bool:
        return self._parameters.endswith("...)")


class StructType(SpelledType):
    """A struct is whole when it is made: a body cannot be set later."""

    _SPELLING = "!llvm.struct"

    @classmethod
    def get_literal(
        cls,
        elements: Iterable[ir.Type],
        *,
        packed: bool = False,
        loc: Any = None,
        context: Any = None,
    ) -> StructType:
        context = context or get_default_loc_context(loc)
        return cls._parse(f"{'packed ' * packed}({_listed(elements)})", context)

    @classmethod
    def get_opaque(cls, name: str, context: Any = None) -> StructType:
        return cls._parse(f"{quoted(name)}, opaque", context)

    @classmethod
    def new_identified(
        cls, name: str, elements: Iterable[ir.Type], *, packed: bool = False, context: Any = None
    ) -> StructType:
        """If a struct with another body has this name, a number is added to it."""
        literal = cls.get_literal(elements, packed=packed, context=context)
        number = 0
        while True:
            candidate = quoted(f"{name}.{number}" if number else name)
            try:
                return cls._parse(f"{candidate}, {literal._parameters}", context)
            except ir.MLIRError as error:
                if "already used" not in str(error):
                    raise
            number += 1

    @property
    def name(self) -> str | None:
        return self._leading_string()

    @property
    def opaque(self) -> bool:
        return self._parameters.endswith(", opaque")

    @property
    def packed(self) -> bool:
        return re.match(r'("(\\.|[^"\\])*", )?packed ', self._parameters) is not None

    @property
    def body(self) -> list[ir.Type] | None:
        return None if self.opaque else self._types
