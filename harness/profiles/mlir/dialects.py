"""Finds how each dialect is loaded into a context, which its classes take for granted."""

from __future__ import annotations

import contextlib
import os
import re

from dangle.inside.forks import in_fork
from dangle.inside.resolver import Resolver

from .contexts import new_context


def loaders_for(resolver: Resolver, modules: set[str]) -> dict[str, str]:
    """By module, lines of Python in which {context} stands for the context."""
    candidates = []
    for module in sorted(modules):
        load = f'{{context}}.dialects["{module.removesuffix("_dialect")}"]'
        candidates.append((module, load))
        for name in vars(resolver.namespace[module]):
            if re.fullmatch(r"register_(\w+_)?dialect", name):
                candidates.append((module, f"{module}.{name}({{context}})\n{load}"))

    def try_each(out: int) -> None:
        for i, (_, code) in enumerate(candidates):
            with contextlib.suppress(Exception):
                exec(
                    code.format(context="ctx"),
                    {**resolver.namespace, "ctx": new_context(resolver.namespace)},
                )
                os.write(out, b"%d " % i)

    return dict(candidates[int(i)] for i in reversed(in_fork(try_each).split()))
