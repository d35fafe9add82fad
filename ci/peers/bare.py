"""Runs in the target: replays recorded programs with no harness and no detector.

Prints their mean CPU time. Importing, compiling and a first round are not counted.
"""

from __future__ import annotations

import ast
import gc
import importlib
import itertools
import os
import signal
import sys
import time
from pathlib import Path
from types import CodeType
from typing import Any

ROUNDS = 2
MOST_SECONDS = 60
REUSED_CONTEXTS = 4  # As many as a worker keeps.


def load(record: Path, namespace: dict[str, Any]) -> list[CodeType]:
    programs = []
    for path in sorted(record.glob("program-*.py")):
        tree = ast.parse(path.read_text())
        imports = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
        exec(compile(ast.Module(list(imports), []), path, "exec"), namespace)
        tree.body = tree.body[len(imports) :]
        programs.append(compile(tree, path, "exec"))
    return programs


def main(site: str, package: str, record: str, contexts: str) -> None:
    sys.path[0] = site
    namespace: dict[str, Any] = {}
    exec(f"from {package} import ir, _mlir_libs", namespace)
    exec(Path(record, "setup.py").read_text(), namespace)
    importlib.import_module("dangle.profiles.mlir.contexts").add_helpers(namespace)
    if contexts == "reused":
        made = [namespace["_lazy_context"]() for _ in range(REUSED_CONTEXTS)]
        namespace["_lazy_context"] = itertools.cycle(made).__next__
    programs = load(Path(record), namespace)
    answer = os.fdopen(os.dup(1), "w")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    gc.collect()
    gc.freeze()
    gc.disable()

    def seconds_for(chosen: list[CodeType]) -> float:
        began = time.process_time()
        for program in chosen:
            exec(program, namespace)
        return time.process_time() - began

    def timed_in_a_fork(chosen: list[CodeType]) -> float | None:
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                signal.alarm(MOST_SECONDS)
                seconds_for(chosen)
                gc.collect()
                gc.freeze()  # Again, for the dialect modules that the first round imported.
                os.write(writer, b"%f" % (sum(seconds_for(chosen) for _ in range(ROUNDS)) / ROUNDS))
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            seconds = pipe.read()
        os.waitpid(child, 0)
        return float(seconds) if seconds else None

    # A few programs fail here: the fence hides some faults, and some results depend on addresses.
    def timed(chosen: list[CodeType]) -> list[tuple[float, int]]:
        if (seconds := timed_in_a_fork(chosen)) is not None:
            return [(seconds, len(chosen))]
        half = len(chosen) // 2
        return timed(chosen[:half]) + timed(chosen[half:]) if half else []

    seconds, counts = zip(*timed(programs))
    print(sum(seconds) / sum(counts), file=answer, flush=True)
    os._exit(0)


main(*sys.argv[1:])
