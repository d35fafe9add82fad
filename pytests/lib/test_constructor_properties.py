"""Constructors, casts and subclasses of safe_mlir.ir work or raise, and leave counts alone."""

import contextlib
import gc
import inspect
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_samples import NESTED, body, new_context
from lib.lifetime_support import nothing_left
from lib.lifetime_support import thaw as thaw
from safe_mlir import ir, passmanager

REFUSALS = (TypeError, ValueError, RuntimeError, LookupError, OverflowError, ir.MLIRError)
REFUSALS += (OSError,)  # From Module.parseFile.
REPEATS = 2000

CLASSES = {
    name: cls
    for module in (ir, passmanager)
    for name, cls in sorted(vars(module).items())
    if isinstance(cls, type(ir.Context))
}
FACTORIES = {
    f"{name}.{member}": getattr(cls, member)
    for name, cls in CLASSES.items()
    for member in vars(cls)
    if isinstance(inspect.getattr_static(cls, member), staticmethod) and member[:2] != "__"
}
CONSTRUCTORS = {**CLASSES, **FACTORIES}

# Source text, so that Hypothesis holds no object and prints what was passed.
TYPES = {
    "i32": "IntegerType",
    "index": "IndexType",
    "none": "NoneType",
    "f32": "F32Type FloatType",
    "bf16": "BF16Type FloatType",
    "complex<f32>": "ComplexType",
    "vector<2xi32>": "VectorType ShapedType",
    "tensor<2xf32>": "RankedTensorType ShapedType",
    "tensor<*xf32>": "UnrankedTensorType ShapedType",
    "memref<?xi8>": "MemRefType ShapedType",
    "tuple<i1, f32>": "TupleType",
    "(i1) -> f32": "FunctionType",
    "!t.opaque": "OpaqueType",
    "f8E5M2": "Float8E5M2Type FloatType",
}
ATTRIBUTES = {
    "7 : i32": "IntegerAttr",
    "true": "BoolAttr IntegerAttr",
    "1.5 : f32": "FloatAttr",
    '"text"': "StringAttr",
    "@a": "FlatSymbolRefAttr SymbolRefAttr",
    "@a::@b": "SymbolRefAttr",
    "unit": "UnitAttr",
    "i32": "TypeAttr",
    "[1, 2]": "ArrayAttr",
    "{a = 1}": "DictAttr",
    "dense<1> : tensor<2xi32>": "DenseElementsAttr DenseIntElementsAttr",
    "array<i64: 1>": "DenseI64ArrayAttr",
    "#t.opaque": "OpaqueAttr",
    "affine_map<(d) -> (d)>": "AffineMapAttr",
    "strided<[1]>": "StridedLayoutAttr",
}
ELEMENTS = {
    f"ir.{root}.parse({text!r})": {root, *classes.split()}
    for root, samples in (("Type", TYPES), ("Attribute", ATTRIBUTES))
    for text, classes in samples.items()
}
OBJECTS = """context foreign ir.Location.unknown() module op op.opview op.regions[0] body(op)
    body(op).arguments[0] body(op).operations[0].result erased op._CAPIPtr context._CAPIPtr
    ir.IndexType.get(foreign) ir.Type.__new__(ir.Type) ir.Context.__new__(ir.Context) object()
    ir.Type bytearray(8) ir.AffineDimExpr.get(0) ir.AffineMap.get_identity(2)""".split()  # noqa: SIM905
PLAIN = [None, True, 0, 1, 2, -1, 2**31, 2**64, 1.5, "", "i32", "t.op", "any(cse)", "\0", b"\xff"]

atoms = st.one_of(map(st.sampled_from, [list(ELEMENTS), OBJECTS, list(map(repr, PLAIN))]))
arguments = atoms | st.lists(atoms, max_size=2).map(lambda items: f"[{', '.join(items)}]")


def in_a_scene(check):
    """Calls `check` with a function that evaluates an argument."""
    with new_context() as context, ir.Location.unknown():
        module = ir.Module.parse(NESTED)
        erased = ir.Operation.create("t.erased")
        erased.erase()
        scope = {"ir": ir, "body": body, "context": context, "foreign": new_context()}
        scope.update(module=module, op=module.body.operations[0], erased=erased)
        check(lambda source: eval(source, scope))


def attempt(function, *arguments):
    """Whether the call worked. What it made must be usable."""
    try:
        made = function(*arguments)
    except REFUSALS:
        return False
    with contextlib.suppress(RuntimeError):  # It may stand for the erased operation.
        assert str(made) is not None and made == made
    return True


def assert_steady(call, watched, repeats):
    """A miscount of one a call shows as `repeats`; caches and Hypothesis account for far less."""

    def counts():
        gc.collect()
        return [sys.getrefcount(it) for it in (*watched, *CLASSES.values(), None, True, False)]

    call()
    before = counts()
    for _ in range(repeats):
        call()
    assert max(abs(new - old) for new, old in zip(counts(), before)) < repeats // 2


@given(st.lists(arguments, min_size=3, max_size=3))
def test_every_constructor_works_or_raises(sources):
    def check(evaluate):
        values = [evaluate(source) for source in sources]
        worked = {
            name
            for name, constructor in CONSTRUCTORS.items()
            for count in range(len(values) + 1)
            if attempt(constructor, *values[:count])
        }
        assert {"Context", "Module.create"} <= worked and not {"Block", "Module"} & worked

    with nothing_left():
        in_a_scene(check)


@given(st.lists(arguments, max_size=3), st.data())
def test_counts_are_steady_whether_a_constructor_works_or_raises(sources, data):
    def check(evaluate):
        values = [evaluate(source) for source in sources]
        works = {name: attempt(it, *values) for name, it in CONSTRUCTORS.items()}
        for outcome in sorted(set(works.values())):
            name = data.draw(st.sampled_from([name for name in works if works[name] == outcome]))
            function = CONSTRUCTORS[name]
            # A context takes a hundred times as long to make as anything else.
            repeats = REPEATS // 20 if name == "Context" else REPEATS

            def call(function=function):
                with contextlib.suppress(*REFUSALS):
                    function(*values)

            assert_steady(call, [*values, evaluate("context")], repeats)

    with nothing_left():
        in_a_scene(check)


CASTS = [name for name, cls in CLASSES.items() if issubclass(cls, (ir.Type, ir.Attribute))]


@pytest.mark.parametrize("source", ELEMENTS)
def test_a_cast_succeeds_for_exactly_the_right_classes(source):
    def check(evaluate):
        element = evaluate(source)
        assert {name for name in CASTS if attempt(CLASSES[name], element)} == ELEMENTS[source]
        for name in ELEMENTS[source]:
            cast = CLASSES[name](element)
            assert cast == element and hash(cast) == hash(element) and str(cast) == str(element)

    with nothing_left():
        in_a_scene(check)


def initialises(base, self, argument):
    base.__init__(self, argument)


def forgets(base, self, argument):
    pass


def uses_too_early(base, self, argument):
    with pytest.raises(TypeError):
        base.__str__(self)
    base.__init__(self, argument)


def initialises_twice(base, self, argument):
    base.__init__(self, argument)
    with contextlib.suppress(TypeError):
        base.__init__(self, argument)


def raises_afterwards(base, self, argument):
    base.__init__(self, argument)
    self.cycle = self
    raise ValueError("refused by the subclass")


MANNERS = {
    initialises: True,
    forgets: False,
    uses_too_early: True,
    initialises_twice: True,
    raises_afterwards: False,
}
SUBCLASSABLE = [
    ("OpView", "op"),
    *((name, source) for source, names in ELEMENTS.items() for name in sorted(names)),
]


@given(st.sampled_from(SUBCLASSABLE), st.sampled_from(list(MANNERS)), st.integers(0, 2), arguments)
def test_a_subclass_works_or_raises_with_steady_counts(pair, manner, depth, other):
    def check(evaluate):
        base, fitting = CLASSES[pair[0]], evaluate(pair[1])
        cls = type("Derived", (base,), {"__init__": lambda self, it: manner(base, self, it)})
        for _ in range(depth):
            cls = type("Deeper", (type("Mixin", (), {}), cls), {})
        assert attempt(cls, fitting) == MANNERS[manner]
        assert attempt(cls, evaluate(other)) == (MANNERS[manner] and attempt(base, evaluate(other)))
        assert_steady(lambda: attempt(cls, fitting), [cls, fitting, fitting.context], REPEATS // 2)

    with nothing_left():
        in_a_scene(check)
