"""The globals that actions run in."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable

Namespace = dict[str, Any]


def try_import(statement: str, namespace: Namespace) -> bool:
    try:
        exec(statement, namespace)
    except Exception:
        return False
    return True


def _lazy_context(namespace: Namespace) -> Callable[[], Any]:
    """Makes contexts that load dialects on demand: upstream's own load all, in 6 ms."""
    context_class = namespace["ir"].Context

    def make() -> Any:
        context = context_class.__base__()
        context.append_dialect_registry(registry)
        context.enable_multithreading(False)
        return context

    with contextlib.suppress(Exception):
        registry = namespace["_mlir_libs"].get_dialect_registry()
        make()
        return make
    return lambda: context_class()


def finish(namespace: Namespace) -> None:
    """Call once the imports and the set-up have run."""
    op_names = re.compile(r"(\w+)\.\w")

    def load_dialects_in(text: str, context: Any) -> None:
        """Makes up for a lazy context, where a script's would have the dialects already."""
        if type(context) is not namespace["ir"].Context:
            for dialect in op_names.findall(text):
                with contextlib.suppress(Exception):
                    context.dialects[dialect]

    namespace.update(_lazy_context=_lazy_context(namespace), _load_dialects_in=load_dialects_in)


def new_context(namespace: Namespace) -> Any:
    context = namespace["_lazy_context"]()
    context.allow_unregistered_dialects = True
    return context


def build(imports: dict[str, str], setup: str) -> Namespace:
    namespace: Namespace = {"__name__": "actions"}
    for statement in imports.values():
        exec(statement, namespace)
    exec(setup, namespace)
    finish(namespace)
    return namespace
