"""The transforms of linalg operations. A result type that is left out is `!transform.any_op`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import ir
from .._ods_common import get_default_loc_context, replacing, split_mixed, values_of
from .._structured_transform_enum_gen import *
from .._structured_transform_ops_gen import *
from .._structured_transform_ops_gen import DecomposeOp as _DecomposeOp
from .._structured_transform_ops_gen import FuseIntoContainingOp as _FuseIntoContainingOp
from .._structured_transform_ops_gen import GeneralizeOp as _GeneralizeOp
from .._structured_transform_ops_gen import InterchangeOp as _InterchangeOp
from .._structured_transform_ops_gen import MatchOp as _MatchOp
from .._structured_transform_ops_gen import PadOp as _PadOp
from .._structured_transform_ops_gen import ScalarizeOp as _ScalarizeOp
from .._structured_transform_ops_gen import TileUsingForallOp as _TileUsingForallOp
from .._structured_transform_ops_gen import TileUsingForOp as _TileUsingForOp
from .._structured_transform_ops_gen import (
    VectorizeChildrenAndApplyPatternsOp as _VectorizeChildrenAndApplyPatternsOp,
)
from .._structured_transform_ops_gen import VectorizeOp as _VectorizeOp
from . import AnyOpType


def _split_types(args: Sequence[Any], count: int, options: dict[str, Any]) -> tuple[Any, Any]:
    """The `count` result types that `args` may begin with, and the rest."""
    if args and isinstance(args[0], ir.Type):
        return args[:count], args[count:]
    return [AnyOpType.get(get_default_loc_context(options.get("loc")))] * count, args


def _with_default_types(generated: Any, count: int) -> Any:
    def init(self: Any, *args: Any, **options: Any) -> None:
        types, rest = _split_types(args, count, options)
        generated.__init__(self, *types, *rest, **options)

    members = {"__init__": init, "__module__": __name__, "__doc__": generated.__doc__}
    return replacing(type(generated)(generated.__name__, (generated,), members))


DecomposeOp = _with_default_types(_DecomposeOp, 1)
FuseIntoContainingOp = _with_default_types(_FuseIntoContainingOp, 2)
GeneralizeOp = _with_default_types(_GeneralizeOp, 1)
InterchangeOp = _with_default_types(_InterchangeOp, 1)
ScalarizeOp = _with_default_types(_ScalarizeOp, 1)
VectorizeChildrenAndApplyPatternsOp = _with_default_types(_VectorizeChildrenAndApplyPatternsOp, 1)


def _split_scalable(sizes: Any) -> tuple[list[Any], list[int], list[bool]]:
    """As split_mixed, where a size in a list of its own is scalable."""
    given = list(sizes or ())
    scalable = [isinstance(size, (list, tuple)) for size in given]
    return *split_mixed(size[0] if flag else size for size, flag in zip(given, scalable)), scalable


@replacing
class MatchOp(_MatchOp):
    @classmethod
    def match_op_names(cls, *args: Any, **options: Any) -> MatchOp:
        """Takes a result type if one is wanted, the target, and one name or a list of them."""
        (result,), (target, names) = _split_types(args, 1, options)
        return cls(result, target, ops=[names] if isinstance(names, str) else names, **options)


@replacing
class TileUsingForOp(_TileUsingForOp):
    """Takes the type of the loops' handles, or a list with one for each, and then the target."""

    def __init__(
        self,
        loop_types_or_target: Any,
        target_or_none: Any = None,
        *,
        sizes: Any = None,
        interchange: Any = None,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        dynamic, static, scalable = _split_scalable(sizes)
        loops, target = loop_types_or_target, target_or_none
        if target is None:
            loops, target = AnyOpType.get(get_default_loc_context(loc)), loops
        if isinstance(loops, ir.Type):
            loops = [loops] * sum(size != 0 for size in static)
        super().__init__(
            target.type,
            loops,
            target,
            dynamic,
            static_sizes=static,
            interchange=interchange,
            scalable_sizes=scalable,
            loc=loc,
            ip=ip,
        )


@replacing
class TileUsingForallOp(_TileUsingForallOp):
    """Takes the types of its two results if they are wanted, and then the target."""

    def __init__(
        self, *args: Any, num_threads: Any = None, tile_sizes: Any = None, **options: Any
    ) -> None:
        types, (target,) = _split_types(args, 2, options)
        groups = []
        for name, sizes in (("num_threads", num_threads), ("tile_sizes", tile_sizes)):
            is_packed = isinstance(sizes, (ir.Value, ir.Operation))
            dynamic, options[f"static_{name}"] = split_mixed(None if is_packed else sizes)
            options[f"packed_{name}"] = sizes if is_packed else None
            groups.append(dynamic)
        super().__init__(*types, target, *groups, **options)


@replacing
class VectorizeOp(_VectorizeOp):
    def __init__(self, target: Any, vector_sizes: Any = None, **options: Any) -> None:
        if options.get("static_vector_sizes") is None:
            vector_sizes, options["static_vector_sizes"], scalable = _split_scalable(vector_sizes)
            options["scalable_sizes"] = scalable
        super().__init__(target, values_of(vector_sizes), **options)


@replacing
class PadOp(_PadOp):
    def __init__(self, target: Any, *, pad_to_multiple_of: Any = None, **options: Any) -> None:
        dynamic, options["static_pad_to_multiple_of"] = split_mixed(pad_to_multiple_of)
        super().__init__(*_split_types((), 3, options)[0], target, dynamic, **options)
