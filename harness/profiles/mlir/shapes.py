"""Reads the structure of a sample text through the binding, for the model."""

from __future__ import annotations

import contextlib
import inspect
import os
from typing import Any

from dangle.inside.entries import Choice
from dangle.inside.forks import in_fork
from dangle.inside.namespace import Namespace

from .contexts import new_context

OPERATION, REGION, BLOCK, VALUE = range(4)


def _same(one: Any, other: Any) -> bool:
    """A package may give its values a subclass whose == builds an operation."""
    methods = (vars(cls).get("__eq__") for cls in type(one).__mro__)
    equals = next(it for it in methods if it and not inspect.isfunction(it))
    return equals(one, other) is True


def shape_of(module: Any) -> list[dict[str, Any]]:
    """One node for each part of the module, parents first."""
    nodes: list[dict[str, Any]] = []
    parts: list[Any] = []

    def add(part: int, handle: Any, parent: int) -> int:
        nodes.append(dict(part=part, parent=parent, name="", symbol="", operands=[], successors=[]))
        parts.append(handle)
        return len(nodes) - 1

    def add_operation(op: Any, parent: int) -> None:
        at = add(OPERATION, op, parent)
        nodes[at]["name"] = op.name
        if "sym_name" in op.attributes:
            nodes[at]["symbol"] = str(op.attributes["sym_name"]).strip('"')
        for result in op.results:
            add(VALUE, result, at)
        for region in op.regions:
            region_at = add(REGION, region, at)
            for block in region.blocks:
                block_at = add(BLOCK, block, region_at)
                for argument in block.arguments:
                    add(VALUE, argument, block_at)
                for child in block.operations:
                    add_operation(child.operation, block_at)

    def find(part: int, handle: Any) -> int:
        return next(i for i, n in enumerate(nodes) if n["part"] == part and _same(parts[i], handle))

    add_operation(module.operation, -1)
    for node, op in zip(nodes, parts):
        if node["part"] == OPERATION:
            node["operands"] = [find(VALUE, value) for value in op.operands]
            node["successors"] = [find(BLOCK, block) for block in getattr(op, "successors", ())]
    return nodes


def read_shapes(sources: list[Choice], namespace: Namespace) -> None:
    """Gives each sample text its shape, or switches it off if the binding cannot parse it."""
    context = new_context(namespace)
    for source in sources:
        try:
            module = namespace["ir"].Module.parse(eval(source["python"], namespace), context)
        except Exception:
            source["enabled"] = False
        else:
            source["shape"] = shape_of(module)


def survivable(sources: list[Choice], namespace: Namespace) -> list[Choice]:
    """Those that can be read without a crash. The rest get no shape, and the search meets them."""
    safe: list[Choice] = []
    waiting = list(sources)

    def try_each(pipe: int) -> None:
        for source in waiting:
            with contextlib.suppress(Exception):
                read_shapes([source], namespace)
            os.write(pipe, b".")

    while waiting:
        survived = len(in_fork(try_each))
        safe += waiting[:survived]
        del waiting[: survived + 1]
    return safe
