"""Makes one random edit to valid IR, and then verifies, prints and canonicalizes it.

    PYTHONPATH=build/release/python build/venv/bin/python pytests/lib/single_edits.py COUNT [FIRST]

The edits run in a child process, so that a crash or a hang is counted and the campaign goes on.
An edit is determined by its number. Exit status 1 means that one crashed or hung.
"""

import collections
import random
import select
import subprocess
import sys
from pathlib import Path

from safe_mlir import ir
from safe_mlir.passmanager import PassManager

SAMPLES = (Path(__file__).parent / "testdata" / "edited.mlir").read_text().split("// -----\n")
SECONDS_TO_HANG = 60

TYPES = """i1; i0; i8; i32; si32; i64; i129; index; f16; f32; f64; none; complex<f32>; tuple<>;
    vector<4xi32>; vector<4xf32>; vector<[2]xi1>; vector<f32>; tensor<f32>; tensor<0xf32>;
    tensor<2xf32>; tensor<?xf32>; tensor<4x?xf32>; tensor<*xf32>; memref<f32>; memref<?xf32>;
    memref<4x4xi32>; memref<*xi32>; () -> (); (i32) -> i32; !llvm.ptr; !llvm.struct<()>;
    !llvm.func<void ()>; !pdl.value; !pdl.range<type>; !t.other"""
ATTRIBUTES = """unit; true; 0; -1; 2; 0 : i32; 1 : i32; -1 : i32; 0 : index; -3 : index; 99 : i64;
    9223372036854775807; -9223372036854775808; 1.5 : f32; 0.0; ""; "a"; @missing; @a::@b; i32;
    () -> (); (i32, i32) -> i1; !llvm.func<i32 ()>; []; [1]; [[0], [1]]; [[]]; [[1, 0]]; ["a"];
    [{}]; [true]; {}; array<i32>; array<i32: 0>; array<i32: 9, -1>; array<i32: 1, 0, 0>; array<i64>;
    array<i64: 0>; array<i64: -1, 7>; array<i64: -9223372036854775808>; array<i64: 1, 1, 1>;
    dense<0> : tensor<0xi32>; dense<1> : vector<1xi32>; dense<[1, 9]> : tensor<2xi32>;
    dense<0> : vector<4xi32>; dense<1.0> : tensor<2xf32>; affine_map<() -> ()>;
    affine_map<() -> (0)>; affine_map<(d) -> ()>; affine_map<(d) -> (d mod 0)>;
    affine_map<(d)[s] -> (d floordiv s)>; affine_map<(a, b) -> (a, a)>; affine_set<() : (1 == 0)>;
    affine_set<(a, b, c) : (a >= 0)>; #arith.fastmath<nsz>; #arith.overflow<none>"""


def texts(listing):
    return [text.strip() for text in listing.split(";")]


class Editor:
    """Each method whose name begins with `edit_` is one kind of edit."""

    def __init__(self, module, choices):
        self.pick, self.choices = choices.choice, choices
        self.ops = []
        module.operation.walk(self.ops.append)
        self.ops.pop()
        self.regions = [region for op in self.ops for region in op.regions]
        self.blocks = [module.body] + [block for region in self.regions for block in region]
        self.values = [value for op in self.ops for value in op.results]
        self.values += [value for block in self.blocks for value in block.arguments]

    def op_with(self, part):
        return self.pick([op for op in self.ops if len(getattr(op, part))])

    def type(self):
        if self.choices.random() < 0.3:
            return self.pick(self.values).type
        return ir.Type.parse(self.pick(texts(TYPES)))

    def attribute(self):
        if self.choices.random() < 0.2:
            return self.named(self.op_with("attributes")).attr
        return ir.Attribute.parse(self.pick(texts(ATTRIBUTES)))

    def named(self, op):
        return op.attributes[self.choices.randrange(len(op.attributes))]

    def edit_delete_attribute(self):
        op = self.op_with("attributes")
        del op.attributes[self.named(op).name]

    def edit_replace_attribute(self):
        op = self.op_with("attributes")
        named = self.named(op)
        # An attribute of another kind is usually refused at once, which would test little.
        candidates = [self.attribute() for _ in range(12)]
        alike = [one for one in candidates if one.typeid == named.attr.typeid]
        op.attributes[named.name] = self.pick(alike or candidates)

    def edit_add_attribute(self):
        name = self.named(self.op_with("attributes")).name
        self.pick(self.ops).attributes[name] = self.attribute()

    def edit_operand(self):
        op = self.op_with("operands")
        index = self.choices.randrange(len(op.operands))
        alike = [value for value in self.values if value.type == op.operands[index].type]
        op.operands[index] = self.pick(self.pick([alike, self.values]))

    def edit_uses(self):
        value = self.pick(self.values)
        value.replace_all_uses_with(self.pick([v for v in self.values if v.type == value.type]))

    def edit_type(self):
        self.pick(self.values).set_type(self.type())

    def edit_successor(self):
        op = self.op_with("successors")
        op.successors[self.choices.randrange(len(op.successors))] = self.pick(self.blocks)

    def edit_erase(self):
        self.pick([op for op in self.ops if not any(list(r.uses) for r in op.results)]).erase()

    def edit_move(self):
        self.pick(self.ops).move_before(self.pick(self.ops))

    def edit_clone(self):
        self.pick(self.ops).clone(ir.InsertionPoint(self.pick(self.ops)))

    def edit_add_argument(self):
        self.pick(self.blocks).add_argument(self.type(), ir.Location.unknown())

    def edit_erase_argument(self):
        value = self.pick([value for value in self.values if isinstance(value, ir.BlockArgument)])
        value.replace_all_uses_with(self.pick(self.values))
        value.owner.erase_argument(value.arg_number)

    def edit_add_block(self):
        ir.Block.create_at_start(self.pick(self.regions))

    def edit_move_block(self):
        self.pick(self.blocks).append_to(self.pick(self.regions))

    def edit_counts(self):
        """Builds an operation again, with one operand, result or region more or fewer."""
        old = self.pick(self.ops)
        parts = {
            "operands": (list(old.operands), self.pick(self.values)),
            "results": ([result.type for result in old.results], self.type()),
            "regions": (list(old.regions), ()),
        }
        items, extra = parts[self.pick(list(parts))]
        if items and self.choices.random() < 0.6:
            items.pop(self.choices.randrange(len(items)))
        else:
            items.append(extra)
        attributes = {
            old.attributes[i].name: old.attributes[i].attr for i in range(len(old.attributes))
        }
        new = ir.Operation.create(
            old.name,
            parts["results"][0],
            parts["operands"][0],
            attributes,
            list(old.successors),
            len(parts["regions"][0]),
            ip=ir.InsertionPoint(old),
        )
        for source, target in zip(parts["regions"][0], new.regions):
            for block in list(source):
                block.append_to(target)
        for result, replacement in zip(old.results, new.results):
            result.replace_all_uses_with(replacement)
        old.erase()


EDITS = [name for name in vars(Editor) if name.startswith("edit_")]
EDITS += ["edit_replace_attribute", "edit_type", "edit_operand"] * 2


def edited(number):
    """A module in the current context. An edit that is refused outright is drawn again."""
    choices = random.Random(number)
    while True:
        module = ir.Module.parse(choices.choice(SAMPLES))
        try:
            getattr(Editor(module, choices), choices.choice(EDITS))()
        except (ValueError, IndexError):
            continue
        return module


def outcome_of(module):
    """What became of the module. Any error but MLIRError is a failure, and propagates."""
    try:
        valid = module.operation.verify()
    except ir.MLIRError as error:
        valid, outcome = False, "verifier contained" if "is refused" in str(error) else "invalid"
    custom = str(module).startswith(("module", "#"))
    try:
        PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    except ir.MLIRError as error:
        if not valid:
            return outcome
        return "pass contained" if "was not run" in str(error) else "pass failed"
    assert valid, "a pass ran on IR that does not verify"
    str(module)
    return "valid" if custom else "printer contained"


def outcomes(numbers):
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        for number in numbers:
            yield outcome_of(edited(number))


def campaign(first, end):
    counts = collections.Counter()
    while first < end:
        command = [sys.executable, "-u", __file__, "--child", str(first), str(end)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as child:
            while select.select([child.stdout], [], [], SECONDS_TO_HANG)[0]:
                if not (line := child.stdout.readline()):
                    break
                counts[line.decode().strip()] += 1
                first += 1
            else:
                child.kill()
        if child.returncode != 0:
            failure = "HANG" if child.returncode == -9 else "CRASH"
            print(f"edit {first}: {failure}, status {child.returncode}", flush=True)
            counts[failure] += 1
            first += 1
    for outcome, count in counts.most_common():
        print(f"{count:8,} {outcome}")
    return int(bool(counts["HANG"] or counts["CRASH"]))


if __name__ == "__main__":
    if sys.argv[1] == "--child":
        for found in outcomes(range(int(sys.argv[2]), int(sys.argv[3]))):
            print(found)
    else:
        start = int(sys.argv[2]) if sys.argv[2:] else 0
        sys.exit(campaign(start, start + int(sys.argv[1])))
