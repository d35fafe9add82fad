"""Generated functions give NumPy's answers under every bufferization option and at every level."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from lib.jit_support import ExecutionEngine, parse
from safe_mlir import bufferization

T = "tensor<4xi32>"


def replaced(array, at, part):
    return np.concatenate([array[:at], part, array[at + len(part) :]])


def looped(a, b, trips):
    for _ in range(trips):
        a, b = b, a + b
    return a


# Each step makes {r} of the tensors {a} and {b} and a number {k} from 0 to 2; %n is 3.
STEPS = [
    (
        "{r} = linalg.add ins({a}, {b} : {T}, {T}) outs({a} : {T}) -> {T}",
        lambda a, b, k: a + b,
    ),
    (
        "{r}.e = tensor.empty() : {T}\n"
        "{r} = linalg.mul ins({a}, {b} : {T}, {T}) outs({r}.e : {T}) -> {T}",
        lambda a, b, k: a * b,
    ),
    (
        "{r} = arith.constant dense<[{k}, 5, 6, 7]> : {T}",
        lambda a, b, k: np.array([k, 5, 6, 7], np.int32),
    ),
    (
        "{r}.i = arith.constant {k} : index\n{r}.x = tensor.extract {b}[%n] : {T}\n"
        "{r} = tensor.insert {r}.x into {a}[{r}.i] : {T}",
        lambda a, b, k: replaced(a, k, b[3:]),
    ),
    (
        "{r}.s = tensor.extract_slice {b}[0] [2] [2] : {T} to tensor<2xi32>\n"
        "{r} = tensor.insert_slice {r}.s into {a}[{k}] [2] [1] : tensor<2xi32> into {T}",
        lambda a, b, k: replaced(a, k, b[::2]),
    ),
    (
        "{r}.k = arith.constant {k} : index\n{r}.one = arith.constant 1 : index\n"
        "{r}, {r}.b = scf.for %i = {r}.k to %n step {r}.one"
        " iter_args(%p = {a}, %q = {b}) -> ({T}, {T}) {{\n"
        "%sum = linalg.add ins(%p, %q : {T}, {T}) outs(%p : {T}) -> {T}\n"
        "scf.yield %q, %sum : {T}, {T} }}",
        lambda a, b, k: looped(a, b, 3 - k),
    ),
]
small = st.integers(0, 2)
steps = st.lists(st.tuples(st.sampled_from(STEPS), small, small, small), min_size=1, max_size=5)
vectors = st.lists(st.integers(-(2**31), 2**31 - 1), min_size=4, max_size=4)
options = st.fixed_dictionaries(
    {
        "analysis_fuzzer_seed": st.integers(0, 2**32 - 1),
        "allow_unknown_ops": st.booleans(),
        "copy_before_write": st.booleans(),
        "function_boundary_type_conversion": st.sampled_from(
            ["identity-layout-map", "infer-layout-map", "fully-dynamic-layout-map"]
        ),
    }
)


def function_and_results(chosen, inputs):
    """Returns the last value and the one before, which a write in place would have spoiled."""
    lines, values = [], list(inputs)
    for (pattern, compute), back_a, back_b, k in chosen:
        a, b = (max(0, len(values) - 1 - back) for back in (back_a, back_b))
        lines.append(pattern.format(r=f"%v{len(values)}", a=f"%v{a}", b=f"%v{b}", k=k, T=T))
        values.append(compute(values[a], values[b], k))
    lines.append(f"return %v{len(values) - 2}, %v{len(values) - 1} : {T}, {T} }}")
    head = f"func.func @main(%v0: {T}, %v1: {T}, %n: index) -> ({T}, {T}) {{"
    return "\n".join([head, *lines]), [value.tolist() for value in values[-2:]]


@given(steps, vectors, vectors, options, st.sampled_from(["on", "later", "off"]))
def test_results_and_frees(chosen, first, second, options, deallocation):
    inputs = [np.array(values, np.int32) for values in (first, second)]
    text, expected = function_and_results(chosen, inputs)
    module = parse(text)
    bufferization.bufferize(module, create_deallocs=deallocation == "on", **options)
    if deallocation == "later":
        bufferization.insert_deallocations(module)
    bufferization.lower_to_llvm(module)
    for level in range(4):
        engine = ExecutionEngine(module, opt_level=level)
        given_away = [array.copy() for array in inputs]  # The function may write in place.
        assert [result.tolist() for result in engine.invoke("main", *given_away, 3)] == expected
        counts = engine.buffer_counts
        assert counts.invalid_frees == 0
        if deallocation == "off":
            assert counts.freed == 0
        else:
            assert (counts.live, counts.returned) == (0, 2)
