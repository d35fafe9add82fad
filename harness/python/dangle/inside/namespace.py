"""The globals that actions run in, and the profiles that add to them."""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any

Namespace = dict[str, Any]


def try_import(statement: str, namespace: Namespace) -> bool:
    try:
        exec(statement, namespace)
    except (Exception, SystemExit):
        return False
    return True


def call_hooks(profiles: list[str], hook: str, *arguments: object) -> None:
    """Calls the function of that name in each profile's hooks.py, the most particular first."""
    for profile in reversed(profiles):
        name = f"dangle.profiles.{profile}.hooks"
        if importlib.util.find_spec(name) and hasattr(importlib.import_module(name), hook):
            getattr(importlib.import_module(name), hook)(*arguments)


def build(imports: dict[str, str], setup: str, profiles: list[str]) -> Namespace:
    namespace: Namespace = {"__name__": "actions"}
    for statement in imports.values():
        exec(statement, namespace)
    exec(setup, namespace)
    call_hooks(profiles, "prepare", namespace)
    return namespace
