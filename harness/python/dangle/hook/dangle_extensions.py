"""Tells which extension modules are to be checked, and acts as each is loaded."""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable


def is_wanted(name: str, file: str, package: str) -> bool:
    """Without a package, any that is not the standard library's or dangle's own."""
    if os.path.basename(os.path.dirname(file)) == "lib-dynload" or name.startswith("dangle."):
        return False
    if not package or f"{name}.".startswith(f"{package}.") or package.startswith(f"{name}."):
        return True
    # A package's native part may lie beside it, as _name, cname or name_backend.
    head, _, last = package.rpartition(".")
    return name.rpartition(".")[0] == head and last in name.rpartition(".")[2]


def code_of(name: str, file: str) -> list[str]:
    """The start of the path of each library that belongs to the module, vendored ones too."""
    if "." not in name:
        return [file]
    top = file
    for _ in range(name.count(".") + os.path.basename(file).startswith("__init__.")):
        top = os.path.dirname(top)
    return [top + os.sep, top + ".libs" + os.sep]


def follow(package: str, adopt: Callable[[ModuleType, str, str], None]) -> None:
    """Calls adopt(module, name, file) for those that are loaded already, and for each later one."""
    execute = ExtensionFileLoader.exec_module

    def exec_module(loader: Any, module: ModuleType) -> None:
        execute(loader, module)
        if is_wanted(loader.name, loader.path, package):
            adopt(module, loader.name, loader.path)

    ExtensionFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if (
            isinstance(file, str)
            and file.endswith(tuple(EXTENSION_SUFFIXES))
            and is_wanted(name, file, package)
        ):
            adopt(module, name, file)
