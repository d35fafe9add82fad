"""Runs transform scripts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

from ... import ir
from ..._mlir_libs._mlir import _rewriting

__all__ = ["TransformOptions", "apply_named_sequence", "copy_symbols_and_merge_into"]

_Holder = Union[ir.Module, ir.Operation, ir.OpView]


@dataclass
class TransformOptions:
    expensive_checks: bool = True
    enforce_single_top_level_transform_op: bool = True


def apply_named_sequence(
    payload_root: _Holder,
    transform_root: _Holder,
    transform_module: _Holder,
    transform_options: TransformOptions | None = None,
) -> None:
    """Replaces the contents of the payload, or else raises and changes nothing."""
    options = transform_options or TransformOptions()
    _rewriting.apply_transform(
        payload_root,
        transform_root,
        transform_module,
        options.expensive_checks,
        options.enforce_single_top_level_transform_op,
    )


def copy_symbols_and_merge_into(target: _Holder, other: _Holder) -> None:
    """Adds copies of the symbols of `other`. Private ones are renamed where names collide."""
    _rewriting.merge_symbols(target, other)
