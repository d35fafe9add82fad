"""Shows the fence sample objects of a binding, so that it learns where they are allocated."""

from __future__ import annotations

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any, Callable

MAKING, DROPPING, WAS_IR, WAS_OWNER, WAS_TYPICAL = range(5)  # Lesson in fence/learning.h
SAMPLE_OPS = 32
SAMPLE = (
    SAMPLE_OPS
    * """
"t.op"() ({ ^bb0(%a: i32, %b: i32, %c: i32): %0 = "t.use"(%a) : (i32) -> i32 }) : () -> ()"""
)


def _teach(fence: Any, make: Callable[[], object], lesson: int) -> None:
    fence.dangle_hook_learn(MAKING)
    try:
        sample = make()
        fence.dangle_hook_learn(DROPPING)
        del sample
    finally:
        fence.dangle_hook_learn(lesson)


def _bare_context(ir: Any) -> Any:
    """A context of the native class, without the dialects that a Python subclass loads."""
    classes = [cls for cls in ir.Context.__mro__ if hasattr(cls, "allow_unregistered_dialects")]
    context = classes[-1]()
    context.allow_unregistered_dialects = True
    return context


def teach_ir(fence: Any, ir: Any) -> None:
    def parse(context: Any) -> Any:
        return ir.Module.parse(SAMPLE, context)

    # The parser, the builder and the cloner each allocate blocks in a place of their own.
    def build() -> object:
        with context, ir.Location.unknown():
            ops = [ir.Operation.create("t.op", regions=1) for _ in range(SAMPLE_OPS)]
            for op in ops:
                op.regions[0].blocks.append(*[ir.IndexType.get()] * 3)
            return ops

    def clone() -> object:
        module = parse(context)
        return module.operation.clone(ip=False), module

    def hold() -> object:
        module = parse(context)
        return module, list(module.body.operations)

    context = _bare_context(ir)
    for make in (hold, build, clone) if hasattr(ir.Operation, "clone") else (hold, build):
        _teach(fence, make, WAS_IR)
    _teach(fence, lambda: ir.Module.parse('"t.op"() : () -> ()', _bare_context(ir)), WAS_OWNER)
    _teach(fence, lambda: (ir.Context(), str(parse(context))), WAS_TYPICAL)


def teach_pass_manager(fence: Any, ir: Any, passmanager: Any) -> None:
    context = _bare_context(ir)
    _teach(fence, lambda: passmanager.PassManager(context=context), WAS_OWNER)
    _teach(fence, lambda: passmanager.PassManager.parse("builtin.module()", context), WAS_OWNER)
