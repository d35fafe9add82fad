from collections.abc import Callable
from typing import final, overload

from .ir import Context, Module, Operation, _Native, _OperationBase

@final
class ExternalPass(_Native):
    def signal_pass_failure(self) -> None: ...

@final
class PassManager(_Native):
    def __init__(self, anchor_op: str = "any", context: Context | None = None) -> None: ...
    @staticmethod
    def parse(pipeline: str, context: Context | None = None) -> PassManager: ...
    @overload
    def add(self, pipeline: str) -> None: ...
    @overload
    def add(
        self,
        run: Callable[[Operation, ExternalPass], object],
        name: str | None = None,
        argument: str | None = "",
        description: str | None = "",
        op_name: str | None = "",
    ) -> None: ...
    def enable_verifier(self, enable: bool) -> None: ...
    def enable_ir_printing(
        self,
        print_before_all: bool = False,
        print_after_all: bool = True,
        print_module_scope: bool = False,
        print_after_change: bool = False,
        print_after_failure: bool = False,
        large_elements_limit: int | None = None,
        large_resource_limit: int | None = None,
        enable_debug_info: bool = False,
        print_generic_op_form: bool = False,
    ) -> None: ...
    def run(self, operation: _OperationBase | Module, invalidate_ops: bool = True) -> None: ...
    def _testing_release(self) -> None: ...
    @property
    def _CAPIPtr(self) -> object: ...
    @staticmethod
    def _CAPICreate(capsule: object, /) -> PassManager: ...

def register_python_pass(name: str, fn: Callable[[Operation], object]) -> None: ...
