"""Finds the modules of a package, and the classes and functions in them."""

from __future__ import annotations

import importlib
import os
import pkgutil
import re
import sys
import time
import types
from collections import deque
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from dangle.hook.dangle_tap import CALLABLES, is_native
from dangle.inside.forks import in_fork
from dangle.inside.namespace import try_import
from dangle.inside.resolver import Resolver

from .members import Described, Describer, enum_members
from .stubs import Stubs

NOT_LIBRARY = re.compile(
    r"^(__main__|_?tests?|testing|conftest|setup|examples?|scripts?|benchmarks?)$|^test_"
)
DEEPEST_PYTHON = 1  # Packages between the given one and a Python module that it does not import.
IMPORT_SECONDS = 10


def _importable(names: list[str]) -> list[str]:
    """Those that a fork could import. One that crashes, exits or hangs costs only itself."""

    def import_each(out: int) -> None:
        import signal

        for name in names:
            os.write(out, b"?")
            signal.alarm(IMPORT_SECONDS)
            if time.monotonic() < deadline and try_import(f"import {name}", {}):
                os.write(out, b"!")

    good: list[str] = []
    deadline = time.monotonic() + IMPORT_SECONDS
    while names:
        marks = in_fork(import_each).split(b"?")[1:]
        good += [name for name, mark in zip(names, marks) if mark]
        names = names[max(len(marks), 1) :]
    return good


class Surface:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.advice = resolver, resolver.advice
        self.root = importlib.import_module(resolver.package)
        self.top = resolver.package.partition(".")[0]
        self.folders = [Path(folder) for folder in getattr(self.root, "__path__", [])]
        top = sys.modules[self.top]
        self.describer = Describer(
            Stubs(map(Path, getattr(top, "__path__", []))), self.advice.left_out
        )
        self.paths: dict[type, str] = {}
        self.found: dict[int, tuple[str, Any]] = {}  # Functions, with their paths.
        self.enums: dict[str, list[str]] = {}  # By a class's last name: its members' paths.
        self.api: list[str] = []
        self.seen: set[int] = set()

        # The names under which actions already know a module come first.
        known = [
            (n, it)
            for n, it in resolver.namespace.items()
            if n in resolver.imports and self.is_our_module(it)
        ]
        self.walk(known)
        self.walk([self.add_import(resolver.package)])
        for name in _importable([name for name in self.submodules() if name not in sys.modules]):
            try_import(f"import {name}", {})
        inner = [name for name in sys.modules if name.startswith(resolver.package + ".")]
        for name in sorted(inner, key=lambda name: ("._" in name, name.count("."), name)):
            module, words = sys.modules[name], name.split(".")
            is_library = all(word.isidentifier() and not NOT_LIBRARY.search(word) for word in words)
            if is_library and id(module) not in self.seen and self.is_wanted(module, name):
                self.walk([self.add_import(name)])
        # Only now, since printing a signature's defaults can make types that a new process lacks.
        self.functions = [
            self.describer.function(path, function)
            for path, function in self.found.values()
            if not self.describer.is_left_out(path.rpartition(".")[2])
        ]
        self.keys = {cls: self.key_of(cls, path) for cls, path in self.paths.items()}
        ordered = sorted(self.paths, key=lambda cls: len(cls.__mro__))
        self.classes = [
            self.describer.describe(c, self.keys[c], self.paths[c], self.keys) for c in ordered
        ]

    def key_of(self, cls: type, path: str) -> str:
        """Its name in the catalogue. An action file may use the name that Python prints."""
        printed = f"{cls.__module__}.{cls.__qualname__}"
        return self.advice.type_names.get(cls, printed if printed in self.resolver.types else path)

    def add_import(self, name: str) -> tuple[str, Any]:
        """A package may hide a module behind an attribute of the same name, or delete it."""
        module, namespace = sys.modules[name], self.resolver.namespace
        exec(f"import {name}", namespace)
        if not self.resolver.lacks(f"{name} is sys.modules[{name!r}]"):
            self.resolver.imports[name] = f"import {name}"
            return name, module
        alias = name.replace(".", "_")
        self.resolver.imports[alias] = (
            f"import importlib; {alias} = importlib.import_module({name!r})"
        )
        namespace[alias] = module
        return alias, module

    def submodules(self) -> list[str]:
        names = []
        for folder in self.folders:
            for file in sorted(folder.rglob("*.so")):
                parts = [*file.relative_to(folder).parts[:-1], file.name.partition(".")[0]]
                if file.name.endswith(tuple(EXTENSION_SUFFIXES)) and not file.name.startswith(
                    "lib"
                ):
                    names.append(parts)
        if not self.advice.imports_all:
            public = [each.name for each in pkgutil.iter_modules(map(str, self.folders))]
            names += [[name] for name in sorted(public) if name[0] != "_"]
        usable = (
            p for p in names if all(n.isidentifier() and not NOT_LIBRARY.search(n) for n in p)
        )
        return [".".join([self.resolver.package, *parts]) for parts in usable]

    def is_wanted(self, module: Any, name: str) -> bool:
        file = getattr(module, "__dict__", {}).get("__file__") or ".so"
        depth = name.count(".") - self.resolver.package.count(".") - 1
        is_plain = "._" not in name[len(self.resolver.package) :] and depth <= DEEPEST_PYTHON
        if file.endswith(".so"):
            # SWIG's raw functions are only for its proxy classes to call.
            return not any(str(key).endswith("_swigregister") for key in dir(module))
        return is_plain and not self.advice.imports_all

    def is_ours(self, value: Any) -> bool:
        """Native code often leaves a member's module unset, or gives only its last name."""
        home = getattr(value, "__module__", None)
        if not isinstance(home, str) or home == "builtins":
            return getattr(
                sys.modules["builtins"], getattr(value, "__name__", ""), None
            ) is not value and not hasattr(types, getattr(value, "__name__", "").title() + "Type")
        top = home.partition(".")[0]
        return self.top.lstrip("_") in top or top not in sys.modules

    def is_our_module(self, value: Any) -> bool:
        if not isinstance(value, types.ModuleType):
            return False
        name = f"{value.__name__}."
        is_made = vars(value).get("__spec__") is None and name != "__main__."
        return (
            is_made
            or name.startswith(self.resolver.package + ".")
            or (name.count(".") == 1 and self.top in name and name != f"{self.top}.")
        )

    def walk(self, modules: list[tuple[str, Any]]) -> None:
        """Breadth first, so that each thing gets its shortest public name."""
        waiting = deque(modules)
        while waiting:
            path, holder = waiting.popleft()
            if id(holder) in self.seen:
                continue
            self.seen.add(id(holder))
            for name, value in sorted(vars(holder).items(), key=lambda item: str(item[0])):
                if (
                    not isinstance(name, str)
                    or not name.isidentifier()
                    or name[0] == "_"
                    or NOT_LIBRARY.search(name)
                ):
                    continue
                if issubclass(type(value), type):
                    if self.add_class(f"{path}.{name}", value):
                        waiting.append((f"{path}.{name}", value))
                elif isinstance(holder, type):
                    continue
                elif self.is_our_module(value):
                    if self.is_wanted(value, value.__name__):
                        waiting.append(self.surest_name(f"{path}.{name}", value))
                else:
                    self.add_function(f"{path}.{name}", value)

    def surest_name(self, path: str, module: Any) -> tuple[str, Any]:
        """A module may be an attribute of another only because a third has imported it."""
        name = module.__name__
        is_importable = sys.modules.get(name) is module and vars(module).get("__spec__")
        if is_importable and id(module) not in self.seen and (name == path or "._" not in name):
            return self.add_import(name)
        return path, module

    def add_class(self, path: str, cls: type) -> bool:
        if cls in self.paths or not self.is_ours(cls):
            return False
        if members := enum_members(cls):
            self.enums.setdefault(
                cls.__name__, [f"{path}.{name}" for name in members if name != "None"][:3]
            )
            return False
        if (
            not is_native(cls)
            and cls not in self.advice.type_names
            and (self.advice.imports_all or issubclass(cls, self.advice.passed_over))
        ):
            return False
        self.paths[cls] = path
        return True

    def add_function(self, path: str, value: Any) -> None:
        is_python = isinstance(value, types.FunctionType)
        is_native_function = (
            type(value).__name__ in CALLABLES or type(value).__module__ == "Boost.Python"
        )
        if (
            id(value) in self.found
            or not (is_native_function or (is_python and not self.advice.imports_all))
            or not self.is_ours(value)
        ):
            return
        self.api.append(path)
        self.found[id(value)] = path, value

    def describe_found(self, cls: type, key: str) -> Described:
        """For a type that only turned up as a result."""
        self.keys[cls] = key
        return self.describer.describe(cls, key, "", self.keys)
