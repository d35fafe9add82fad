"""The signatures of compiled functions, and which ctypes and NumPy types agree with them."""

from __future__ import annotations

import ctypes
import re
from typing import Any, NamedTuple

import numpy as np

from . import runtime


class Slot(NamedTuple):
    """A parameter or result as the machine passes it; see lib/jit/signature.h."""

    type: str
    size: int
    alignment: int
    pointee_size: int


class Signature(NamedTuple):
    parameters: list[Slot]
    result: Slot | None
    variadic: bool

    @classmethod
    def of(cls, fields: Any) -> Signature:
        parameters, result, variadic = fields
        return cls([Slot(*slot) for slot in parameters], result and Slot(*result), variadic)


class SourceType(NamedTuple):
    """A parameter or result as it was before lowering. None stands for a dynamic extent."""

    kind: str
    text: str
    element: str
    shape: list[int | None]
    contiguous: bool
    strides: list[int | None]
    offset: int | None

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of a scalar, or of a memref's elements."""
        if integer := re.fullmatch(r"(u?)s?i(8|16|32|64)", self.element):
            return np.dtype(f"{integer[1]}int{integer[2]}")
        if self.element not in _DTYPES:
            raise TypeError(f"NumPy has no type for {self.element}: use ctypes pointers")
        return np.dtype(_DTYPES[self.element])

    def accepts_elements(self, ctype: Any) -> bool:
        try:
            wanted = runtime.as_ctype(self.dtype)
        except TypeError:
            return True
        return ctype is wanted or (
            _is_integer(ctype)
            and _is_integer(wanted)
            and ctypes.sizeof(ctype) == ctypes.sizeof(wanted)
        )

    def accepts_layout(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> bool:
        if len(shape) != len(self.shape) or any(size < 0 for size in shape):
            return False
        if any(wanted not in (None, size) for wanted, size in zip(self.shape, shape)):
            return False
        wanted_strides = self.strides
        if self.contiguous:
            wanted_strides = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
        # A stride along which no step is ever taken can be anything.
        return 0 in shape or (
            self.offset in (None, offset)
            and all(
                size == 1 or wanted in (None, stride)
                for size, wanted, stride in zip(shape, wanted_strides, strides)
            )
        )


_DTYPES = {
    "i1": "bool",
    "index": "intp",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}

# By LLVM's name for the type.
SCALARS: dict[str, Any] = {
    "i1": ctypes.c_bool,
    "i8": ctypes.c_int8,
    "i16": ctypes.c_int16,
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}


def _code(ctype: Any) -> str:
    """The struct module's letter for a simple type, or else "-"."""
    return str(ctype._type_) if issubclass(ctype, ctypes._SimpleCData) else "-"


def _is_integer(ctype: Any) -> bool:
    return _code(ctype) in "?cbBhHiIlLqQ"


def is_plain(ctype: Any) -> bool:
    """Whether any bytes may be written over a value of this type: it holds no Python object."""
    if issubclass(ctype, (ctypes.Structure, ctypes.Union)):
        return all(is_plain(field[1]) for field in getattr(ctype, "_fields_", ()))
    return is_plain(ctype._type_) if issubclass(ctype, ctypes.Array) else _code(ctype) != "O"


def agrees(slot: Slot, ctype: Any) -> bool:
    """Whether a value of this ctypes type can stand in this slot."""
    if not isinstance(ctype, type) or not is_plain(ctype):
        return False
    if slot.type == "ptr":
        return issubclass(ctype, (ctypes._Pointer, ctypes._CFuncPtr)) or _code(ctype) in "Pz"  # type: ignore[attr-defined]
    if slot.type in ("float", "double"):
        return _code(ctype) == _code(SCALARS[slot.type])
    if slot.type in SCALARS:
        return _is_integer(ctype) and ctypes.sizeof(ctype) == slot.size
    return ctypes.sizeof(ctype) >= slot.size


def check_callback(name: str, signature: Signature, callback: Any) -> None:
    """Raises TypeError if the module declares the function otherwise than the callback's class."""
    parameters = getattr(type(callback), "_argtypes_", None)
    if parameters is None or signature.variadic:
        return
    result = type(callback)._restype_
    if (
        len(parameters) != len(signature.parameters)
        or not all(map(agrees, signature.parameters, parameters))
        or not (signature.result is None or agrees(signature.result, result))
    ):
        declared = ", ".join(slot.type for slot in signature.parameters)
        returns = signature.result.type if signature.result else "void"
        raise TypeError(f"the callback does not fit {name}, which is ({declared}) -> {returns}")
