"""Looks up what the profiles add to the paste reader and to the script reducer."""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
from collections.abc import Sequence
from types import ModuleType

_PACKAGE = "dangle.profiles"


def parts_named(part: str, profiles: Sequence[str]) -> list[ModuleType]:
    """That module of each profile that has one, the most particular first. Of none, of all."""
    if not profiles:
        folders = importlib.import_module(_PACKAGE).__path__
        profiles = [module.name for module in pkgutil.iter_modules(folders)]
    names = (f"{_PACKAGE}.{profile}.{part}" for profile in reversed(profiles))
    return [importlib.import_module(name) for name in names if importlib.util.find_spec(name)]
