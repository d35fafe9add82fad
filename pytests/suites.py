"""Small test suites for our own libraries, run in an environment that borrows our pytest."""

import json
import subprocess
import sysconfig
import textwrap
from pathlib import Path

import pytest
from builds import ROOT, dangle, environment
from extensions.packages import install


class Project:
    def __init__(self, tmp_path, library, faults=()):
        self.build = install(tmp_path, library, faults)
        self.python, self.out = self.build.python, tmp_path / "out"
        self.folder = tmp_path / "a projéct"
        self.folder.mkdir()
        prefix = str(Path(self.python).parent.parent)
        site = Path(sysconfig.get_path("platlib", "venv", {"platbase": prefix}))
        for entry in Path(pytest.__file__).parent.parent.iterdir():
            if entry.suffix != ".pth" and not entry.name.startswith(("dangle", "safe_mlir")):
                (site / entry.name).symlink_to(entry)
        (site / "dangle").symlink_to(ROOT / "build/release/python/dangle")
        self.env = {k: v for k, v in environment().items() if not k.startswith("PYTEST_")}
        self.env.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", XDG_CACHE_HOME=str(tmp_path / "cache"))
        self.pytest = [self.python, "-m", "pytest"]

    def write(self, **files):
        for name, text in files.items():
            (self.folder / f"{name}.py").write_text(textwrap.dedent(text))

    def dangle(self, *arguments):
        return dangle(*arguments, cwd=self.folder, env=self.env)

    def stress(self, *options, command):
        return self.dangle("stress", "--out", self.out, *options, "--", *command)

    def with_plugin(self, *options):
        arguments = [*self.pytest, "-p", "dangle.pytest_plugin", *options]
        return subprocess.run(
            arguments, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=300
        )

    def findings(self):
        paths = sorted(self.out.glob("findings/*/finding.json"))
        return [{**json.loads(path.read_text()), "folder": path.parent} for path in paths]
