"""Compiles a module of the LLVM dialect to machine code, and calls it."""

from __future__ import annotations

import ctypes
import itertools
import operator
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import ir

try:
    from ._mlir_libs._mlir import execution_engine as _native
except ImportError:
    raise ImportError("safe_mlir was built without MLIR's execution engine") from None

from ._callbacks import call_packed, entering, guarded
from ._calls import Call, address_of
from ._signatures import Signature, check_callback

__all__ = ["BufferCounts", "ExecutionEngine", "Function", "runner_libraries"]

_MOST_LIBRARIES = 1024


class BufferCounts(NamedTuple):
    """The buffers of code from lower_to_llvm, since its engine was made."""

    allocated: int
    freed: int
    returned: int  # Results that invoke copied to NumPy and released.
    invalid_frees: int  # Of memory that was not allocated, or was freed before; never carried out.

    @property
    def live(self) -> int:
        return self.allocated - self.freed - self.returned


def runner_libraries() -> dict[str, str]:
    """The paths of MLIR's runner libraries, for shared_libs, by names like mlir_runner_utils."""
    found = _native.runner_libraries()
    return {name: path for name, path in found.items() if os.path.exists(path)}


def _checked(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return name


def _c_interface(name: str) -> str:
    return "_mlir_ciface_" + _checked(name)


class Function:
    """A compiled function, which takes an array of pointers to its arguments and its result.

    It keeps its engine's code alive.
    """

    __slots__ = ("__weakref__", "_code", "_symbol")

    def __init__(self, code: _native.Code, symbol: str) -> None:
        if not isinstance(code, _native.Code) or not address_of(code, symbol):
            raise TypeError("use ExecutionEngine.lookup to get a Function")
        self._code, self._symbol = code, symbol

    def __call__(self, packed: Any = None) -> None:
        code, symbol = self._code, self._symbol
        signature = Signature.of(code.signature(symbol))
        count = len(signature.parameters) + (signature.result is not None)
        if packed is None:
            packed = (ctypes.c_void_p * 0)()
        if not isinstance(packed, ctypes.Array) or packed._type_ is not ctypes.c_void_p:
            raise TypeError(f"expected a ctypes array of c_void_p, not {type(packed).__name__}")
        if len(packed) != count or not all(packed):
            raise TypeError(f"{symbol} takes an array of {count} pointers, none of them null")
        call_packed(code.address(symbol), packed)


class ExecutionEngine:
    """Machine code for a module, which is left as it is and may be dropped at once.

    Each method takes a reference of its own to the code, so neither a callback nor another thread
    can release what is running.
    """

    _code: _native.Code | None = None

    def __init__(
        self,
        module: ir.Module,
        opt_level: int = 2,
        shared_libs: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        level = operator.index(opt_level)
        if not 0 <= level <= 3:
            raise ValueError(f"opt_level must be from 0 to 3, not {level}")
        if isinstance(shared_libs, (str, bytes)):
            raise TypeError("shared_libs must be a list of paths, not one path")
        paths = [os.fsencode(path) for path in itertools.islice(shared_libs, _MOST_LIBRARIES + 1)]
        if len(paths) > _MOST_LIBRARIES:
            raise ValueError(f"shared_libs may name {_MOST_LIBRARIES} libraries at most")
        self._code = _native.compile(module, level, paths)

    def _live(self) -> _native.Code:
        code = self._code
        if code is None:
            raise RuntimeError("the ExecutionEngine was released, or never initialised")
        return code

    def _with_function(self, name: str) -> _native.Code:
        code = self._live()
        if code.signature(_c_interface(name)) is None:
            hint = ": it lacks llvm.emit_c_interface" if code.signature(name) else ""
            raise RuntimeError(f"Unknown function {name}{hint}")
        return code

    @property
    def opt_level(self) -> int:
        return self._live().opt_level()

    @property
    def buffer_counts(self) -> BufferCounts:
        return BufferCounts(*self._live().buffer_counts())

    def initialize(self) -> None:
        """Generates the code and runs its global constructors now, not at the first lookup."""
        with entering():
            self._live().link()

    def lookup(self, name: str) -> Function:
        """The C interface of the function `name`."""
        return Function(self._with_function(name), _c_interface(name))

    def raw_lookup(self, func_name: str) -> int:
        """The address of the packed form of this very symbol, or 0. It keeps nothing alive."""
        return address_of(self._live(), _checked(func_name))

    def invoke(self, name: str, *args: Any) -> Any:
        """Calls the C interface of `name` on numbers, NumPy arrays or ctypes pointers.

        Returns the results, unless the arguments include a pointer for them.
        """
        return Call(self._with_function(name), name, _c_interface(name))(args)

    def register_runtime(self, name: str, ctypes_callback: Any) -> None:
        """Provides the C interface of the external function `name`, and keeps it alive."""
        if not isinstance(ctypes_callback, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            raise TypeError(f"expected a ctypes function, not {type(ctypes_callback).__name__}")
        self.raw_register_runtime(_c_interface(name), ctypes_callback)

    def raw_register_runtime(self, name: str, callback: Any) -> None:
        """Provides this very symbol: a ctypes function, or an address in a ctypes.c_void_p."""
        code = self._live()
        if isinstance(callback, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            if declared := code.import_signature(_checked(name)):
                check_callback(name, Signature.of(declared), callback)
            callback = guarded(callback)
        elif not isinstance(callback, ctypes.c_void_p):
            raise TypeError(
                f"expected a ctypes function or c_void_p, not {type(callback).__name__}"
            )
        address = ctypes.c_void_p.from_buffer_copy(callback).value
        code.define(_checked(name), address or 0, callback)

    @property
    def _CAPIPtr(self) -> object:
        return self._live()._CAPIPtr

    @classmethod
    def _CAPICreate(cls, capsule: object) -> ExecutionEngine:
        """Another handle to the engine whose _CAPIPtr this is."""
        engine = cls.__new__(cls)
        engine._code = _native.Code._CAPICreate(capsule)
        return engine

    def _testing_release(self) -> None:
        """Lets go of the code. Functions, capsules and calls in progress still hold it."""
        self._code = None
