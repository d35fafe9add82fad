from typing import Literal

from .ir import Module

def bufferize(
    module: Module,
    *,
    create_deallocs: bool = True,
    allow_unknown_ops: bool = False,
    analysis_fuzzer_seed: int = 0,
    test_analysis_only: bool = False,
    print_conflicts: bool = False,
    copy_before_write: bool = False,
    allow_return_allocs_from_loops: bool = True,
    bufferize_function_boundaries: bool = True,
    function_boundary_type_conversion: Literal[
        "identity-layout-map", "infer-layout-map", "fully-dynamic-layout-map"
    ] = "identity-layout-map",
) -> None: ...
def insert_deallocations(module: Module) -> None: ...
def lower_to_llvm(module: Module) -> None: ...
