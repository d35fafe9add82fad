"""Rewrite patterns and transforms, and the handles around them."""

import contextlib

import pytest
from ir_samples import body, create, invalidated, names, new_context
from ir_samples import context as context
from safe_mlir import ir, rewrite
from safe_mlir.dialects import arith
from safe_mlir.dialects.transform import interpreter
from safe_mlir.passmanager import PassManager, register_python_pass
from safe_mlir.rewrite import apply_patterns_and_fold_greedily as greedily
from safe_mlir.rewrite import walk_and_apply_patterns as by_walk

SUMS = """func.func @f(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %0 = arith.addi %a, %b : i32
  %folded = arith.subi %0, %zero : i32
  %dead = arith.xori %a, %b : i32
  %1 = arith.addi %folded, %b : i32
  %kept = arith.andi %1, %a : i32
  return %kept : i32 }"""
both_drivers = pytest.mark.parametrize("driver", [greedily, by_walk])


def frozen(*entries):
    patterns = rewrite.RewritePatternSet()
    for entry in entries:
        patterns.add(*entry)
    return patterns.freeze()


def becomes(op_class):
    def pattern(op, rewriter):
        with rewriter.ip:
            rewriter.replace_op(op, op_class(op.lhs, op.rhs))

    return pattern


def contents(module):
    return [name.partition(".")[2] for name in names(body(module.body.operations[0]))]


def is_alive(handle):
    try:
        str(handle)
    except RuntimeError as error:
        assert "invalidated" in str(error)
        return False
    return True


@pytest.mark.parametrize(
    ("driver", "survivors", "after"),
    [
        (greedily, "andi return", "muli muli andi return"),
        (by_walk, "constant subi xori andi return", "constant muli subi xori muli andi return"),
    ],
)
def test_a_handle_dies_exactly_when_its_operation_does(driver, survivors, after):
    module = ir.Module.parse(SUMS)
    block = body(module.body.operations[0])
    held = [(name, op, *op.results) for name, op in zip(contents(module), block)]
    driver(module, frozen((arith.AddIOp, becomes(arith.MulIOp))))
    assert contents(module) == after.split() and is_alive(block.arguments[0])
    assert [name for name, *handles in held if all(map(is_alive, handles))] == survivors.split()
    assert [name for name, *handles in held if any(map(is_alive, handles))] == survivors.split()


def test_handles_follow_what_folding_moves_and_merges():
    module = ir.Module.parse(
        """func.func @f(%flag: i1, %a: i32) {
          "t.branch"()[^loop] : () -> ()
        ^unreachable:
          return
        ^loop:
          scf.if %flag { %c = arith.constant 5 : i32\n "t.use"(%c) : (i32) -> () }
          cf.br ^end(%a : i32)
        ^end(%unused: i32):
          return }"""
    )
    entry, unreachable, loop, end = module.body.operations[0].regions[0].blocks
    conditional, unused = loop.operations[0], end.arguments[0]
    constant = body(conditional).operations[0]
    greedily(module, frozen())
    assert constant.block == entry and list(map(is_alive, (unreachable, unused, end))) == [
        False,
        False,
        True,
    ]
    conditional.erase()
    assert constant.result.type == ir.IntegerType.get_signless(32)
    with invalidated("a greedy rewrite of 'builtin.module'"):
        _ = unused.type


def test_new_operations_are_rewritten_and_benefit_decides():
    module = ir.Module.parse(SUMS)
    patterns = frozen(
        (arith.AddIOp, becomes(arith.ShLIOp)),
        ("arith.addi", becomes(arith.MulIOp), 5),
        (arith.AddIOp, lambda op, rewriter: True, 9),
        (arith.MulIOp, becomes(arith.OrIOp)),
        (arith.OrIOp, becomes(arith.DivUIOp)),
    )
    greedily(module, patterns, rewrite.GreedyRewriteConfig(max_iterations=2))
    assert contents(module) == ["divui", "divui", "andi", "return"]


def test_the_configuration_is_obeyed():
    module, seen = ir.Module.parse(SUMS), []
    config = rewrite.GreedyRewriteConfig()
    config.enable_folding, config.use_top_down_traversal = False, True
    config.strictness = rewrite.GreedyRewriteStrictness.EXISTING_OPS

    def note(op, rewriter):
        seen.append(isinstance(op.lhs, ir.BlockArgument))
        return becomes(arith.MulIOp)(op, rewriter)

    greedily(module, frozen((arith.AddIOp, note), (arith.MulIOp, becomes(arith.OrIOp))), config)
    assert contents(module) == ["constant", "muli", "subi", "muli", "andi", "return"]
    assert seen == [True, False]


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_an_iteration_makes_no_more_rewrites_than_its_limit(limit):
    module = ir.Module.parse(SUMS)
    config = rewrite.GreedyRewriteConfig(max_iterations=1, max_num_rewrites=limit)
    with contextlib.suppress(RuntimeError):  # One iteration cannot show that nothing is left.
        greedily(module, frozen((arith.AddIOp, becomes(arith.MulIOp))), config)
    assert contents(module).count("muli") == limit


@pytest.mark.parametrize("pattern", [lambda op, rewriter: None, becomes(arith.AndIOp)])
def test_patterns_that_never_stop_raise(pattern):
    with pytest.raises(RuntimeError, match="failed to converge"):
        greedily(ir.Module.parse(SUMS), frozen((arith.AndIOp, pattern)))


@both_drivers
def test_a_pattern_may_destroy_anything_without_the_rewriter(driver):
    module, calls = ir.Module.parse(SUMS), []
    driver(module, frozen((arith.AddIOp, lambda op, rewriter: calls.append(op.parent.erase()))))
    assert len(calls) == 1 and len(module.body.operations) == 0


@both_drivers
def test_an_exception_reaches_the_caller_and_the_rewriter_expires(driver):
    kept = []

    def pattern(op, rewriter):
        kept.extend((op, rewriter))
        raise KeyError("stop")

    with pytest.raises(KeyError, match="stop"):
        driver(ir.Module.parse(SUMS), frozen((arith.AddIOp, pattern)))
    op, rewriter = kept
    with invalidated("its pattern has returned"):
        rewriter.erase_op(op)
    assert op.verify()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda op, rewriter: rewriter.erase_op(op), "still used"),
        (lambda op, rewriter: rewriter.replace_op(op, []), "0 replacements"),
        (lambda op, rewriter: rewriter.replace_op(op, op), "outside the operation"),
    ],
)
def test_a_bad_replacement_changes_nothing(attempt, message):
    module = ir.Module.parse(SUMS)
    before = str(module)
    with pytest.raises(ValueError, match=message):
        by_walk(module, frozen((arith.AddIOp, attempt)))
    assert str(module) == before


def test_invalid_ir_is_not_folded():
    def spoil(op, rewriter):
        with rewriter.ip:
            rewriter.replace_op(op, create("arith.muli", results=[op.type]))

    with pytest.raises(ir.MLIRError, match=r"arith.muli"):
        greedily(ir.Module.parse(SUMS), frozen((arith.AddIOp, spoil)))


def test_a_set_is_frozen_once_and_keeps_to_its_context():
    patterns = rewrite.RewritePatternSet(new_context())
    first = patterns.freeze()
    for again in (patterns.freeze, lambda: patterns.add("t.a", print)):
        with pytest.raises(RuntimeError, match="consumed"):
            again()
    with pytest.raises(ValueError, match="another Context"):
        greedily(ir.Module.create(), first)


def test_a_python_pass_may_rewrite_its_own_operation_only():
    module, manager = (
        ir.Module.parse(SUMS + SUMS.replace("@f", "@g")),
        PassManager("builtin.module"),
    )

    def inside(op):
        if op.name == "func.func":
            greedily(op, frozen((arith.AddIOp, becomes(arith.MulIOp))))
            with pytest.raises(RuntimeError, match="a pass is running"):
                greedily(module, frozen())

    register_python_pass("rewrite", inside)
    manager.add("func.func(rewrite, cse)")
    manager.run(module.operation)
    register_python_pass("rewrite", id)
    assert str(module).count("arith.muli") == 4


SIGNATURE = "(!transform.any_op) -> !transform.any_op"


def script(steps):
    return ir.Module.parse(
        f"""module attributes {{transform.with_named_sequence}} {{
          transform.named_sequence @__transform_main(%root: !transform.any_op) {{
            {steps}\n transform.yield }} }}"""
    )


def running(name):
    return f'%0 = transform.apply_registered_pass "{name}" to %root : {SIGNATURE}'


def apply(payload, module):
    interpreter.apply_named_sequence(payload, module.body.operations[0], module)


@pytest.mark.parametrize("by_transform", [False, True])
def test_the_inliner_is_kept_from_an_unregistered_operation_with_one_region(by_transform):
    def inline(text):
        module = ir.Module.parse(text)
        if by_transform:
            apply(module, script(running("inline")))
        else:
            PassManager.parse("builtin.module(inline)").run(module.operation)

    inline('"t.two"() ({}, {}) : () -> ()')
    with pytest.raises(ir.MLIRError, match=r"cannot list the symbols that 't\.one' uses"):
        inline('func.func @f() { "t.one"() ({}) : () -> ()\n return }')


def test_a_transform_invalidates_the_handles_under_its_payload_only():
    module, steps = (
        ir.Module.parse(SUMS + SUMS.replace("@f", "@g")),
        script(running("canonicalize")),
    )
    first, second = module.body.operations
    inside, beside = body(first), body(second)
    apply(first, steps)
    assert contents(module) == ["addi", "addi", "andi", "return"] and len(beside.operations) == 7
    with invalidated("a transform of 'func.func'"):
        str(inside)


@pytest.mark.parametrize(
    ("steps", "error", "message"),
    [
        (running("snapshot-op-locations"), ValueError, "not available"),
        (running("mine"), ValueError, "cannot run a Python pass"),
        (running("no-such-pass"), ir.MLIRError, "unknown pass"),
        (
            "%0 = transform.structured.replace %root { builtin.module {} } : " + SIGNATURE,
            ir.MLIRError,
            "crashes MLIR",
        ),
    ],
    ids=["files", "python", "unknown", "root"],
)
def test_a_transform_that_fails_changes_nothing(steps, error, message):
    register_python_pass("mine", id)
    module = ir.Module.parse(SUMS)
    before, held = str(module), module.body.operations[0]
    with pytest.raises(error, match=message):
        apply(module, script(steps))
    assert str(module) == before and is_alive(held)
    with pytest.raises(error, match=message):
        PassManager.parse("builtin.module(transform-interpreter)").run(script(steps).operation)


def test_the_interpreter_pass_runs_only_on_a_root():
    outer = ir.Module.parse(f"module {{ {script('')} }}")
    with pytest.raises(ir.MLIRError, match="only on a root"):
        PassManager.parse("builtin.module(transform-interpreter)").run(outer.body.operations[0])


def test_symbols_are_merged():
    target, other = ir.Module.parse(SUMS), ir.Module.parse(SUMS.replace("@f", "@g"))
    interpreter.copy_symbols_and_merge_into(target, other)
    assert [op.sym_name.value for op in target.body] == ["f", "g"]
    with pytest.raises(ir.MLIRError, match="doubly defined"):
        interpreter.copy_symbols_and_merge_into(target, other)
