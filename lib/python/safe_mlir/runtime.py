"""NumPy arrays as memref descriptors and back, under the names that upstream MLIR uses."""

from __future__ import annotations

import ctypes
import functools
import operator
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

__all__ = [
    "C64",
    "C128",
    "F16",
    "UnrankedMemRefDescriptor",
    "as_ctype",
    "get_ranked_memref_descriptor",
    "get_unranked_memref_descriptor",
    "make_nd_memref_descriptor",
    "make_zero_d_memref_descriptor",
    "ranked_memref_to_numpy",
    "to_numpy",
    "unranked_memref_to_numpy",
]

_HIGHEST_RANK = 64  # NumPy's own limit.


class C128(ctypes.Structure):
    """complex<f64>."""

    _fields_ = (("real", ctypes.c_double), ("imag", ctypes.c_double))


class C64(ctypes.Structure):
    """complex<f32>."""

    _fields_ = (("real", ctypes.c_float), ("imag", ctypes.c_float))


class F16(ctypes.Structure):
    """f16, as its bits."""

    _fields_ = (("f16", ctypes.c_int16),)


class UnrankedMemRefDescriptor(ctypes.Structure):
    """A rank, and the address of a descriptor of that rank."""

    _fields_ = (("rank", ctypes.c_longlong), ("descriptor", ctypes.c_void_p))


class _RankedDescriptor(ctypes.Structure):
    """The base of the descriptor classes, which alone have fields."""

    _element: Any
    _rank: int


_STRUCTURES: dict[np.dtype[Any], Any] = {
    np.dtype(np.complex128): C128,
    np.dtype(np.complex64): C64,
    np.dtype(np.float16): F16,
}

# An unranked descriptor holds only an address; this recovers the element type where it is known.
_ranked_at: weakref.WeakValueDictionary[int, _RankedDescriptor] = weakref.WeakValueDictionary()


def as_ctype(dtp: DTypeLike) -> Any:
    """The ctypes type of an element of this NumPy type."""
    dtype: Any = np.dtype(dtp)
    if dtype.kind not in "biufc" or not dtype.isnative or dtype.char in "gG":
        raise TypeError(f"a memref cannot hold elements of type {dtype}")
    return _STRUCTURES.get(dtype) or np.ctypeslib.as_ctypes_type(dtype)


def _as_dtype(element: Any) -> np.dtype[Any]:
    for dtype, structure in _STRUCTURES.items():
        if element is structure:
            return dtype
    plain: np.dtype[Any] = np.dtype(element)
    as_ctype(plain)  # Raises for what a memref cannot hold.
    return plain


def to_numpy(array: NDArray[Any]) -> NDArray[Any]:
    """Views an array of C128, C64 or F16 as the NumPy type that it stands for."""
    for dtype, structure in _STRUCTURES.items():
        if array.dtype == structure:
            return array.view(dtype)
    return array


@functools.cache
def _descriptor_class(rank: int, element: Any) -> Any:
    if not 0 <= rank <= _HIGHEST_RANK:
        raise ValueError(f"the rank must be from 0 to {_HIGHEST_RANK}, not {rank}")
    if not isinstance(element, type):
        raise TypeError("the element type must be a ctypes type: see as_ctype")
    if ctypes.sizeof(element) != _as_dtype(element).itemsize:
        raise TypeError(f"a memref cannot hold elements of type {element.__name__}")
    fields = [
        ("allocated", ctypes.c_longlong),
        ("aligned", ctypes.POINTER(element)),
        ("offset", ctypes.c_longlong),
    ]
    if rank > 0:
        fields += [("shape", ctypes.c_longlong * rank), ("strides", ctypes.c_longlong * rank)]
    members = {"_fields_": fields, "_element": element, "_rank": rank}
    return type("MemRefDescriptor", (_RankedDescriptor,), members)


def make_nd_memref_descriptor(rank: int, dtype: Any) -> Any:
    """The descriptor class for memrefs of this rank, whose elements have this ctypes type."""
    return _descriptor_class(operator.index(rank), dtype)


def make_zero_d_memref_descriptor(dtype: Any) -> Any:
    """The descriptor class for memrefs of one element."""
    return _descriptor_class(0, dtype)


def get_ranked_memref_descriptor(nparray: NDArray[Any]) -> Any:
    """Describes the array, and keeps it alive. Of a read-only array it describes a copy."""
    if not isinstance(nparray, np.ndarray):
        raise TypeError(f"expected a NumPy array, not {type(nparray).__name__}")
    array = np.asarray(nparray)
    element = as_ctype(array.dtype)
    if not array.flags.writeable:
        array = array.copy()
    if not array.flags.aligned or any(stride % array.itemsize for stride in array.strides):
        raise ValueError("the array's elements are not aligned")
    descriptor = _descriptor_class(array.ndim, element)()
    descriptor.allocated = array.ctypes.data
    descriptor.aligned = ctypes.cast(array.ctypes.data, ctypes.POINTER(element))
    if array.ndim > 0:
        descriptor.shape[:] = array.shape
        descriptor.strides[:] = [stride // array.itemsize for stride in array.strides]
    descriptor._array = array
    return descriptor


def get_unranked_memref_descriptor(nparray: NDArray[Any]) -> UnrankedMemRefDescriptor:
    """Like get_ranked_memref_descriptor, for a memref<*x...>."""
    ranked = get_ranked_memref_descriptor(nparray)
    descriptor = UnrankedMemRefDescriptor(ranked._rank, ctypes.addressof(ranked))
    descriptor._ranked = _ranked_at[ctypes.addressof(ranked)] = ranked
    return descriptor


def _extents(descriptor: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape and the strides."""
    if not hasattr(descriptor, "shape"):
        return (), ()
    return tuple(descriptor.shape), tuple(descriptor.strides)


class _Memory:
    """What a descriptor describes, for NumPy to view. Keeps the owner of that memory alive."""

    def __init__(self, descriptor: _RankedDescriptor, owner: object) -> None:
        dtype = _as_dtype(descriptor._element)
        address = ctypes.cast(descriptor.aligned, ctypes.c_void_p).value
        if not address:
            raise ValueError("the descriptor has not been filled in")
        shape, strides = _extents(descriptor)
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": dtype.str,
            "data": (address + descriptor.offset * dtype.itemsize, False),
            "shape": shape,
            "strides": tuple(stride * dtype.itemsize for stride in strides),
        }


def _first(pointer: Any, cls: type) -> Any:
    if not isinstance(pointer, (ctypes._Pointer, ctypes.Array)) or not isinstance(pointer[0], cls):
        raise TypeError("expected a ctypes pointer to a memref descriptor of safe_mlir.runtime")
    return pointer[0]


def ranked_memref_to_numpy(ranked_memref: Any) -> NDArray[Any]:
    """A view of the memref, given a pointer to its descriptor."""
    return np.asarray(_Memory(_first(ranked_memref, _RankedDescriptor), ranked_memref))


def unranked_memref_to_numpy(unranked_memref: Any, np_dtype: DTypeLike) -> NDArray[Any]:
    """A view of the memref, given a pointer to its descriptor and the type of its elements."""
    unranked = _first(unranked_memref, UnrankedMemRefDescriptor)
    if not unranked.descriptor:
        raise ValueError("the descriptor has not been filled in")
    cls = _descriptor_class(unranked.rank, as_ctype(np_dtype))
    known = _ranked_at.get(unranked.descriptor)
    if known is not None and not isinstance(known, cls):
        raise TypeError(f"the memref's elements are of type {_as_dtype(known._element)}")
    return np.asarray(_Memory(cls.from_address(unranked.descriptor), (unranked_memref, known)))
