"""The type stubs describe the extension module as it is."""

import os
import subprocess
import sys

import pytest
import safe_mlir
from builds import ROOT

SITE = os.path.dirname(safe_mlir.__path__[0])
MODULES = ["safe_mlir._mlir_libs._mlir.ir", "safe_mlir._mlir_libs._mlir.passmanager"]


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the same in every build")
def test_stubs_match_the_module(tmp_path):
    allowed = ROOT / "pytests" / "lib" / "stubs_allowlist.txt"
    result = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "--concise", "--allowlist", allowed, *MODULES],
        env={**os.environ, "MYPYPATH": str(ROOT / "lib" / "python"), "PYTHONPATH": SITE},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
