"""Replays what a command recorded, and writes the statements that work as recordings."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import json
import os
import re
import signal
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from .forks import in_fork
from .namespace import try_import

HEADER = "# dangle-recording 1\n"
READER = """
def recorded(name):
    return (pathlib.Path(__file__).parent / "files" / name).read_bytes()

"""
SECONDS_FOR_A_PROGRAM = 20
MOST_PROGRAMS = 2000
VARIABLE = re.compile(r"v\d+")


def _imports_for(source: str) -> list[str]:
    """For each dotted name in it, the longest start that can be imported."""
    modules = set()
    for node in ast.walk(ast.parse(source)):
        words = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else []
        if not words or VARIABLE.fullmatch(words[0]) or not all(map(str.isidentifier, words)):
            continue
        found = ""
        for count in range(1, len(words)):
            name = ".".join(words[:count])
            if name not in sys.modules and not try_import(f"import {name}", {}):
                break
            found = name if sys.modules[name].__spec__ is not None else found
        modules |= {found} - {""}
    return sorted(name for name in modules if not any(it.startswith(name + ".") for it in modules))


def _replay(program: list[list[Any]], files: Path) -> set[int]:
    """The numbers of the statements that do as they did before."""
    imports = _imports_for("\n".join(source for _, source, *_ in program))

    def run(out: int) -> None:
        signal.alarm(SECONDS_FOR_A_PROGRAM)
        namespace: dict[str, Any] = {"recorded": lambda name: (files / name).read_bytes()}
        exec("".join(f"import {name}\n" for name in imports), namespace)
        for number, source, _, raised, _ in program:
            try:
                exec(source, namespace)
                is_alike = not raised
            except Exception as error:
                is_alike = raised and not isinstance(error, NameError)
            os.write(out, b"%d " % number * is_alike)

    return set(map(int, in_fork(run).split()))


def _text_of(program: list[list[Any]]) -> str:
    """Variables are numbered anew, so that programs which do the same are the same."""
    lines, deaths = [], []
    for number, source, died, raised, _ in program:
        lines += [f"del v{variable}" for when, variable in sorted(deaths) if when <= number]
        deaths = [each for each in deaths if each[0] > number] + [(died, number)] * bool(died)
        lines.append(
            f"with contextlib.suppress(Exception):\n{textwrap.indent(source, '    ')}"
            if raised
            else source
        )
    tree = ast.parse("\n".join(lines))
    names: dict[str, str] = {}
    for node in sorted(
        (n for n in ast.walk(tree) if isinstance(n, ast.Name)), key=lambda n: n.lineno
    ):
        if VARIABLE.fullmatch(node.id):
            node.id = names.setdefault(node.id, f"v{len(names)}")
    code = ast.unparse(tree) + "\n"
    reader = READER if "recorded(" in code else ""
    return (
        HEADER
        + "".join(f"import {name}\n" for name in _imports_for(reader + code))
        + "\n"
        + reader
        + code
    )


def main(recorded: str, kept: str) -> None:
    source, out = Path(recorded), Path(kept)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    summary: dict[str, Any] = {"calls": 0, "replayed": 0, "surplus": 0, "left_out": Counter()}
    seen: dict[str, set[int]] = {}
    for counts_file in sorted(source.glob("*.counts")):
        works = set()
        for file in sorted(source.glob(counts_file.stem + ".*.programs")):
            with contextlib.suppress(ValueError):  # Its process was killed as it wrote.
                for program in json.loads(file.read_bytes()):
                    whole = _text_of(program)
                    if whole not in seen and len(seen) < MOST_PROGRAMS:
                        alike = _replay(program, source / "files")
                        seen[whole] = {at for at, each in enumerate(program) if each[0] in alike}
                        if alike:
                            text = _text_of([each for each in program if each[0] in alike]).encode()
                            (out / f"{hashlib.sha1(text).hexdigest()[:16]}.py").write_bytes(text)
                    summary["surplus"] += whole not in seen
                    works |= {str(program[at][4]) for at in seen.get(whole, ())}
        with contextlib.suppress(ValueError):
            counts = json.loads(counts_file.read_bytes())
            summary["left_out"].update(counts["left_out"])
            summary["calls"] += sum(counts["forms"].values()) + sum(counts["left_out"].values())
            summary["replayed"] += sum(
                calls for form, calls in counts["forms"].items() if form in works
            )
    (out / "summary.json").write_text(json.dumps(summary), encoding="ascii")
    os._exit(0)
