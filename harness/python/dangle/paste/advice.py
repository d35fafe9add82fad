"""What a profile can tell the paste reader. Its module `paste` has `advise(target, text)`."""

from __future__ import annotations

import ast

from dangle.paste.blocks import Block


class Advice:
    """For one paste and one target. A profile overrides what it knows."""

    languages: frozenset[str] = frozenset()  # Of fences that hold the binding's input.
    test_helpers: frozenset[str] = frozenset()  # Modules that only a test runner needs.

    def recognises(self, source: str) -> bool:
        """Whether code that imports nothing, and may not parse, is meant for the binding."""
        return False

    def is_output(self, line: str) -> bool:
        """Whether the binding printed this line."""
        return False

    def import_for(self, name: str) -> str | None:
        """The statement that supplies a name which a fragment lacks."""
        return None

    def knows_names_of(self, module: str) -> bool:
        """Whether `import_for` knows all that `from MODULE import *` gives."""
        return False

    def fixture(self, name: str) -> str | None:
        """A context manager for a test's parameter which the paste does not supply."""
        return None

    def lost_setting(self, tree: ast.Module) -> list[str]:
        """What a test's undefined decorator likely did: `with` lines, then statements."""
        return []

    def map_imports(self, source: str, notes: list[str]) -> str:
        """`source` with the same lines, importing from the target."""
        return source

    def finish(self, source: str, was_changed: bool, beside: list[Block], notes: list[str]) -> str:
        """The last word on a script. `beside` are the paste's blocks in `languages`."""
        return source
