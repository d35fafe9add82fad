"""Invalid IR, oversized input and misused classes raise where MLIR or pybind11 would crash."""

import copy
import pickle

import pytest
from ir_samples import FLAT, create, i32
from ir_samples import context as context
from safe_mlir import ir, passmanager

MALFORMED = ["func.func", "func.return", "arith.addi", "arith.constant", "scf.for", "scf.yield"]
MALFORMED += ["cf.br", "affine.load", "linalg.yield", "linalg.index", "linalg.copy"]


@pytest.mark.parametrize("name", MALFORMED)
@pytest.mark.parametrize("regions", [0, 1])
def test_a_malformed_operation_prints_generically_and_fails_to_verify(name, regions):
    op = create(name, regions=regions)
    assert op.get_asm(assume_verified=True).startswith(f'"{name}"')
    with pytest.raises(ir.MLIRError):
        op.clone().verify()


def test_an_operation_is_not_verified_against_a_malformed_parent():
    block = create("func.func", regions=1).regions[0].blocks.append()
    with pytest.raises(ir.MLIRError, match=r"func.func"):
        create("func.return", ip=ir.InsertionPoint(block)).verify()
    assert '"func.return"' in str(block)


def test_links_that_leave_a_tree_or_region_fail_to_verify():
    holder = create(regions=2, results=[i32()])
    one, two = (region.blocks.append() for region in holder.regions)
    branch = create(successors=[two], ip=ir.InsertionPoint(one))
    with pytest.raises(ir.MLIRError, match="another region"):
        holder.verify()
    branch.detach_from_parent()
    with pytest.raises(ir.MLIRError, match="branched into"):
        holder.verify()
    with pytest.raises(ir.MLIRError, match="another tree"):
        create(operands=[holder.result]).verify()


def test_text_that_would_crash_a_verifier_raises():
    with pytest.raises(ir.MLIRError):
        ir.Module.parse('"linalg.copy"() ({}) : () -> ()')


def aliases(count, definition):
    lines = [f"!t{i + 1} = " + definition.replace("@", f"!t{i}") for i in range(count)]
    return "\n".join(["!t0 = i32", *lines, f'"t.a"() : () -> !t{count}'])


def holding(attribute):
    return f'"t.a"() {{a = {attribute}}} : () -> ()'


TOO_BIG = {
    "modules": "module {" * 300 + "}" * 300,
    "brackets": holding("[" * 100_000),
    "function types": holding("tuple<() -> " * 100_000),
    "negations": holding("affine_map<(d) -> (" + "- " * 100_000 + "d)>"),
    "sums": holding("affine_map<(d) -> (" + "d mod 2 + " * 100_000 + "d)>"),
    "alias chain": aliases(5000, "tuple<@>"),
    "alias explosion": aliases(60, "tuple<@, @>"),
    "result number": '"t.a"(%x#4000000000) : (i32) -> ()',
    "bytecode": b"ML\xefR\x0d",
}


@pytest.mark.parametrize("text", TOO_BIG.values(), ids=TOO_BIG)
def test_oversized_text_is_refused(text):
    with pytest.raises(ValueError, match=r"limit|at most|bytecode"):
        ir.Module.parse(text)


def test_long_but_shallow_text_is_accepted():
    line = '"t.a"() {m = #m, s = affine_set<(d) : (d <= 3, d >= 0)>, t = "(\\""} : () -> ()//(\r\n'
    text = "#m = affine_map<(d) -> (d - 1)>\n" + line * 3000 + holding([-1] * 3000)
    assert len(ir.Module.parse(text).body.operations) == 3001
    assert "tuple<tuple<" in str(ir.Module.parse(aliases(500, "tuple<@>")))


def test_operations_nest_256_deep():
    root = innermost = create(regions=1)
    for _ in range(255):
        innermost = create(regions=1, ip=ir.InsertionPoint(innermost.regions[0].blocks.append()))
    assert str(ir.Operation.parse(str(root))) == str(root.clone())
    with pytest.raises(ValueError, match="256"):
        innermost.regions[0].blocks.append().append(create())
    with pytest.raises(ValueError, match="256"):
        ir.Module.create().body.append(root)
    with pytest.raises(ValueError, match="256"):
        ir.Module.parse(FLAT).body.append_to(innermost.regions[0])


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    ("start", "grow"),
    [
        (i32, ir.TupleType.get_tuple),
        (ir.UnitAttr.get, ir.ArrayAttr.get),
        (ir.Location.unknown, lambda parts: ir.Location.callsite(parts[0], parts)),
    ],
)
def test_types_attributes_and_locations_cannot_grow_for_ever(start, grow, copies):
    element = start()
    with pytest.raises(ValueError, match="at most"):
        for _ in range(2000):
            element = grow([element] * copies)


CLASSES = [
    cls
    for module in (ir, passmanager)
    for cls in vars(module).values()
    if isinstance(cls, type(ir.Type))
]


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_no_member_accepts_an_unbuilt_or_missing_self(cls):
    for base in cls.__mro__[:-2]:
        for name, member in vars(base).items():
            call = member.fget if type(member) is property else member
            if isinstance(member, staticmethod) or not callable(call) or name == "__init__":
                continue
            # These only compare their object with the one that was entered.
            is_exit = name == "__exit__" and cls in (ir.Context, ir.Location, ir.InsertionPoint)
            for wrong in (cls.__new__(cls), None, 7):
                with pytest.raises(RuntimeError if is_exit else TypeError):
                    call(wrong)


def test_objects_cannot_be_pickled_copied_or_initialised_twice(context):
    for item in (context, i32(), create(), ir.Module.create().body):
        for attempt in (copy.copy, pickle.dumps, lambda item: pickle.dumps(item, 0)):
            with pytest.raises(TypeError, match="pickle"):
                attempt(item)
    with pytest.raises(TypeError, match="only once"):
        context.__init__()


def test_a_class_cannot_be_swapped_for_one_with_other_contents():
    class MyType(ir.IntegerType):
        pass

    class MyAttribute(ir.Attribute):
        pass

    mine = MyType(i32())
    for item, cls in ((i32(), ir.F32Type), (mine, MyAttribute), (create(), ir.Module)):
        with pytest.raises(TypeError):
            item.__class__ = cls
    with pytest.raises(TypeError):
        MyType.__bases__ = (ir.Attribute,)
    with pytest.raises(TypeError):
        type("Both", (ir.Type, ir.Attribute), {})
    with pytest.raises(TypeError):
        type("Mine", (ir.Operation,), {})
    with pytest.raises(TypeError):
        ir.Type.__base__()
    disguised = ir.TupleType.__new__(ir.TupleType)
    ir.Type.__init__(disguised, i32())
    with pytest.raises(TypeError, match="another kind"):
        _ = disguised.num_types
