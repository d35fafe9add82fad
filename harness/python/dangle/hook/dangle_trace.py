"""Writes down each call of the binding before it is made, so that a crash loses none.

The file has a JSON list on each line, which dangle.reduce.from_trace reads.
"""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any

    from dangle.hook.dangle_calls import Calls, Statement
    from dangle.hook.dangle_notes import setting
else:
    from dangle_calls import Calls
    from dangle_notes import setting

MOST_BYTES = 256 << 20


class Tracer:
    def __init__(self, library: Any, packages: set[str], suppliers: set[str]) -> None:
        self.calls = Calls(library, packages, suppliers, self, also_before=True)
        self.descriptor, self.written = -1, 0
        self.modules = 0  # How many of the literals' modules have been written.
        self.open()
        self.write("python", sys.executable)
        os.register_at_fork(after_in_child=self.continue_in_fork)

    def open(self) -> None:
        self.path = os.path.join(setting("REPORTS"), f"{os.getpid()}.trace")
        self.descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)

    def continue_in_fork(self) -> None:
        parent = self.path
        os.close(self.descriptor)
        self.open()
        self.write("fork", os.path.basename(parent), self.written)
        self.written = os.fstat(self.descriptor).st_size

    def write(self, *fields: object) -> None:
        self.written += os.write(self.descriptor, json.dumps(fields).encode() + b"\n")

    def write_call(self, kind: str, statement: Statement) -> None:
        if self.written > MOST_BYTES:
            return
        literals = self.calls.literals
        for name, data in literals.take_data():
            self.write("data", name, data.decode("latin-1"))
        if len(literals.modules) > self.modules:
            self.modules = len(literals.modules)
            self.write("modules", sorted(literals.modules))
        self.write(kind, *statement.fields())

    def began(self, statement: Statement) -> None:
        self.write_call("began", statement)

    def ended(self, statement: Statement, form: tuple[object, ...]) -> None:
        if self.written <= MOST_BYTES:
            self.write(
                "ended", statement.number, statement.gives, statement.raised, statement.is_view
            )

    def bound(self, statement: Statement) -> None:
        self.write_call("item", statement)

    def died(self, statement: Statement) -> None:
        if self.written <= MOST_BYTES:
            self.write("died", statement.number, statement.died)

    def left_out(self, reason: str) -> None:
        pass
