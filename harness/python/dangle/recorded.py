"""Writes recorded calls as plain Python, for a recording and for a reduced script alike."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

DATA = re.compile(r"recorded\('([0-9a-f]{16})'\)")
# Text in quotes is the user's, and a word before "=" with no space is an argument's keyword.
_VARIABLE = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<![\w.])(v\d+)\b(?!=)""")


@dataclass
class Call:
    """A Statement of hook/dangle_calls.py. Its variable is `v` and its number."""

    number: int
    before: list[str]  # Statements that write the files it takes.
    expression: str
    operands: list[int]
    blocks: list[int]
    gives: bool = False
    raised: bool = False
    died: int = 0  # The number of the first call after its object's death.

    def source(self) -> str:
        text = f"v{self.number} = {self.expression}" if self.gives else self.expression
        if self.blocks:
            text = f"with {', '.join(f'v{each}' for each in self.blocks)}:\n    {text}"
        if self.raised:
            text = f"with contextlib.suppress(Exception):\n{textwrap.indent(text, '    ')}"
        return "\n".join([*self.before, text])


def lines_of(calls: list[Call]) -> list[str]:
    """With a `del` for each death before the last call, put off while a stand-in needs it."""
    last_use = {each: call.number for call in calls for each in call.operands + call.blocks}
    deaths = sorted(
        (max(call.died, call.number + 1, last_use.get(call.number, 0) + 1), call.number)
        for call in calls
        if call.died and call.gives
    )[::-1]
    lines = []
    for call in calls:
        while deaths and deaths[-1][0] <= call.number:
            lines.append(f"del v{deaths.pop()[1]}")
        lines.append(call.source())
    return lines


def renumbered(lines: Iterable[str]) -> str:
    """So that programs which do the same are the same."""
    names: dict[str, str] = {}
    return _VARIABLE.sub(
        lambda it: names.setdefault(it[1], f"v{len(names)}") if it[1] else it[0],
        "".join(line + "\n" for line in lines),
    )


def imports_for(code: str, modules: Iterable[str]) -> str:
    bare = _VARIABLE.sub("", code)
    named = (name for name in sorted({"contextlib", *modules}) if f"{name}." in bare)
    return "".join(
        f"import {name}\n" for name in named if re.search(rf"(?<![\w.]){re.escape(name)}\.", bare)
    )
