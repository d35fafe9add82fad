from typing_extensions import Self

from .._mlir.ir import Context, Type

class PDLType(Type):
    def __init__(self, cast_from_type: Type) -> None: ...
    @staticmethod
    def isinstance(other: Type) -> bool: ...

class AttributeType(PDLType):
    @classmethod
    def get(cls, context: Context | None = None) -> Self: ...

class OperationType(PDLType):
    @classmethod
    def get(cls, context: Context | None = None) -> Self: ...

class TypeType(PDLType):
    @classmethod
    def get(cls, context: Context | None = None) -> Self: ...

class ValueType(PDLType):
    @classmethod
    def get(cls, context: Context | None = None) -> Self: ...

class RangeType(PDLType):
    @classmethod
    def get(cls, element_type: Type) -> Self: ...
    @property
    def element_type(self) -> Type: ...
