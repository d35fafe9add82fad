from .ir import Module, Operation, _OperationBase

def rewrite_greedily(
    op: Operation,
    pdl: Operation | None,
    max_iterations: int,
    max_rewrites: int,
    top_down: bool,
    folds: bool,
    merges_constants: bool,
    simplification: int,
    /,
) -> bool: ...
def apply_transform(
    payload: _OperationBase | Module,
    sequence: _OperationBase | Module,
    module: _OperationBase | Module,
    expensive_checks: bool,
    single_top_level_op: bool,
    /,
) -> None: ...
def merge_symbols(target: _OperationBase | Module, source: _OperationBase | Module, /) -> None: ...
def neighbours(op: Operation, /) -> tuple[Operation | None, Operation | None]: ...
def is_valid_handle(op: Operation, /) -> bool: ...
