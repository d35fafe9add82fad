"""Finds the entry points of an extension module, and has the tap put a thunk before each.

It calls the functions of tap/tap.h.
"""

from __future__ import annotations

import _thread
import atexit
import ctypes
import gc
import sys
import types

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any

# Form and Purpose in tap/entries.h, and TypeTrait in tap/objects.h.
FUNCTION, METHOD_DESCRIPTOR, GET_SET, SLOT_WRAPPER, VECTORCALL, SHARED_CALL = range(6)
CALL, GET, SET, INIT, NEW = range(5)
HAS_INIT, HAS_INIT_METHOD, HAS_NEW, SHARES_NEW = 1, 2, 4, 8

# By the name of a callable's type: how it is tapped, and the technology that makes such.
CALLABLES = {
    "builtin_function_or_method": (FUNCTION, ""),
    "builtin_method": (FUNCTION, ""),
    "method_descriptor": (METHOD_DESCRIPTOR, ""),
    "classmethod_descriptor": (METHOD_DESCRIPTOR, ""),
    "getset_descriptor": (GET_SET, ""),
    "wrapper_descriptor": (SLOT_WRAPPER, ""),
    "cython_function_or_method": (FUNCTION, "Cython"),
    "fused_cython_function": (FUNCTION, "Cython"),
    "nb_func": (VECTORCALL, "nanobind"),
    "nb_method": (VECTORCALL, "nanobind"),
}
HEAP_TYPE = 1 << 9
FRAMEWORKS = ("pybind11_builtins", "nanobind", "Boost.Python", "swig_runtime_data", "_cython_")
# A class that native code makes by calling type() is credited to the importer.
NO_HOME = (None, "builtins", "_frozen_importlib", "importlib._bootstrap")
PURPOSES = {"__init__": INIT, "__setstate__": INIT, "__new__": NEW}


def is_native(cls: type) -> bool:
    """Whether it is not a class of Python's, which the nearest native base then stands for."""
    if not cls.__flags__ & HEAP_TYPE or "__doc__" not in vars(cls):
        return True
    for key, member in vars(cls).items():
        kind = type(member)
        if issubclass(kind, property):
            kind = type(member.fget)
        elif issubclass(kind, (staticmethod, classmethod)) or kind.__name__ == "instancemethod":
            kind = type(member.__func__)
        if key not in ("__dict__", "__weakref__") and (
            kind.__name__ in CALLABLES or kind.__module__ == "Boost.Python"
        ):
            return "_member_map_" not in vars(cls)
    return False


class Tap:
    def __init__(self, library: Any) -> None:
        self.library = library
        self.adopted: dict[int, tuple[str, int]] = {}  # By a class's id: its name and its traits.
        self.technologies: set[str] = set()
        self.packages: set[str] = set()  # The first word of each adopted module's name.
        self.lock = _thread.RLock()
        word, text, thing = ctypes.c_int, ctypes.c_char_p, ctypes.py_object
        library.dangle_tap_start.argtypes = [word, thing, thing]
        library.dangle_tap_type.argtypes = [thing, text, word]
        library.dangle_tap_member.argtypes = [thing, word, text, word, ctypes.c_void_p]
        # Without the GIL, two threads could fill in the tap's tables at once.
        on_new_type = self.adopt_in_turn if "t" in sys.abiflags else self.adopt_result_type
        if not library.dangle_tap_start(object.__basicsize__, Tap, on_new_type):
            raise OSError("this Python does not export its C API")
        atexit.register(library.dangle_tap_exiting)

    def is_foreign(self, value: object) -> bool:
        """Whether another package has it, from which an adopted module only took it."""
        home = getattr(value, "__module__", None)
        if not isinstance(home, str) or home in NO_HOME:
            return False
        top = home.partition(".")[0]
        return home.startswith(FRAMEWORKS) or (top not in self.packages and top in sys.modules)

    def adopt_extension(self, module: types.ModuleType, name: str) -> None:
        """An extension may define its members in the package around it."""
        self.packages.add(name.partition(".")[0])
        seen: set[int] = set()
        with self.lock:
            self.adopt_module(module, name, seen)
            if (package := name.rpartition(".")[0]) in sys.modules:
                self.adopt_module(sys.modules[package], package, seen)

    def adopt_module(self, module: types.ModuleType, name: str, seen: set[int]) -> None:
        seen.add(id(module))
        members = dict(vars(module))
        proxies = tuple(n[: -len("swigregister")] for n in members if n.endswith("_swigregister"))
        if proxies:
            self.technologies.add("SWIG")
        for key, value in members.items():
            if issubclass(type(value), types.ModuleType):
                # One that no import found was made by the extension.
                if (
                    vars(value).get("__spec__") is None
                    and id(value) not in seen
                    and value is not sys.modules["__main__"]
                ):
                    self.adopt_module(value, f"{name}.{key}", seen)
            elif issubclass(type(value), type):
                self.adopt_class(value, name)
            elif proxies and key.startswith(proxies):
                # SWIG's methods are functions that take a proxy first.
                self.tap(
                    value, f"{name}.{key}", INIT if key.endswith("_swiginit") else CALL, object
                )
            elif not (proxies and key.startswith("delete_")):  # That is part of a proxy's death.
                self.tap(value, f"{name}.{key}", CALL, None)

    def adopt_result_type(self, cls: type) -> None:
        """Iterators and views often have a type that no module lists, or that is made late."""
        self.adopt_class(cls, "")

    def adopt_in_turn(self, cls: type) -> None:
        with self.lock:
            self.adopt_result_type(cls)

    def adopt_class(self, cls: type, module: str) -> int:
        """Returns its traits."""
        name = f"{cls.__module__}.{cls.__qualname__}"
        if getattr(cls, "__module__", None) in NO_HOME:
            name = f"{module}.{cls.__qualname__}".lstrip(".")
        if self.adopted.get(id(cls), ("", 0))[0] == cls.__qualname__:
            return self.adopted[id(cls)][1]
        members = dict(vars(cls))
        if self.is_foreign(cls) or "__members__" in members or not is_native(cls):
            return 0
        self.adopted[id(cls)] = cls.__qualname__, 0
        traits = 0
        for base in cls.__bases__:
            if base.__module__ != "builtins":
                traits |= self.adopt_class(base, module) & (HAS_INIT | HAS_INIT_METHOD)
        if type(cls).__module__ == "pybind11_builtins":
            self.technologies.add("pybind11")
            traits |= SHARES_NEW
        constructor = members.get("__init__")
        if constructor is not None and not isinstance(constructor, types.FunctionType):
            is_slot = isinstance(constructor, types.WrapperDescriptorType)
            traits |= (
                (0 if traits & SHARES_NEW else HAS_INIT) if is_slot else HAS_INIT | HAS_INIT_METHOD
            )
        if isinstance(members.get("__new__"), types.BuiltinFunctionType):
            traits |= HAS_NEW
        self.adopted[id(cls)] = cls.__qualname__, traits
        self.library.dangle_tap_type(cls, name.encode(errors="replace"), traits)
        for key, member in members.items():
            if isinstance(member, type):
                self.adopt_class(member, module)
            else:
                self.tap(member, f"{name}.{key}", PURPOSES.get(key, CALL), cls)
        return traits

    def tap(self, member: Any, name: str, purpose: int, owner: type | None) -> None:
        kind = type(member)
        if issubclass(kind, property):
            owner = owner if kind is property else None  # A framework's own kind is static.
            self.tap(member.fget, name, GET, owner)
            self.tap(member.fset, name, SET, owner)
        elif issubclass(kind, (staticmethod, classmethod)):
            self.tap(member.__func__, name, CALL, None)
        elif kind.__name__ == "instancemethod":
            self.tap(member.__func__, name, purpose, owner)
        elif (kind.__module__, kind.__name__) == ("Boost.Python", "function"):
            self.technologies.add("Boost.Python")
            self.put_thunk(member, SHARED_CALL, name, purpose, owner)
        elif kind.__name__ in CALLABLES:
            form, technology = CALLABLES[kind.__name__]
            if technology:
                self.technologies.add(technology)
            if technology == "Cython":  # Built for the stable ABI, it wraps a plain function.
                held = [
                    it for it in gc.get_referents(member) if type(it) is types.BuiltinFunctionType
                ]
                member = next((it for it in held if it.__name__ == member.__name__), member)
            if form == FUNCTION and self.is_foreign(member):
                return
            is_static = kind.__name__ in ("classmethod_descriptor", "nb_func") or purpose == NEW
            self.put_thunk(
                member, form, name, CALL if is_static else purpose, None if is_static else owner
            )

    def put_thunk(
        self, member: object, form: int, name: str, purpose: int, owner: type | None
    ) -> None:
        address = None if owner is None else id(owner)
        self.library.dangle_tap_member(
            member, form, name.encode(errors="replace"), purpose, address
        )

    def technology(self) -> str:
        return " and ".join(sorted(self.technologies)) or "the C API"
