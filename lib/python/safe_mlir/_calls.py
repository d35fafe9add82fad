"""Checks the arguments of one call of compiled code, makes it, and reads its results."""

from __future__ import annotations

import ctypes
import numbers
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import runtime
from ._callbacks import call_packed, entering
from ._signatures import SCALARS, Signature, Slot, SourceType, agrees, is_plain

if TYPE_CHECKING:
    from ._mlir_libs._mlir.execution_engine import Code


def address_of(code: Code, symbol: str) -> int:
    """The first lookup runs the global constructors, which may call back."""
    with entering():
        return code.address(symbol)


def _pointee(pointer: Any) -> Any:
    """What it points to: the very object if ctypes kept it, since others lack its attributes."""
    contents = pointer.contents
    kept: Any = pointer._objects.get("1") if isinstance(pointer._objects, dict) else None
    if type(kept) is type(contents) and ctypes.addressof(kept) == ctypes.addressof(contents):
        return kept
    return contents


def _scalar(slot: Slot, value: Any) -> Any:
    ctype = SCALARS[slot.type]
    if slot.type in ("float", "double"):
        if not isinstance(value, numbers.Real):
            raise TypeError(f"expected a number, not {type(value).__name__}")
        return ctype(float(value))
    bits = int(slot.type[1:])
    integer = int(value) if isinstance(value, np.bool_) else operator.index(value)
    if not -(1 << (bits - 1)) <= integer < 1 << bits:
        raise ValueError(f"{integer} does not fit in {slot.type}")
    return ctype(integer)


def _by_reference(slot: Slot, source: SourceType | None, value: Any) -> Any:
    """Puts a number or a NumPy array in the form that upstream asks for: a pointer to the value."""
    if isinstance(value, (ctypes._Pointer, ctypes.Array)):
        return value
    if slot.type in SCALARS:
        return ctypes.pointer(_scalar(slot, value))
    if source is None or source.kind == "scalar":
        hint = "; arrays need a module from lower_to_llvm" if isinstance(value, np.ndarray) else ""
        raise TypeError(f"expected a ctypes pointer to {slot.type}{hint}")
    _ = source.dtype  # Raises if no array can have these elements.
    if source.kind == "memref":
        return ctypes.pointer(ctypes.pointer(runtime.get_ranked_memref_descriptor(value)))
    return ctypes.pointer(ctypes.pointer(runtime.get_unranked_memref_descriptor(value)))


def _check_memref(source: SourceType, descriptor: Any) -> None:
    ranked = descriptor
    if source.kind == "unranked":
        if (
            not isinstance(descriptor, runtime.UnrankedMemRefDescriptor)
            or not descriptor.descriptor
        ):
            raise TypeError(f"expected a filled descriptor of {source.text}")
        ranked = runtime._ranked_at.get(descriptor.descriptor)
        if ranked is None:
            return
    if not isinstance(getattr(ranked, "aligned", None), ctypes._Pointer):
        raise TypeError(f"expected a descriptor of {source.text}")
    if not source.accepts_elements(ranked.aligned._type_):
        raise TypeError(f"expected {source.text}, not elements of {ranked.aligned._type_.__name__}")
    shape, strides = runtime._extents(ranked)
    if source.kind == "memref" and not source.accepts_layout(shape, strides, ranked.offset):
        raise ValueError(f"expected {source.text}, not shape {shape} with strides {strides}")
    if not ranked.aligned:
        raise ValueError("the descriptor has not been filled in")


def _check_results(results: list[SourceType], target: Any) -> None:
    """A descriptor of another rank or element type would later be viewed out of bounds."""
    parts = [target]
    if isinstance(target, ctypes.Structure) and not isinstance(target, runtime._RankedDescriptor):
        parts = [getattr(target, field[0]) for field in getattr(target, "_fields_", ())]
    if not any(isinstance(part, runtime._RankedDescriptor) for part in parts):
        return
    if len(parts) != len(results) or not all(
        result.kind == "memref"
        and len(result.shape) == part._rank
        and result.accepts_elements(part._element)
        for result, part in zip(results, parts)
        if isinstance(part, runtime._RankedDescriptor)
    ):
        raise TypeError(f"expected room for {', '.join(result.text for result in results)}")


class Call:
    """One call. Holds the code, and all that the arguments point to, until it is over."""

    def __init__(self, code: Code, name: str, symbol: str) -> None:
        self._code, self._name, self._symbol = code, name, symbol
        self._signature = Signature.of(code.signature(symbol))
        self._slots = [*self._signature.parameters, *filter(None, [self._signature.result])]
        self._held: list[Any] = []
        self._results: list[SourceType] = []
        self._sources: list[SourceType | None] = [None] * len(self._slots)
        # Where the results go: last if they are returned, first if they are written through a
        # pointer, as memrefs and tuples are.
        self._result_at = len(self._slots) - 1 if self._signature.result else None
        if recorded := code.source_signature(symbol):
            inputs, results = ([SourceType(*one) for one in types] for types in recorded)
            if len(inputs) + bool(results) == len(self._slots):
                self._results, self._sources = results, list(inputs)
                if results:
                    self._result_at = self._result_at if self._signature.result else 0
                    self._sources.insert(self._result_at or 0, None)

    def __call__(self, arguments: Sequence[Any]) -> Any:
        arguments, at = list(arguments), self._result_at
        if at is not None and len(arguments) == len(self._slots) - 1:
            return self._call_for_results(arguments, at)
        if len(arguments) != len(self._slots):
            count = len(self._slots) - (at is not None)
            more = ", and optionally a pointer for the results" if at is not None else ""
            raise TypeError(f"{self._name} takes {count} arguments{more}; got {len(arguments)}")
        self._run(arguments)
        if at is not None or (self._slots and self._sources[0] is None):
            self._tie_result(arguments[at or 0])
        return None

    def _run(self, arguments: list[Any]) -> None:
        function = address_of(self._code, self._symbol)
        packed = (ctypes.c_void_p * len(arguments))()
        for index, argument in enumerate(arguments):
            try:
                packed[index] = self._address(index, argument)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"argument {index + 1} of {self._name}: {error}") from None
        call_packed(function, packed)

    def _address(self, index: int, argument: Any) -> int:
        slot, source = self._slots[index], self._sources[index]
        if isinstance(argument, ctypes.c_void_p) and argument.value:
            return argument.value
        if index == self._result_at and not isinstance(argument, (ctypes._Pointer, ctypes.Array)):
            raise TypeError("expected a ctypes pointer for the results")
        pointer = _by_reference(slot, source, argument)
        cell = _pointee(pointer) if isinstance(pointer, ctypes._Pointer) else pointer
        self._held.append(cell)
        # An array stands for its first element, or as a whole for a vector or a struct.
        is_whole = slot.type != "ptr" and slot.type not in SCALARS
        if not agrees(slot, type(cell) if is_whole else pointer._type_):
            raise TypeError(f"expected a pointer to {slot.type}, not {type(pointer).__name__}")
        if ctypes.sizeof(cell) < slot.size or ctypes.addressof(cell) % slot.alignment:
            raise ValueError(f"{slot.type} needs {slot.size} bytes aligned to {slot.alignment}")
        if slot.type == "ptr":
            self._check_target(slot, source, cell[0] if isinstance(cell, ctypes.Array) else cell)
        return ctypes.addressof(cell)

    def _check_target(self, slot: Slot, source: SourceType | None, pointer: Any) -> None:
        """Checks what a parameter of pointer type points to."""
        is_memref = source is not None and source.kind != "scalar"
        if not pointer and (slot.pointee_size or is_memref):
            raise ValueError("the pointer is null")
        if not isinstance(pointer, ctypes._Pointer):
            if is_memref:
                raise TypeError("expected a pointer to a pointer to a descriptor")
        elif pointer:
            target = _pointee(pointer)
            self._held.append(target)
            size = ctypes.sizeof(target)
            is_descriptor = isinstance(target, runtime._RankedDescriptor)
            if source is not None and is_memref:
                _check_memref(source, target)
            elif source is None and self._results:
                _check_results(self._results, target)
            if (
                not is_plain(type(target))
                or size < slot.pointee_size
                or (is_descriptor and size > slot.pointee_size > 0)
            ):
                raise TypeError(
                    f"expected a pointer to a pointer to {slot.pointee_size} bytes, "
                    f"not to {size} bytes of {type(target).__name__}"
                )

    def _tie_result(self, argument: Any) -> None:
        """Makes a descriptor of results keep alive what it may point into: the engine's heap and
        constants, and any argument that came back."""
        while isinstance(argument, ctypes._Pointer) and argument:
            argument = _pointee(argument)
        if not isinstance(argument, ctypes.Structure):
            return
        words = set(memoryview(bytes(argument)[: ctypes.sizeof(argument) // 8 * 8]).cast("q"))
        owners = vars(argument).setdefault("_owners", {})
        owners[id(self._code)] = self._code
        for held in self._held:
            ranked = getattr(held, "_ranked", held)
            if held is not argument and getattr(ranked, "allocated", None) in words:
                owners[id(held)] = held

    def _call_for_results(self, arguments: list[Any], at: int) -> Any:
        if self._signature.result is not None:
            if self._signature.result.type not in SCALARS:
                raise TypeError(f"{self._name} needs a pointer to {self._signature.result.type}")
            scalar = SCALARS[self._signature.result.type]()
            self._run([*arguments, ctypes.pointer(scalar)])
            return scalar.value
        fields = [(f"f{index}", self._field(one)) for index, one in enumerate(self._results)]
        results = type("Results", (ctypes.Structure,), {"_fields_": fields})()
        # ctypes keeps a pointer class for good, and this structure's class is new.
        cell = ctypes.c_void_p(ctypes.addressof(results))
        if ctypes.sizeof(results) < self._slots[at].pointee_size:
            raise TypeError(f"{self._name} needs a pointer for its results")
        older = self._code.buffer_counts()[0]
        self._run([ctypes.pointer(cell), *arguments])
        values = [getattr(results, name) for name, _ in fields]
        copies = tuple(map(_copy_out, values))
        for value in values:
            if isinstance(value, runtime._RankedDescriptor):
                self._code.reclaim(value.allocated, older)
        return copies if len(copies) > 1 else copies[0]

    def _field(self, result: SourceType) -> Any:
        if result.kind == "unranked":
            raise TypeError(f"{self._name} needs a pointer for its result {result.text}")
        element = runtime.as_ctype(result.dtype)
        if result.kind == "scalar":
            return element
        return runtime.make_nd_memref_descriptor(len(result.shape), element)


def _copy_out(value: Any) -> Any:
    if isinstance(value, runtime._RankedDescriptor):
        return np.array(runtime._Memory(value, None))
    if isinstance(value, ctypes.Structure):
        return np.frombuffer(bytes(value), runtime._as_dtype(type(value))).item()
    return value
