"""Building and changing IR, and the requests that are refused."""

import io

import pytest
from ir_samples import FLAT, NESTED, USED, body, create, i32, invalidated, names, new_context, parse
from ir_samples import context as context
from safe_mlir import ir


def test_a_function_can_be_built_from_nothing():
    module = ir.Module.create()
    signature = ir.TypeAttr.get(ir.FunctionType.get([i32()], [i32()]))
    attributes = {"sym_name": ir.StringAttr.get("twice"), "function_type": signature}
    with ir.InsertionPoint(module.body):
        function = create("func.func", attributes=attributes, regions=1)
    entry = ir.Block.create_at_start(function.regions[0], [i32()])
    done = create("func.return", operands=entry.arguments, ip=ir.InsertionPoint(entry))
    with ir.InsertionPoint.at_block_terminator(entry) as point:
        assert point.ref_operation == done and ir.InsertionPoint.current is point
        total = create("arith.addi", results=[i32()], operands=entry.arguments + entry.arguments)
    entry.arguments[0].replace_all_uses_except(total.result, total)
    assert module.operation.verify()
    assert "%0 = arith.addi %arg0, %arg0 : i32\n    return %0" in str(module)
    assert total.result.get_name() == "%0"
    with pytest.raises(IndexError, match="terminator"):
        create(ip=ir.InsertionPoint(entry))


def test_operations_move():
    module = ir.Module.parse(FLAT)
    a, b, c = module.body
    a.move_after(c)
    c.move_before(b)
    b.move_before(b)
    create("t.d").move_before(c)
    b.clone(ir.InsertionPoint.after(a))
    ir.InsertionPoint.at_block_begin(module.body).insert(a.detach_from_parent())
    assert names(module.body) == ["t.a", "t.d", "t.c", "t.b", "t.b"]
    assert names(module.body.operations[1:3]) == ["t.d", "t.c"]


def test_blocks_move_and_successors_follow():
    source, target = create(regions=1).regions[0], create(regions=1).regions[0]
    middle = source.blocks.append()
    first, last = middle.create_before(), middle.create_after(i32())
    assert list(source) == [first, middle, last]
    branch = create("t.br", successors=[middle], ip=ir.InsertionPoint(first))
    branch.successors[0] = last
    last.append_to(target)
    assert branch.successors[0].region == target
    with pytest.raises(ValueError, match=r"still used by 't.br'"):
        target.owner.erase()


def elsewhere():
    return parse(USED).body.operations[0]


REFUSED = {
    "into itself": (ValueError, lambda m, outer: body(outer).append(outer)),
    "block into itself": (ValueError, lambda m, outer: m.body.append_to(outer.regions[0])),
    "module into itself": (ValueError, lambda m, outer: m.body.append(m.operation)),
    "module into another": (ValueError, lambda m, _: ir.Module.create().body.append(m.operation)),
    "detach module": (ValueError, lambda m, outer: m.operation.detach_from_parent()),
    "erase module": (ValueError, lambda m, outer: m.operation.erase()),
    "erase used": (ValueError, lambda m, outer: body(outer).operations[0].erase()),
    "beside detached": (ValueError, lambda m, outer: outer.move_before(create())),
    "insert attached": (ValueError, lambda m, outer: ir.InsertionPoint(m.body).insert(outer)),
    "foreign operation": (ValueError, lambda m, outer: elsewhere().move_before(outer)),
    "foreign operand": (ValueError, lambda m, outer: create(operands=[elsewhere().result])),
    "foreign type": (
        ValueError,
        lambda m, outer: body(outer).arguments[0].set_type(elsewhere().result.type),
    ),
    "foreign attribute": (
        ValueError,
        lambda m, outer: outer.attributes.__setitem__("a", ir.UnitAttr.get(new_context())),
    ),
    "no such operand": (
        IndexError,
        lambda m, outer: outer.operands.__setitem__(0, body(outer).arguments[0]),
    ),
    "no such operation": (IndexError, lambda m, outer: m.body.operations[1]),
    "no such argument": (IndexError, lambda m, outer: body(outer).erase_argument(-2)),
    "no such attribute": (KeyError, lambda m, outer: outer.attributes.__delitem__("a")),
    "wrong inherent attribute": (
        ValueError,
        lambda m, outer: m.operation.attributes.__setitem__("sym_name", ir.UnitAttr.get()),
    ),
    "negative regions": (ValueError, lambda m, outer: create(regions=-1)),
    "endless list": (ValueError, lambda m, outer: create(results=range(10**15))),
    "no single result": (ValueError, lambda m, outer: outer.result),
    "inference": (ValueError, lambda m, outer: create("arith.addi", infer_type=True)),
}


@pytest.mark.parametrize(("error", "attempt"), REFUSED.values(), ids=REFUSED)
def test_a_refused_call_changes_nothing(error, attempt):
    module = ir.Module.parse(f"module @named {{ {NESTED} }}")
    before = str(module)
    with pytest.raises(error):
        attempt(module, module.body.operations[0])
    assert str(module) == before


def test_an_insertion_point_notices_that_its_operation_left():
    op = ir.Module.parse(FLAT).body.operations[0]
    point = ir.InsertionPoint(op)
    op.detach_from_parent()
    with pytest.raises(ValueError, match="left the block"):
        create(ip=point)


def test_attributes_are_a_live_map():
    op = ir.Operation.parse('"t.a"() <{kept = 1, gone = 2}> : () -> ()')
    attributes = op.attributes
    del attributes["gone"]
    attributes["flag"] = ir.UnitAttr.get()
    assert "flag" in attributes and attributes["kept"].value == 1
    assert str(op).strip() == '"t.a"() <{kept = 1 : i64}> {flag} : () -> ()'
    assert {"flag"} <= {named.name for named in attributes}


def test_printing_takes_options():
    module = ir.Module.parse(FLAT)
    stream = io.BytesIO()
    module.operation.print(file=stream, binary=True, print_generic_op_form=True)
    assert stream.getvalue().startswith(b'"builtin.module"')
    assert "loc(" in module.operation.get_asm(enable_debug_info=True, use_local_scope=True)


@pytest.mark.parametrize(
    ("order", "result", "expected"),
    [
        ("POST_ORDER", "ADVANCE", ["t.def", "t.use", "t.outer"]),
        ("PRE_ORDER", "ADVANCE", ["t.outer", "t.def", "t.use"]),
        ("PRE_ORDER", "SKIP", ["t.outer"]),
        ("POST_ORDER", "INTERRUPT", ["t.def"]),
    ],
)
def test_a_walk_obeys_its_callback(order, result, expected):
    seen = []
    ir.Operation.parse(NESTED).walk(
        lambda op: seen.append(op.name) or ir.WalkResult[result], ir.WalkOrder[order]
    )
    assert seen == expected


@pytest.mark.parametrize("order", ir.WalkOrder)
def test_a_walk_skips_what_its_callback_erased(order):
    module = ir.Module.parse(NESTED + FLAT)
    outer, seen = module.body.operations[0], []

    def visit(op):
        seen.append(op.name)
        if op.name == "t.def":
            outer.erase()

    module.operation.walk(visit, order)
    assert "t.use" not in seen and "t.c" in seen


def test_an_exception_leaves_a_walk_as_itself():
    with pytest.raises(KeyError, match="stop"):
        ir.Operation.parse(NESTED).walk(lambda op: {}["stop"])
    with pytest.raises(TypeError, match="WalkResult"):
        ir.Operation.parse(NESTED).walk(lambda op: 0)


def test_a_symbol_table_sees_every_change():
    module = ir.Module.parse('module @a {}  "t.user"() {callee = @a} : () -> ()')
    table = ir.SymbolTable(module.operation)
    original = table["a"]
    assert table.insert(original.clone()).value == "a_0"
    ir.SymbolTable.set_symbol_name(original, "b")
    ir.SymbolTable.set_visibility(original, "private")
    ir.SymbolTable.replace_all_symbol_uses("a", "b", module.operation)
    assert "a" not in table and "callee = @b" in str(module)
    assert ir.SymbolTable.get_visibility(table["b"]).value == "private"
    found = []
    ir.SymbolTable.walk_symbol_tables(module.operation, True, lambda op, _: found.append(op))
    assert len(found) == 3
    del table["b"]
    with invalidated("SymbolTable"):
        table.erase(original)
    table["a_0"].erase()
    with pytest.raises(KeyError):
        table["a_0"]
    with pytest.raises(TypeError, match="not a symbol table"):
        ir.SymbolTable(create())


def test_scopes_nest_and_must_balance(context):
    place = ir.Location.file("a.py", 1, 2)
    with place:
        assert create().location == place
        with new_context() as other:
            assert create().context is other
            with pytest.raises(ValueError, match="No current Location"):
                _ = ir.Location.current
        with pytest.raises(RuntimeError, match="unbalanced"):
            context.__exit__(None, None, None)
    assert ir.Context.current is context
