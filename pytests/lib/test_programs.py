"""Programs written for upstream's package print the same once their imports are changed.

Each NAME.expected is what upstream 19.1.7 prints for NAME.py.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from builds import ROOT, environment, stock
from safe_mlir import ir

PROGRAMS = sorted((Path(__file__).parent / "testdata" / "programs").glob("*.py"))
each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)

# What MLIR 19 prints, and what MLIR 22 prints in its place.
VERSION_DIFFERENCES = {
    "llvm.sdiv %1, %2  :": "llvm.sdiv %1, %2 :",
    "linalg.matmul {cast = #linalg.type_fn<cast_signed>}": "linalg.matmul",
}


def output_of(python, source, **options):
    done = subprocess.run([python, "-c", source], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@each_program
def test_a_program_prints_what_it_does_upstream(program):
    if "execution_engine" in program.read_text():
        pytest.importorskip("safe_mlir.execution_engine", exc_type=ImportError)
    source = re.sub(r"^(from|import) mlir", r"\1 safe_mlir", program.read_text(), flags=re.M)
    expected = program.with_suffix(".expected").read_text()
    for old, new in VERSION_DIFFERENCES.items():
        expected = expected.replace(old, new)
    assert output_of(sys.executable, source) == expected


def upstream():
    if "LD_PRELOAD" in environment():
        pytest.skip("the same in every build")
    return stock("mlir-19.1.7").python


@each_program
def test_the_expected_output_is_upstreams(program):
    printed = output_of(upstream(), program.read_text(), env=environment())
    assert printed == program.with_suffix(".expected").read_text()


MEMBERS = """
from {} import ir
for name, cls in vars(ir).items():
    if isinstance(cls, type) and name[0] != "_":
        print(name, *(f"{{name}}.{{member}}" for member in dir(cls) if member[0] != "_"))
"""


def test_the_members_that_stock_builds_share_exist():
    builds = {"mlir": upstream(), "jaxlib.mlir": stock("jaxlib-0.10.2").python}
    old, new = (
        set(output_of(python, MEMBERS.format(package), env=environment()).split())
        for package, python in builds.items()
    )
    own = set(output_of(sys.executable, MEMBERS.format("safe_mlir")).split())
    # These classes have no single TypeID. Upstream lists the member, and raises if it is read.
    abstract = (ir.FloatType, ir.ShapedType, ir.DenseResourceElementsAttr)
    assert (old & new) - own == {f"{cls.__name__}.static_typeid" for cls in abstract}
    assert len(old & new) > 900


@pytest.mark.parametrize("page", ["dialects", "rewriting"])
def test_the_example_of_a_page_runs(page):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.S
    )
    assert "assert" in example and output_of(sys.executable, example) == ""
