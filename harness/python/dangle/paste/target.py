"""The build that a paste is adapted to, and what can be learnt of it without importing it."""

from __future__ import annotations

import os
import pkgutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field

_FIND = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
for name in sys.stdin.buffer.read().decode().split():
    if name in sys.modules or importlib.util.find_spec(name):
        sys.stdout.buffer.write(b"\\n" + name.encode() + b"\\n")
"""
_COMPILE = "import sys; compile(sys.stdin.buffer.read(), 'script', 'exec')"


@dataclass
class Target:
    package: str = ""  # Empty: whatever the script imports.
    # The rest is empty if the build is not at hand.
    profiles: list[str] = field(default_factory=list)
    home: str = ""  # The package that the profiles are about: `package`, or one inside it.
    folders: list[str] = field(default_factory=list)  # Of `package`.
    python: str = ""
    python_path: str = ""

    def own_modules(self) -> dict[str, str]:
        """The import statement of the package and of each module in it, by the name it binds."""
        if not self.package:
            return {}
        found = {
            module.name: f"from {self.package} import {module.name}"
            for module in pkgutil.iter_modules(self.folders)
        }
        parent, _, last = self.package.rpartition(".")
        if parent:
            found[last] = f"from {parent} import {last}"
        found[self.package.partition(".")[0]] = f"import {self.package}"
        return found

    def modules_among(self, names: Iterable[str]) -> set[str]:
        """Those that its interpreter can import at the top level."""
        if not self.python:
            return set()
        answer = self._run(_FIND, " ".join(names).encode()).stdout
        return set(answer.decode(errors="replace").splitlines())

    def compiles(self, source: bytes) -> bool:
        """Its Python may be newer than ours, and so know more syntax."""
        return bool(self.python) and self._run(_COMPILE, source).returncode == 0

    def _run(self, code: str, data: bytes) -> subprocess.CompletedProcess[bytes]:
        environment = {**os.environ, "PYTHONPATH": self.python_path}
        command = [self.python, "-c", code]
        return subprocess.run(command, input=data, env=environment, cwd="/", capture_output=True)
