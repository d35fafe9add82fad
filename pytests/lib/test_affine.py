"""Affine expressions compute what they say, and bad ones are refused."""

import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ir_samples import context as context
from ir_samples import new_context
from safe_mlir import ir

LEAST = -(2**63)
OPERATORS = {
    "get_add": operator.add,
    "get_mul": operator.mul,
    "get_mod": operator.mod,
    "get_floor_div": operator.floordiv,
    "get_ceil_div": lambda left, right: -(-left // right),
}


def trees(right_sides):
    return st.recursive(
        st.sampled_from(["d0", "d1"]),
        lambda inner: (
            st.tuples(st.sampled_from(list(OPERATORS)), inner, right_sides)
            | st.tuples(st.just("get_add"), inner, inner)
        ),
        max_leaves=6,
    )


def build(tree):
    if isinstance(tree, tuple):
        return getattr(ir.AffineExpr, tree[0])(build(tree[1]), build(tree[2]))
    return ir.AffineDimExpr.get(int(tree[1])) if isinstance(tree, str) else tree


def evaluate(tree, point):
    if isinstance(tree, tuple):
        return OPERATORS[tree[0]](evaluate(tree[1], point), evaluate(tree[2], point))
    return point[int(tree[1])] if isinstance(tree, str) else tree


def at(expression, point):
    return expression.compose(ir.AffineMap.get(0, 0, map(ir.AffineConstantExpr.get, point)))


@given(trees(st.integers(1, 9)), st.tuples(st.integers(-50, 50), st.integers(-50, 50)))
def test_an_expression_has_the_value_of_its_arithmetic(tree, point):
    assert at(build(tree), point).value == evaluate(tree, point)


extremes = st.sampled_from([0, 1, -1, 2, LEAST, LEAST // 2, -LEAST - 1])


@settings(max_examples=settings().max_examples * 8)
@given(trees(extremes), st.tuples(extremes, extremes))
def test_extreme_constants_work_or_are_refused(tree, point):
    try:
        assert str(at(build(tree), point))
    except ValueError as error:
        assert "overflows" in str(error)


def d(position):
    return ir.AffineDimExpr.get(position)


def grow():
    expression = d(0)
    for _ in range(2000):
        expression = ir.AffineExpr.get_floor_div(expression + d(1), 3)


REFUSED = {
    "overflows": lambda: ir.AffineExpr.get_floor_div(d(0) * LEAST, -1),
    "needs more than 1 dim": lambda: ir.AffineMap.get(1, 0, [d(1)]),
    "and 0 symbols": lambda: ir.IntegerSet.get(0, 0, [ir.AffineSymbolExpr.get(0)], [True]),
    "numbered from 0": lambda: d(-1),
    "another Context": lambda: d(0) + ir.AffineDimExpr.get(0, new_context()),
    "number of results": lambda: ir.AffineMap.get_minor_identity(1, 2),
    "position out of": lambda: ir.AffineMap.get_identity(2).get_submap([2]),
    "equality flags": lambda: ir.IntegerSet.get(1, 0, [d(0)], []),
    "one replacement": lambda: ir.IntegerSet.get_empty(1, 0).get_replaced([], [], 0, 0),
    "Cannot cast": lambda: ir.AffineMulExpr(d(0)),
    "no strides": lambda: ir.Type.parse(
        "memref<4xf32, affine_map<(d) -> (d mod 0)>>"
    ).get_strides_and_offset(),
    "at most": grow,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_request_is_refused(message):
    with pytest.raises(ValueError, match=message):
        REFUSED[message]()
