"""Installs the adaptor header as a CMake package, and builds and uses an extension against it."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from safe_mlir import ir

ROOT = Path(__file__).parents[2]
SOURCE = Path(__file__).parent / "testdata" / "outside_extension"
BUILD = Path(ir.__file__).parents[2]


def cmake(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(
        ["cmake", *map(str, arguments)], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stdout + done.stderr


def build(folder):
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("safe_mlir does not come from a build tree")
    cmake("--install", BUILD, "--component", "adaptors", "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved prefix")
    cmake(
        *("-S", SOURCE, "-B", folder / "build", "-GNinja"),
        "-DCMAKE_C_COMPILER=clang-22",
        "-DCMAKE_CXX_COMPILER=clang++-22",
        "-DCMAKE_MODULE_LINKER_FLAGS=-fuse-ld=lld-22",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DPython_EXECUTABLE={sys.executable}",
    )
    cmake("--build", folder / "build")
    assert str(ROOT / "lib") not in (folder / "build" / "build.ninja").read_text()
    (path,) = (folder / "build").glob("outside.*.so")
    spec = importlib.util.spec_from_file_location("outside", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def check_members(outside):
    foreign = ir.Type.parse("i32", ir.Context())
    with ir.Context():
        i32 = ir.Type.parse("i32")
        pair = outside.Tuple.get([i32, i32])
        assert (repr(pair), pair.size) == ("Tuple(tuple<i32, i32>)", 2)
        assert pair.starts_with(i32)
        assert outside.Tuple.same(pair, ir.Type.parse("tuple<i32, i32>"))
        assert outside.Flag(ir.Attribute.parse("true")).on is True
        with pytest.raises(ValueError, match="different contexts"):
            pair.starts_with(foreign)
        with pytest.raises(ValueError, match="different contexts"):
            outside.Tuple.get([foreign])
        with pytest.raises(TypeError):
            pair.starts_with(None)
        for parts in ([i32, None], iter([i32])):
            with pytest.raises(TypeError):
                outside.Tuple.get(parts)


def check_casters(outside):
    context = ir.Context()
    module = ir.Module.parse("%0 = arith.constant 1 : i16", context)
    op = outside.first_operation(module)
    assert op == module.body.operations[0]
    assert outside.context(outside.location(op)) is context
    assert str(outside.type(outside.result(module.body.operations[0], 0))) == "i16"

    class Erases:
        def __index__(self):
            op.erase()
            return 0

    with pytest.raises(RuntimeError, match="erase"):
        outside.result(op, Erases())
    assert outside.first_operation(module) is None


# One test, so that parallel workers do not each build the extension.
def test_an_extension_built_against_the_installed_package(tmp_path):
    outside = build(tmp_path)
    check_members(outside)
    check_casters(outside)
