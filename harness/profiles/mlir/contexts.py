"""Contexts that are quick to make, for the `fast` forms of actions."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable

from dangle.inside.namespace import Namespace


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


def add_helpers(namespace: Namespace) -> None:
    """Call once the imports and the set-up have run."""
    if "ir" not in namespace:
        return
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
