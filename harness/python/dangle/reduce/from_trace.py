"""Makes scripts that may fail as a traced command did. Nothing here runs them.

Given a folder of reports, it prints what stress/reduce.cpp reads.
"""

from __future__ import annotations

import json
import re
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dangle.reduce.bundle import bundle

LAST_CALLS, MOST_CALLS, MOST_VIEWS, LONGEST_SCRIPT = 20, 3000, 8, 2 << 20


@dataclass
class Call:
    before: list[str]
    expression: str
    operands: list[int]
    blocks: list[int]
    gives: bool = False
    raised: bool = False
    is_view: bool = False
    has_ended: bool = False


def _events(file: Path, size: int = -1) -> Iterator[list[Any]]:
    with file.open("rb") as lines:
        for line in lines:
            if not line.endswith(b"\n") or size == 0:
                return
            size -= len(line)
            event = json.loads(line)
            if event[0] == "fork":
                yield from _events(file.with_name(event[1]), event[2])
            else:
                yield event


class Trace:
    def __init__(self, file: Path) -> None:
        self.python = ""
        self.calls: dict[int, Call] = {}
        self.order: list[int] = []  # A call's number, or minus it where its object died.
        self.data: dict[str, bytes] = {}
        self.modules: list[str] = []
        self.tests: dict[str, None] = {}
        self.files: dict[str, str] = {}
        for kind, *fields in _events(file):
            if kind in ("began", "item"):
                is_item = kind == "item"
                self.calls[fields[0]] = call = Call(*fields[1:])
                call.gives = call.has_ended = is_item
                self.order.append(fields[0])
            elif kind == "ended" and fields[0] in self.calls:
                call = self.calls[fields[0]]
                call.gives, call.raised, call.is_view, call.has_ended = *fields[1:], True
            elif kind == "died":
                self.order.append(-fields[0])
            elif kind == "data":
                self.data[fields[0]] = fields[1].encode("latin-1")
            elif kind == "modules":
                self.modules = fields[0]
            elif kind == "test":
                self.tests[fields[0]] = None
            elif kind == "file":
                self.files[fields[0]] = fields[1]
            elif kind == "python":
                self.python = fields[0]

    def with_ancestors(self, numbers: Iterable[int]) -> set[int]:
        found: set[int] = set()
        waiting = list(numbers)
        while waiting:
            if (number := waiting.pop()) not in found and number in self.calls:
                found.add(number)
                waiting += self.calls[number].operands + self.calls[number].blocks
        return found

    def touching(self, numbers: set[int]) -> list[int]:
        """The calls that take one of those objects, or something that came of one."""
        family = set(numbers)
        for number, call in self.calls.items():
            if not family.isdisjoint(call.operands):
                family.add(number)
        return sorted(family - numbers)

    def living_views(self) -> list[int]:
        dead = {-each for each in self.order if each < 0}
        return [n for n, call in self.calls.items() if call.is_view and n not in dead][-MOST_VIEWS:]

    def slices(self) -> Iterator[tuple[set[int], list[int]]]:
        """Ever more of the calls, each time with the views that are then read."""
        running = [number for number, call in self.calls.items() if not call.has_ended]
        views = [] if running else self.living_views()
        needed = self.with_ancestors(running or views + list(self.calls)[-LAST_CALLS:])
        yield needed, views
        direct = [n for n, call in self.calls.items() if not needed.isdisjoint(call.operands)]
        # Such as a registration, whose effect no operand shows.
        settings = [n for n, it in self.calls.items() if not (it.operands or it.gives or it.raised)]
        family = self.touching(needed)
        for more in (direct, family, settings + family, list(self.calls)):
            if len(more) > MOST_CALLS:
                more = more[: MOST_CALLS // 2] + more[-MOST_CALLS // 2 :]
            yield self.with_ancestors([*needed, *more]), views

    def statement(self, number: int) -> str:
        call = self.calls[number]
        text = f"v{number} = {call.expression}" if call.gives else call.expression
        if call.blocks:
            text = f"with {', '.join(f'v{each}' for each in call.blocks)}:\n    {text}"
        if call.raised:
            text = f"with contextlib.suppress(Exception):\n{textwrap.indent(text, '    ')}"
        return "\n".join([*call.before, text])

    def script(self, numbers: set[int], views: list[int], drops_all: bool) -> str:
        lines = [
            self.statement(each) if each > 0 else f"del v{-each}"
            for each in self.order
            if abs(each) in numbers
        ]
        # Deaths after the last call were never reported.
        if drops_all:
            spared = {-each for each in self.order if each < 0}.union(views)
            lines += [f"del v{n}" for n in sorted(numbers - spared) if self.calls[n].gives]
        lines += [f"v{each}.tobytes()" for each in views]
        names: dict[str, str] = {}
        # Text in quotes is the user's.
        code = re.sub(
            r"""recorded\('(\w{16})'\)|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?<![\w.])(v\d+)\b(?!=)""",
            lambda it: (
                repr(self.data[it[1]])
                if it[1]
                else names.setdefault(it[2], f"v{len(names)}")
                if it[2]
                else it[0]
            ),
            "\n".join(lines),
        )
        modules = [name for name in ["contextlib", *self.modules] if f"{name}." in code]
        return "".join(f"import {name}\n" for name in modules) + code + "\n"

    def scripts(self) -> list[str]:
        found = (
            self.script(numbers, views, drops_all)
            for numbers, views in self.slices()
            for drops_all in ([False, True] if views else [False])
            if numbers
        )
        return [script for script in dict.fromkeys(found) if len(script) < LONGEST_SCRIPT]


def main(reports: Path, pid: str, releases: bool) -> None:
    trace = Trace(reports / f"{pid}.trace")
    tests = list(trace.tests)
    source = bundle(trace.files, tests, releases)
    print(
        json.dumps(
            {"python": trace.python, "tests": tests, "calls": trace.scripts(), "source": source}
        )
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20000)
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3] == "early")
