"""The paste reader. Each file in testdata/pastes is a test, with its result in NAME.expected."""

import ast
import textwrap
from pathlib import Path

import pytest
from dangle.paste import Target, read_paste
from hypothesis import given, settings
from hypothesis import strategies as st

DATA = Path(__file__).parent / "testdata"
PASTES = sorted(path for path in (DATA / "pastes").iterdir() if path.suffix != ".expected")


def result_of(text, package="target"):
    scripts = read_paste(text, Target(package))
    parts = [f"cannot run: {s.problem}\n" if s.problem else s.source for s in scripts]
    return "-----\n".join(parts) or "no script\n"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def indentation(unit):
    def change(line):
        body = line.lstrip(" ")
        return (line[: len(line) - len(body)]).replace("    ", unit) + body

    return each_line(change)


DAMAGE = {
    "crlf": each_line(lambda line: line + "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "colours": each_line(lambda line: f"\x1b[1;32m{line}\x1b[0m"),
    "timestamps": each_line(lambda line: "2026-03-04T10:11:12.1234567Z " + line),
    "job log": each_line(lambda line: "test\tRun it\t2026-03-04T10:11:12.1234567Z " + line),
    "clock": each_line(lambda line: "[10:11:12] " + line),
}


@pytest.mark.parametrize("paste", PASTES, ids=lambda path: path.stem)
def test_sample(paste):
    text = paste.read_text()
    expected = paste.with_suffix(".expected").read_text()
    assert result_of(text) == expected
    for name, damage in DAMAGE.items():
        assert result_of(damage(text)) == expected, name


STATEMENTS = [
    "op = module.body.operations[0]",
    "op.erase()",
    "del op",
    "cat = ls = 3",
    "output: str = 'Segmentation fault'",
    "print(\n    op,\n    'caf\u00e9',\n)",
    "for op in module.body:\n    if op:\n        continue\n\n    print(op)",
    "def f(x):\n    return (x\n        % 2\n        > 0)\nf(1)",
    "try:\n    op.name\nexcept RuntimeError:\n    pass",
    "A, B = 1, 2",
    "(module\n    .operation.print())",
    "# $ python x.py",
]
scripts = st.lists(st.sampled_from(STATEMENTS), max_size=6).map(
    lambda body: "\n".join(["from mlir import ir", "module = op = ir.Module.create()", *body, ""])
)
WRAPPERS = [
    lambda code: code,
    lambda code: f"It fails:\n\n```python\n{code}```\n\nAny ideas?\n",
    lambda code: f"<details>\n<summary>Script</summary>\n~~~~\n{code}~~~~\n</details>\n",
    lambda code: f"Like so:\n\n{textwrap.indent(code, '    ')}\nThanks.\n",
    lambda code: textwrap.indent(f"You wrote:\n```\n{code}```\n", "> ", lambda _: True),
    lambda code: f"```\n$ cat a.py\n{code}$ python a.py\nf(1)\nSegmentation fault\n```\n",
    lambda code: f"pip install mlir\n{code}rm -rf /tmp/x\nFatal Python error: Aborted\n",
]
damages = st.lists(st.sampled_from([*DAMAGE.values(), indentation("\t")]), max_size=1)


@settings(max_examples=10 * settings().max_examples)
@given(scripts, st.sampled_from(WRAPPERS), damages)
def test_a_script_survives_any_wrapping(script, wrap, damage):
    text = wrap(script)
    for change in damage:
        text = change(text)
    (found,) = read_paste(text, Target("mlir"))
    assert not found.problem
    assert ast.dump(ast.parse(found.source)) == ast.dump(ast.parse(script))


@given(scripts, st.sampled_from(["jaxlib.mlir", "iree.compiler", "safe_mlir"]))
def test_mapping_imports_keeps_the_lines_and_can_be_undone(script, package):
    (there,) = read_paste(script, Target(package))
    assert there.verbatim and there.source.startswith(f"from {package} import ir\n")
    assert read_paste(there.source, Target("mlir"))[0].source == script


LINES = sorted({line for paste in PASTES for line in paste.read_text().splitlines()})


@settings(max_examples=10 * settings().max_examples)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=12), max_size=12), st.booleans())
def test_any_text_gives_valid_python_or_a_reason(lines, is_python):
    for script in read_paste("\n".join(lines), Target("target"), is_python):
        assert script.problem or compile(script.source, "script", "exec")


def test_deep_nesting_is_refused():
    (script,) = read_paste("import gc\nx = " + "1 + " * 100000 + "1\n", Target("mlir"))
    assert "nested too deeply" in script.problem


def test_the_registration_of_dialects_follows_the_build():
    plain = "from mlir import ir\nir.Module.parse('func.func private @f()', ir.Context())\n"
    (new,) = read_paste(plain, Target("jaxlib.mlir", "_jax_mlir_ext"))
    assert "_jax_mlir_ext.register_dialects(" in new.source
    (old,) = read_paste(new.source, Target("jaxlib.mlir", "register_jax_dialects"))
    assert "register_jax_dialects.register_dialects(" in old.source
    assert "_jax_mlir_ext" not in old.source
    assert "regist" not in read_paste(old.source, Target("mlir", ""))[0].source
