"""A fault is a patch, headed by what it breaks and by the findings that count as right."""

from __future__ import annotations

import email
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent.parent
BINDING, JIT = "binding", "bufferize_jit_fuzzer"


class Error(Exception):
    """The measurement could not be made. This is never a miss."""


@dataclass(frozen=True)
class Finding:
    kind: str
    cause: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.cause}"


@dataclass(frozen=True)
class Fault:
    patch: Path
    breaks: str
    target: str
    kinds: tuple[str, ...]
    causes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.patch.stem

    def is_named_by(self, finding: Finding) -> bool:
        return finding.kind in self.kinds and any(
            fnmatchcase(finding.cause, pattern) for pattern in self.causes
        )


def load(patch: Path) -> Fault:
    head = email.message_from_string(patch.read_text(encoding="utf-8-sig"))
    for field in ("Breaks", "Kinds", "Cause"):
        if not head[field]:
            raise Error(f"{patch} has no '{field}:' line before its first empty line")
    target = head.get("Target", BINDING)
    if target not in (BINDING, JIT):
        raise Error(f"{patch}: the Target must be {BINDING} or {JIT}, not {target}")
    kinds = tuple(kind.strip() for kind in head["Kinds"].split(","))
    breaks = " ".join(head["Breaks"].split())
    return Fault(patch, breaks, target, kinds, tuple(head.get_all("Cause", [])))


def select(patterns: Sequence[str]) -> list[Fault]:
    """In the order of the patterns; every fault if there is none."""
    patches: list[Path] = []
    for pattern in patterns or ["*"]:
        matches = sorted(p for p in FOLDER.glob("*.patch") if fnmatchcase(p.stem, pattern))
        if not matches:
            raise Error(f"no fault is called {pattern}; --list shows them all")
        patches += matches
    return [load(patch) for patch in dict.fromkeys(patches)]
