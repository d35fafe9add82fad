"""Asks an operation, or a class of them, what results it would have."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from ._mlir_libs._mlir import ir


class ShapedTypeComponents:
    """What is known of a shaped type."""

    def __init__(
        self,
        shape: Iterable[int] | None,
        element_type: ir.Type | None,
        attribute: ir.Attribute | None = None,
    ) -> None:
        self._shape = None if shape is None else list(shape)
        self._element_type, self._attribute = element_type, attribute

    @staticmethod
    def get(
        shape: Iterable[int] | ir.Type | None = None,
        element_type: ir.Type | None = None,
        attribute: ir.Attribute | None = None,
    ) -> ShapedTypeComponents:
        """Takes an element type alone, or a shape and then an element type."""
        if isinstance(shape, ir.Type):
            shape, element_type = None, shape
        if not isinstance(element_type, ir.Type):
            raise TypeError(f"expected an element type, not {type(element_type).__name__}")
        return ShapedTypeComponents(shape, element_type, attribute)

    @property
    def element_type(self) -> ir.Type | None:
        return self._element_type

    @property
    def has_rank(self) -> bool:
        return self._shape is not None

    @property
    def rank(self) -> int | None:
        return None if self._shape is None else len(self._shape)

    @property
    def shape(self) -> list[int] | None:
        return None if self._shape is None else list(self._shape)


class _Interface:
    _INFERS_SHAPES: ClassVar[bool]

    def __init__(self, object: Any, context: ir.Context | None = None) -> None:
        self._operation: ir.Operation | None = None
        if isinstance(object, ir.Operation):
            self._operation = object.operation
            self._name, context = self._operation.name, self._operation.context
        elif isinstance(getattr(object, "OPERATION_NAME", None), str):
            self._name = object.OPERATION_NAME
        else:
            raise TypeError("Op interface does not refer to an operation or OpView class")
        self._context = ir.Location.unknown(context).context
        if not ir._can_infer(self._context, self._name, self._INFERS_SHAPES):
            raise ValueError(f"the operation does not implement {type(self).__name__}")

    @property
    def operation(self) -> ir.Operation:
        if self._operation is None:
            raise TypeError("Cannot get an operation from a static interface")
        return self._operation

    @property
    def opview(self) -> ir.OpView:
        return self.operation.opview

    def _infer(
        self, operands: Any, attributes: Any, properties: Any, regions: Any, context: Any, loc: Any
    ) -> list[Any]:
        if properties is not None:
            raise ValueError("properties cannot be given as an address: put them in 'attributes'")
        values: list[Any] = []
        for group in operands or ():
            if isinstance(group, (ir.Value, ir.Operation)):
                values.append(group)
            elif group is not None:
                values.extend(group)
        entries = ir.DictAttr(attributes) if attributes is not None else ()
        named = {entries[i].name: entries[i].attr for i in range(len(entries))}
        location = loc or ir.Location.unknown(context or self._context)
        return ir._infer(
            self._name, self._INFERS_SHAPES, values, named, len(regions or ()), location
        )


class InferTypeOpInterface(_Interface):
    """Of an operation or an OpView class whose result types follow from its operands."""

    _INFERS_SHAPES = False

    def inferReturnTypes(
        self,
        operands: Iterable[Any] | None = None,
        attributes: ir.Attribute | None = None,
        properties: None = None,
        regions: list[ir.Region] | None = None,
        context: ir.Context | None = None,
        loc: ir.Location | None = None,
    ) -> list[ir.Type]:
        return self._infer(operands, attributes, properties, regions, context, loc)


class InferShapedTypeOpInterface(_Interface):
    """Of an operation or an OpView class whose results' shapes follow from its operands."""

    _INFERS_SHAPES = True

    def inferReturnTypeComponents(
        self,
        operands: Iterable[Any] | None = None,
        attributes: ir.Attribute | None = None,
        regions: list[ir.Region] | None = None,
        properties: None = None,
        context: ir.Context | None = None,
        loc: ir.Location | None = None,
    ) -> list[ShapedTypeComponents]:
        found = self._infer(operands, attributes, properties, regions, context, loc)
        return [ShapedTypeComponents(*parts) for parts in found]
