"""The reducer's search, against oracles that read the script instead of running it."""

import ast

from dangle.profiles.mlir.reduce import blocks_of
from dangle.reduce import reduce_script


def operations(text):
    return [[text[start:end].strip() for start, end in block] for block in blocks_of(text)]


def test_operations_are_told_apart_on_one_line():
    text = (
        '%0 = "a.b"() : () -> i32 "a.c"(%0) ({ ^bb0(%x: i32): "a.d"() : () -> () }) : (i32) -> ()'
    )
    outer, inner = operations(text)
    assert outer[0] == '%0 = "a.b"() : () -> i32' and len(outer) == 2
    assert inner == ['"a.d"() : () -> ()']


def test_custom_syntax_is_split_by_lines_and_brackets():
    text = 'func.func @f(%a: i32,\n  %b: i32) {\n  // }\n  %0 = arith.constant "}"\n  return\n}\n'
    outer, inner = operations(text)
    assert len(outer) == 1
    assert inner == ['%0 = arith.constant "}"', "return"]


def test_wrappers_go_and_the_header_stays():
    source = (
        "# cause: Value after erase\nimport gc\n"
        "def main():\n  for i in range(3):\n    try:\n      gc.collect()\n      boom(i)\n"
        "    finally:\n      print(1)\nmain()\n"
    )

    def oracle(script, statements):
        tree = ast.parse(script)
        assert statements == sum(isinstance(node, ast.stmt) for node in ast.walk(tree))
        lines = [n for n, line in enumerate(script.split("\n"), 1) if "boom" in line]
        return [0, 0, lines[0]] if lines else None

    assert reduce_script(source, oracle) == "# cause: Value after erase\nboom(0)\n"


def test_text_is_reduced_only_by_a_profile_that_applies():
    source = """boom('"a.b"() : () -> () "a.c"() : () -> ()')\n"""

    def oracle(script, statements):
        return [0, 0, 1] if "boom" in script and "a.c" in script else None

    assert reduce_script(source, oracle, ["generic"]) == source
    assert "a.b" not in reduce_script(source, oracle, ["generic", "mlir"])
