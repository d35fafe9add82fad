"""The paste reader. Each file in testdata/pastes is a test, with its result in NAME.expected."""

import ast
import sys
import textwrap
from pathlib import Path

import pytest
from dangle import paste as reader
from dangle.paste import Target
from hypothesis import given, settings
from hypothesis import strategies as st

DATA = Path(__file__).parent / "testdata"
PASTES = sorted(path for path in (DATA / "pastes").iterdir() if path.suffix != ".expected")


def read_paste(text, target, is_python=False):
    return reader.read_paste(text.encode(), target, is_python)


def mlir(package, *folders):
    return Target(package, ["generic", "mlir"], package, list(map(str, folders)))


def result_of(text, target=None):
    scripts = read_paste(text, target or mlir("target"))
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
    (found,) = read_paste(text, mlir("mlir"))
    assert not found.problem
    assert ast.dump(ast.parse(found.source)) == ast.dump(ast.parse(script))


@given(scripts, st.sampled_from(["jaxlib.mlir", "iree.compiler", "safe_mlir"]))
def test_mapping_imports_keeps_the_lines_and_can_be_undone(script, package):
    (there,) = read_paste(script, mlir(package))
    assert there.verbatim and there.source.startswith(f"from {package} import ir\n")
    assert read_paste(there.source, mlir("mlir"))[0].source == script


LINES = sorted({line for paste in PASTES for line in paste.read_text().splitlines()})


@settings(max_examples=10 * settings().max_examples)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=12), max_size=12), st.booleans())
def test_any_text_gives_valid_python_or_a_reason(lines, is_python):
    for script in read_paste("\n".join(lines), mlir("target"), is_python):
        assert script.problem or compile(script.source, "script", "exec")


def test_deep_nesting_is_refused():
    (script,) = read_paste("import gc\nx = " + "1 + " * 100000 + "1\n", mlir("mlir"))
    assert "nested too deeply" in script.problem


def test_the_registration_of_dialects_follows_the_build(tmp_path):
    def jaxlib(registrar):
        (tmp_path / registrar / "mlir/_mlir_libs").mkdir(parents=True)
        (tmp_path / registrar / f"mlir/_mlir_libs/{registrar}.so").touch()
        return Target("jaxlib", ["generic", "mlir"], "jaxlib.mlir", [str(tmp_path / registrar)])

    plain = "from mlir import ir\nir.Module.parse('func.func private @f()', ir.Context())\n"
    (new,) = read_paste(plain, jaxlib("_jax_mlir_ext"))
    assert "from jaxlib.mlir._mlir_libs import _jax_mlir_ext\n" in new.source
    (old,) = read_paste(new.source, jaxlib("register_jax_dialects"))
    assert "register_jax_dialects.register_dialects(" in old.source
    assert "_jax_mlir_ext" not in old.source
    assert "regist" not in read_paste(old.source, mlir("mlir", tmp_path))[0].source


VALID_FILES = [
    b"from mlir import ir\r\nassert len('a\xc2\xa0b'.split(' ')) == 1  \r\n\r\n\r\n",
    b"\xef\xbb\xbffrom mlir import ir\nprint('\x1b[0m\xe2\x80\x8b')",
    b"# -*- coding: latin-1 -*-\nfrom mlir import ir\nprint('\xe9')\n",
    b"from mlir import ir\nm = ir.Module.create()\ndef unused(): np.zeros(1)\n",
    b"from mlir import ir\nimport unittest\nclass T(unittest.TestCase):\n"
    b"  def test(self): ir.Context()\nif __name__ == '__main__': unittest.main()\n",
    b"from mlir import ir\nclass Sub(ir.OpView): pass\n",
    b"from mlir import ir\nls = a = 1\nls -a\n",
    b"from mlir import ir\n",
]


@pytest.mark.parametrize("content", VALID_FILES, ids=range(len(VALID_FILES)))
def test_a_valid_file_keeps_its_bytes_but_for_its_imports(content):
    for target in (mlir("mlir"), Target(), Target("grids", ["generic"], "grids")):
        (script,) = reader.read_paste(content, target, is_python=True)
        assert (script.content, script.notes, script.problem) == (content, [], "")
    (mapped,) = reader.read_paste(content, mlir("other"), is_python=True)
    expected = content.replace(b"from mlir", b"from other")
    assert ast.dump(ast.parse(mapped.content)) == ast.dump(ast.parse(expected))


@pytest.mark.parametrize("is_python", [False, True])
@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("class Loader:\n    def first(self): return grids.load()", "only defines Loader"),
        ("LIMIT = 3\ndef f(x): return g(x)\ndef g(x): return f(x)", "only defines f"),
        ("import functools\n@functools.cache\ndef f(x): grids.load()", "only defines f"),
        ("async def f(): grids.load()\nif __name__ == '__main__': pass", "only defines f"),
        ("def run(f): f()\n@run\ndef f(): grids.load()", ""),
        ("class Unused: pass\ngrid = grids.load()", ""),
        ("def test_it(): grids.load()", ""),
    ],
)
def test_a_script_that_only_defines_things_cannot_run(body, problem, is_python):
    (script,) = read_paste(f"import grids\n{body}\n", Target(), is_python)
    assert problem in script.problem and bool(problem) == bool(script.problem)


def test_another_package_gets_its_own_modules_and_none_of_mlirs(tmp_path):
    (tmp_path / "grids").mkdir()
    for file in ("grids/__init__.py", "grids/maps.py", "helper.py"):
        (tmp_path / file).write_text("raise SystemExit('reading a paste imports nothing')")
    folders = [str(tmp_path / "grids")]
    target = Target("grids", ["generic"], "grids", folders, sys.executable, str(tmp_path))
    code = "@run\ndef test_it():\n    maps.fill(grids.Grid(), helper.size())\n"
    assert result_of(f"```\n{code}```\n", target) == (
        "import grids\nimport helper\nfrom grids import maps\n\n"
        + code.removeprefix("@run\n")
        + "\n\ntest_it()\n"
    )
    problem = result_of("```python\nModule.parse(text, Context())\n```\n", target)
    assert problem.startswith("cannot run: nothing defines Context, Module, text;")


def test_without_a_package_a_fragment_is_completed_from_what_it_imports():
    code = "from iree.compiler import ir\nModule.parse('', ir.Context())\n"
    assert result_of(code, Target()) == "from iree.compiler.ir import Module\n\n" + code


def test_code_may_share_its_lines_with_the_backticks():
    text = "Run:\n```import grids\ngrids.load()```\nIt dies.\n"
    assert result_of(text, Target()) == "import grids\ngrids.load()\n"
