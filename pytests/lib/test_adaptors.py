"""The classes that the adaptor header defines: casts, constructors, subclasses and counts."""

import contextlib
import gc
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safe_mlir import ir
from safe_mlir.dialects import gpu, pdl

REFUSALS = (TypeError, ValueError, RuntimeError)
KINDS = {
    "!pdl.attribute": pdl.AttributeType,
    "!pdl.operation": pdl.OperationType,
    "!pdl.type": pdl.TypeType,
    "!pdl.value": pdl.ValueType,
    "!pdl.range<value>": pdl.RangeType,
    "i32": None,
    "tensor<2xf32>": None,
}
CLASSES = [cls for cls in KINDS.values() if cls]
ATTRIBUTES = ["unit", "#nvvm.target", "{a = 1}", '#gpu.object<#nvvm.target, "x">']

# Each makes a fresh argument, given two contexts.
arguments = st.one_of(
    st.builds(
        lambda text, which: lambda both: ir.Type.parse(text, both[which]),
        st.sampled_from(list(KINDS)),
        st.integers(0, 1),
    ),
    st.builds(
        lambda text, which: lambda both: ir.Attribute.parse(text, both[which]),
        st.sampled_from(ATTRIBUTES),
        st.integers(0, 1),
    ),
    st.builds(lambda plain: lambda _: plain, st.none() | st.integers() | st.binary() | st.text()),
    st.sampled_from(
        [
            lambda both: both[0],
            lambda both: [ir.Type.parse("i1", one) for one in both],
            lambda both: ir.Type.parse("i1", both[0])._CAPIPtr,
            lambda _: pdl.ValueType.__new__(pdl.ValueType),
            lambda _: pdl.ValueType,
        ]
    ),
)
callables = st.sampled_from(
    [
        *(getattr(cls, name) for cls in CLASSES for name in ("get", "isinstance", "__init__")),
        *CLASSES,
        pdl.RangeType.element_type.fget,
        pdl.RangeType.__repr__,
        gpu.ObjectAttr,
        gpu.ObjectAttr.get,
        gpu.ObjectAttr.object.fget,
    ]
)


@pytest.fixture
def context():
    with ir.Context() as entered:
        yield entered


@pytest.mark.parametrize("text", KINDS)
def test_a_cast_succeeds_for_exactly_the_right_classes(context, text):
    source = ir.Type.parse(text)
    for cls in [*CLASSES, pdl.PDLType]:
        fits = cls is KINDS[text] or (cls is pdl.PDLType and text.startswith("!pdl"))
        assert cls.isinstance(source) == fits
        if fits:
            assert cls(source) == cls(cast_from_type=source) == source
            assert repr(cls(source)) == f"{cls.__name__}({text})"
        else:
            with pytest.raises(ValueError, match=f"cannot cast .* to {cls.__name__}"):
                cls(source)


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), ((7, 8), {}), ((7,), {}), ((None,), {}), ((), {"other": 7})]
)
def test_wrong_arguments_to_a_constructor_are_a_type_error(context, args, kwargs):
    with pytest.raises(TypeError, match="ValueType"):
        pdl.ValueType(*args, **kwargs)


def test_get_needs_a_context_and_loads_the_dialect():
    with pytest.raises(RuntimeError, match=r"(?i)context"):
        pdl.ValueType.get()
    value = pdl.ValueType.get(context=ir.Context())
    gc.collect()
    assert (type(value), str(value)) == (pdl.ValueType, "!pdl.value")


def test_a_range_holds_only_simple_pdl_types(context):
    values = pdl.RangeType.get(pdl.ValueType.get())
    assert values.element_type == pdl.ValueType.get()
    for element in (values, ir.Type.parse("i32")):
        with pytest.raises(ValueError, match="a range holds"):
            pdl.RangeType.get(element)


def test_an_object_attribute_gives_back_its_parts(context):
    target, properties = ir.Attribute.parse("#nvvm.target"), ir.Attribute.parse("{a = 1}")
    made = gpu.ObjectAttr.get(target, 3, b"\0\xff", properties)
    assert (made.target, made.format, made.object) == (target, 3, b"\0\xff")
    assert made.properties == properties
    assert gpu.ObjectAttr(ir.Attribute.parse(str(made))) == made
    assert gpu.ObjectAttr.get(target, 4, b"").properties is None
    foreign = ir.Attribute.parse("{}", ir.Context())
    for why, args in {
        "GPU target": (properties, 3, b""),
        "format": (target, 0, b""),
        "dictionary": (target, 3, b"", target),
        "different contexts": (target, 3, b"", foreign),
    }.items():
        with pytest.raises(ValueError, match=why):
            gpu.ObjectAttr.get(*args)


def test_a_member_tests_the_handle_and_not_the_class(context):
    smuggled = pdl.RangeType.__new__(pdl.RangeType)
    ir.Type.__init__(smuggled, ir.Type.parse("i32"))
    with pytest.raises(TypeError, match="self is not a RangeType"):
        _ = smuggled.element_type


def test_a_subclass_cannot_lie_about_its_handle(context):
    class Liar(ir.Type):
        _CAPIPtr = property(lambda _: pdl.ValueType.get()._CAPIPtr)

    assert not pdl.ValueType.isinstance(Liar(ir.Type.parse("i32")))


@given(st.sampled_from(list(KINDS)), st.sampled_from(["calls", "skips", "early", "twice"]))
def test_a_python_subclass_works_or_raises(text, manner):
    class Mine(pdl.RangeType):
        def __init__(self, source):
            if manner == "early":
                self.element_type  # noqa: B018
            if manner != "skips":
                super().__init__(source)
            if manner == "twice":
                with contextlib.suppress(*REFUSALS):
                    super().__init__(pdl.ValueType.get())

    with ir.Context():
        if KINDS[text] is pdl.RangeType and manner in ("calls", "twice"):
            assert Mine(ir.Type.parse(text)).element_type == pdl.ValueType.get()
            assert type(Mine.get(pdl.TypeType.get())) is Mine
        else:
            with pytest.raises(REFUSALS):
                Mine(ir.Type.parse(text)).element_type  # noqa: B018


@given(callables, st.lists(arguments, max_size=4))
def test_any_call_leaves_reference_counts_steady(function, makers):
    both = ir.Context(), ir.Context()
    args = [make(both) for make in makers]
    # Small numbers, None and short strings are shared with the rest of the interpreter.
    watched = [*both, function, *CLASSES, ir.Type, ir.Attribute]
    watched += [one for one in args if not isinstance(one, (int, str, bytes, type(None)))]

    def call():
        with both[0], contextlib.suppress(*REFUSALS):
            repr(function(*args))

    def counts():
        return [sys.getrefcount(one) for one in watched]

    call()
    gc.disable()
    try:
        before = counts()
        for _ in range(10):
            call()
        assert counts() == before
    finally:
        gc.enable()


def test_casts_survive_a_collection_at_every_allocation(context):
    source = ir.Type.parse("!pdl.range<type>")
    thresholds = gc.get_threshold()
    gc.set_threshold(1, 1, 1000)
    try:
        casts = [pdl.RangeType(pdl.PDLType(source)) for _ in range(300)]
    finally:
        gc.set_threshold(*thresholds)
    del source
    assert {str(cast.element_type) for cast in casts} == {"!pdl.type"}
