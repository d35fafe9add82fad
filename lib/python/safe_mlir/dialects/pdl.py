"""The types of the pdl dialect."""

from .._mlir_libs._mlirDialects.pdl import (
    AttributeType,
    OperationType,
    PDLType,
    RangeType,
    TypeType,
    ValueType,
)

__all__ = ["AttributeType", "OperationType", "PDLType", "RangeType", "TypeType", "ValueType"]
