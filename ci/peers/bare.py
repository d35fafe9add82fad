"""Runs in the target: replays recorded programs with no harness and no detector.

Prints their mean CPU time. Importing, compiling and a first round are not counted.
"""

from __future__ import annotations

import ast
import gc
import importlib
import itertools
import os
import sys
import time
from pathlib import Path
from types import CodeType
from typing import Any

ROUNDS = 2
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


def main(inside: str, package: str, record: str, contexts: str) -> None:
    sys.path[0] = inside
    namespace: dict[str, Any] = {}
    exec(f"from {package} import ir, _mlir_libs", namespace)
    exec(Path(record, "setup.py").read_text(), namespace)
    importlib.import_module("namespace").finish(namespace)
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

    # The fence hides a few faults, and some results depend on addresses.
    def passes(chosen: list[CodeType]) -> bool:
        if (child := os.fork()) == 0:
            try:
                seconds_for(chosen)
                os._exit(0)
            finally:
                os._exit(1)
        return os.waitpid(child, 0)[1] == 0

    def passing(chosen: list[CodeType]) -> list[CodeType]:
        if passes(chosen):
            return chosen
        half = len(chosen) // 2
        return passing(chosen[:half]) + passing(chosen[half:]) if half else []

    programs = passing(programs)
    seconds_for(programs)
    gc.collect()
    gc.freeze()  # Again, for the dialect modules that the first round imported.
    print(sum(seconds_for(programs) for _ in range(ROUNDS)) / ROUNDS / len(programs), file=answer)
    answer.flush()
    os._exit(0)


main(*sys.argv[1:])
