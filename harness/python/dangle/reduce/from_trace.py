"""Makes scripts that may fail as a traced command did. Nothing here runs them.

Given a folder of reports, it prints what stress/reduce.cpp reads.
"""

from __future__ import annotations

import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dangle.recorded import DATA, Call, imports_for, lines_of, renumbered
from dangle.reduce.bundle import bundle

DATA_OR_TEXT = re.compile(DATA.pattern + r"(\.decode\(\))?")
LAST_CALLS, MOST_CALLS, MOST_VIEWS, LONGEST_SCRIPT = 20, 3000, 8, 2 << 20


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
        self.running: set[int] = set()
        self.views: list[int] = []
        self.data: dict[str, bytes] = {}
        self.modules: list[str] = []
        self.tests: dict[str, None] = {}
        self.files: dict[str, str] = {}
        for kind, *fields in _events(file):
            if kind in ("began", "item"):
                self.calls[fields[0]] = Call(*fields)
                self.running |= {fields[0]} if kind == "began" else set()
            elif kind == "ended" and (call := self.calls.get(fields[0])):
                call.gives, call.raised, is_view = fields[1:]
                self.views += [call.number] * is_view
                self.running.discard(call.number)
            elif kind == "died" and (call := self.calls.get(fields[0])):
                call.died = fields[1]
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

    def slices(self) -> Iterator[tuple[set[int], list[int]]]:
        """Ever more of the calls, each time with the views that are then read."""
        running = sorted(self.running)
        views = [] if running else [n for n in self.views if not self.calls[n].died][-MOST_VIEWS:]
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

    def script(self, numbers: set[int], views: list[int], drops_all: bool) -> str:
        calls = [self.calls[number] for number in sorted(numbers)]
        lines = lines_of(calls)
        # Deaths after the last call were never reported.
        if not self.running:
            dropped = (it.number for it in calls if it.gives and (it.died or drops_all))
            written = set(lines)
            lines += [f"del v{n}" for n in dropped if n not in views and f"del v{n}" not in written]
        code = renumbered(lines + [f"v{each}.tobytes()" for each in views])
        return imports_for(code, self.modules) + DATA_OR_TEXT.sub(self.literal, code)

    def literal(self, found: re.Match[str]) -> str:
        data = self.data[found[1]]
        return ascii(data.decode() if found[2] else data)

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
