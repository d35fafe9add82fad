"""Counts causes, by one rule for dangle's findings and for the baselines' crashes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from dangle.client import Client

from .baseline.steps import read_steps
from .builds import FOLDER, Build
from .translate import translate

# Signatures that one missing check would explain, and the cause that they count as.
_FOLDS = (
    (r"(?!Operation)\w+ after erase", "part of an op after erase"),
    (r".* given an unsuitable (.*)", r"call given an unsuitable \1"),
    (r"(leak|reference count drift) in .*", "leak"),
    # The model could not explain these, and they often repeat a cause that it can explain.
    (r".* after [a-z_]+\.\w+|[a-z_.]+ after .* dropped|call of [a-z_.]+", "unexplained"),
)


def fold(signatures: Iterable[str]) -> set[str]:
    def cause(signature: str) -> str:
        if not signature.startswith("child after"):
            for pattern, name in _FOLDS:
                if match := re.fullmatch(pattern, signature):
                    return match.expand(name)
        return signature

    return set(map(cause, signatures))


def signatures_of(build: Build, traces: list[Path]) -> set[str]:
    """As dangle names them. A shrunk trace that it cannot reproduce goes by its actions."""
    actions = f"--actions={FOLDER / 'actions.toml'}"
    server = Client((*build.flags, actions, "--no-discovery", "--contract=strict"))
    names: dict[str, str] = {}
    try:
        for trace in traces:
            steps = read_steps(trace.read_text(errors="replace"))
            program = translate(steps)
            if program not in names:
                names[program] = server.ask(name=program)["cause"]
            if not names[program] and trace.suffix == ".shrunk":
                names[program] = "crash in: " + ", ".join(sorted({step.name for step in steps}))
            trace.with_suffix(".program").write_text(f"# {names[program]}\n{program}")
    finally:
        server.close()
    return set(names.values()) - {""}
