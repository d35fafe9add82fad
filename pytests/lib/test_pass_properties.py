"""Pipelines of Python passes and MLIR's keep the meaning of generated functions."""

import gc
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_samples import body, invalidated, parse
from lib.lifetime_support import live_counts, nothing_left
from lib.lifetime_support import thaw as thaw
from safe_mlir import ir
from safe_mlir.passmanager import PassManager, register_python_pass

ARITHMETIC = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.xori": operator.xor,
}
WRAP = 1 << 32

# A function is a list of constants and of (operation, left, right); operands count backwards.
steps = st.integers(-2, 3) | st.tuples(
    st.sampled_from(list(ARITHMETIC)), st.integers(0, 4), st.integers(0, 4)
)
modules = st.lists(st.lists(steps, min_size=2, max_size=10), min_size=1, max_size=3)


def source(functions):
    lines = []
    for number, function in enumerate(functions):
        lines.append(f"func.func @f{number}(%v0: i32) -> i32 {{")
        for at, step in enumerate(function):
            if isinstance(step, int):
                lines.append(f"%v{at + 1} = arith.constant {step} : i32")
            else:
                name, left, right = step
                lines.append(f"%v{at + 1} = {name} %v{max(at - left, 0)}, %v{max(at - right, 0)}")
                lines[-1] += " : i32"
        lines.append(f"return %v{len(function)} : i32 }}")
    return "\n".join(lines)


def expected(function, argument):
    values = [argument]
    for at, step in enumerate(function):
        if not isinstance(step, int):
            name, left, right = step
            step = ARITHMETIC[name](values[max(at - left, 0)], values[max(at - right, 0)])
        values.append(step % WRAP)
    return values[-1]


def interpret(function, argument):
    values = {body(function).arguments[0]: argument}
    *ops, last = body(function)
    for op in ops:
        if op.name == "arith.constant":
            values[op.result] = op.attributes["value"].value % WRAP
        else:
            values[op.result] = ARITHMETIC[op.name](*(values[it] for it in op.operands)) % WRAP
    return values[last.operands[0]]


def on_functions(rewrite):
    def python_pass(op):
        if op.name == "func.func":
            rewrite(op)

    return python_pass


def erase_unused(function):
    for op in reversed(list(body(function))[:-1]):
        if not list(op.result.uses):
            op.erase()


def replace_with_clones(function):
    for op in list(body(function))[:-1]:
        op.result.replace_all_uses_with(op.clone(ir.InsertionPoint(op)).result)
        op.erase()


def hoist_constants(function):
    for op in list(body(function))[1:]:
        if op.name == "arith.constant":
            op.detach_from_parent()
            gc.collect()
            ir.InsertionPoint.at_block_begin(body(function)).insert(op)


def commute(function):
    for op in body(function):
        if op.name in ("arith.addi", "arith.muli", "arith.xori"):
            op.operands[0], op.operands[1] = op.operands[1], op.operands[0]


REWRITES = {
    "erase-unused": erase_unused,
    "replace-with-clones": replace_with_clones,
    "hoist-constants": hoist_constants,
    "commute": commute,
}
python_passes = st.sampled_from(list(REWRITES))
passes = python_passes | st.sampled_from(["canonicalize", "cse"])
pipelines = st.lists(passes | passes.map("func.func({})".format), max_size=3)


@pytest.fixture(autouse=True, scope="module")
def registered():
    for name, rewrite in REWRITES.items():
        register_python_pass(name, on_functions(rewrite))


def run(module, elements):
    pipeline = f"builtin.module({','.join(elements)})"
    PassManager.parse(pipeline, module.context).run(module.operation)


def assert_means(module, functions, argument):
    assert module.operation.verify()
    results = [interpret(function, argument) for function in module.body]
    assert results == [expected(function, argument) for function in functions]


@given(modules, pipelines, python_passes, pipelines, st.booleans(), st.integers(0, WRAP - 1))
def test_a_pipeline_keeps_the_meaning_and_kills_the_handles_under_its_anchor(
    functions, first, middle, last, threads, argument
):
    def check(module):
        module.context.enable_multithreading(threads)
        anchor, under = module.operation, [op for each in module.body for op in body(each)]
        run(module, [*first, middle, *last])
        for op in under:
            with invalidated(""):
                str(op)
        assert anchor is module.operation and live_counts(module.context) == (1, 1)
        assert_means(module, functions, argument)

    with nothing_left():
        check(parse(source(functions)))


@given(modules)
def test_a_python_pass_erases_exactly_the_dead_code(functions):
    def used(function):
        live = {len(function)}
        for at, step in reversed(list(enumerate(function))):
            if at + 1 in live and not isinstance(step, int):
                live.update(at - back for back in step[1:] if at > back)
        return len(live)

    def check(module):
        run(module, ["func.func(erase-unused)"])
        assert [len(body(it).operations) - 1 for it in module.body] == list(map(used, functions))

    with nothing_left():
        check(parse(source(functions)))


@given(modules, pipelines, st.integers(0, 3), st.booleans())
def test_a_pass_that_raises_part_way_leaves_usable_ir(functions, first, visits, nested):
    def check(module):
        kept = []

        def give_up(op):
            kept.append(op)
            if len(kept) > visits:
                raise ZeroDivisionError(op.name)

        register_python_pass("give-up", give_up)
        try:
            with pytest.raises(ZeroDivisionError):
                run(module, [*first, *["func.func(give-up)" if nested else "give-up"] * 2])
        finally:
            register_python_pass("give-up", id)
        assert len(kept) == visits + 1
        assert_means(module, functions, 5)

    with nothing_left():
        check(parse(source(functions)))
