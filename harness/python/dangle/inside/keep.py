"""Replays what a command recorded, and writes the statements that work as recordings."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import signal
import time
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from dangle.recorded import DATA, Call, imports_for, lines_of, renumbered

from .forks import in_fork
from .namespace import try_import
from .shrink import shrink

HEADER = "# dangle-recording 1\n"
READER = """
def recorded(name):
    return (pathlib.Path(__file__).parent / "files" / name).read_bytes()

"""
SECONDS_FOR_A_PROGRAM, SECONDS_FOR_SHRINKING = 20, 0.25
MOST_PROGRAMS = 2000


def _name_of(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()[:16]


@functools.cache
def _compiled(source: str) -> Any:
    return compile(source, "call", "exec")


class _Replay:
    """Runs in a fork. It says what it has learned as it goes, since any call may crash."""

    def __init__(self, calls: list[Call], imports: str, files: Path) -> None:
        self.calls, self.files = calls, files
        self.namespace: dict[str, Any] = {"recorded": self.recorded}
        self.imports, self.error = imports, ""
        self.data: dict[str, bytes] = {}

    def recorded(self, name: str) -> bytes:
        return self.data[name] if name in self.data else (self.files / name).read_bytes()

    def outcome(self, call: Call, namespace: dict[str, Any]) -> str:
        """The type of its result and whether that holds several items, or "!" and its exception."""
        try:
            exec(_compiled(dataclasses.replace(call, raised=False).source()), namespace)
        except Exception as error:
            self.error = f"{type(error).__name__}: {error!s:.100}"
            return "!" + type(error).__name__
        result, size = namespace.get(f"v{call.number}"), 0
        with contextlib.suppress(Exception):
            size = min(len(result), 2) if self.data else 0  # type: ignore[arg-type]
        return f"{type(result).__name__} {size}"

    def run(self, out: int) -> None:
        signal.alarm(SECONDS_FOR_A_PROGRAM)
        exec(self.imports, self.namespace)
        for call in self.calls:
            self.data.update((name, self.recorded(name)) for name in DATA.findall(call.source()))
        namespace, expected = dict(self.namespace), []
        for call in self.calls:
            outcome = self.outcome(call, namespace)
            if outcome != "!NameError" and outcome.startswith("!") == call.raised:
                expected.append((call, outcome))
                os.write(out, b"works %d -\n" % call.number)
            elif outcome != "!NameError" and not call.raised:
                os.write(out, f"fails - {self.error!a}\n".encode())
        deadline = time.process_time() + SECONDS_FOR_SHRINKING

        def still_works(name: str, data: bytes) -> bool:
            if time.process_time() > deadline:
                return False
            self.data[name], namespace = data, dict(self.namespace)
            return all(self.outcome(call, namespace) == outcome for call, outcome in expected)

        for name, best in sorted(self.data.items(), key=lambda it: -len(it[1])):
            for best in shrink(best, functools.partial(still_works, name)):  # noqa: B020
                (self.files / _name_of(best)).write_bytes(best)
                os.write(out, f"shrunk {name} {_name_of(best)}\n".encode())
            self.data[name] = best


class Keeper:
    def __init__(self, source: Path, out: Path) -> None:
        self.source, self.out = source, out
        self.seen: dict[str, set[int]] = {}  # For each program, the places of the calls that work.
        self.calls = self.replayed = self.stand_ins = self.surplus = 0
        self.left_out: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()

    def keep(self, calls: list[Call], modules: list[str]) -> set[int]:
        """The places of the calls that do as they did before."""
        whole = renumbered(call.source() for call in calls)
        if whole in self.seen or len(self.seen) == MOST_PROGRAMS:
            self.surplus += whole not in self.seen
            return self.seen.get(whole, set())
        imports = imports_for(whole, modules)
        try_import(imports, {})  # Here, so that no later fork need do it.
        answer = in_fork(_Replay(calls, imports, self.source / "files").run).decode()
        said = [line.split(" ", 2) for line in answer.splitlines()]
        works = {int(number) for kind, number, _ in said if kind == "works"}
        shrunk = {name: smaller for kind, name, smaller in said if kind == "shrunk"}
        self.errors.update(ast.literal_eval(error) for kind, _, error in said if kind == "fails")
        if works:
            code = renumbered(lines_of([call for call in calls if call.number in works]))
            code = DATA.sub(lambda it: f"recorded({shrunk.get(it[1], it[1])!r})", code)
            code = READER + code if DATA.search(code) else code
            text = f"{HEADER}{imports_for(code, modules)}\n{code}".encode()
            (self.out / f"{_name_of(text)}.py").write_bytes(text)
        self.seen[whole] = {at for at, call in enumerate(calls) if call.number in works}
        return self.seen[whole]

    def keep_process(self, counts_file: Path) -> None:
        counts, works = json.loads(counts_file.read_bytes()), set()
        for file in sorted(self.source.glob(counts_file.stem + ".*.programs")):
            for program in json.loads(file.read_bytes()):
                calls = [Call(*fields) for _, *fields in program]
                works |= {str(program[at][0]) for at in self.keep(calls, counts["modules"])}
        self.left_out.update(counts["left_out"])
        self.calls += sum(counts["forms"].values()) + sum(counts["left_out"].values())
        self.replayed += sum(calls for form, calls in counts["forms"].items() if form in works)
        self.stand_ins += counts["stand_ins"]


def main(recorded: str, kept: str, package: str) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    warnings.simplefilter("ignore")
    if package:
        __import__(package)
    keeper = Keeper(Path(recorded), Path(kept))
    for counts_file in sorted(keeper.source.glob("*.counts")):
        keeper.keep_process(counts_file)
    names = ("calls", "replayed", "stand_ins", "surplus", "left_out", "errors")
    summary = json.dumps({name: getattr(keeper, name) for name in names})
    (keeper.out / "summary.json").write_text(summary, encoding="ascii")
    os._exit(0)
