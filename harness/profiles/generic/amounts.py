"""Variants of a call that do more: many times, larger values, or under other keys."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from .caller import STATEMENT, spelled
from .values import with_other_name
from .varier import ENLARGING, Variant, Varier, in_a_loop

LARGER = {"int": "40", "float": "500.0", "any": "500"}
TIMES, KEYS, REMOVALS = 40, 150, 8


class Amounts(Varier):
    def repeated(self) -> Iterator[Variant]:
        if not self.example.changes or self.attempt.entry.name == "__init__":
            return
        if self.example.outcome.grows and not STATEMENT.match(self.expression):
            yield Variant(
                self.ending_in(self.before + in_a_loop(self.expression, TIMES)),
                "",
                ENLARGING,
            )
        yield from self.with_many_keys()
        yield from self.until_empty()
        texts = list(self.texts)
        for at, kind, value in self.arguments():
            if kind in LARGER and re.fullmatch(r"[\d.]+", value):
                texts[at] = texts[at].replace(value, LARGER[kind])
            elif kind in ("list", "array") and not re.search('[$"]a', value):
                texts[at] = texts[at].replace(
                    value, "[500] * 40" if kind == "list" else f"{value} * 500"
                )
            elif kind in ("text", "bytes"):
                texts[at] = texts[at].replace(value, f"{value} * 200")
        if texts != self.texts:
            yield Variant(
                self.ending_in(self.before + spelled(self.attempt.entry, texts)),
                "",
                ENLARGING,
            )

    def until_empty(self) -> Iterator[Variant]:
        """A full object holds each part more than once, so that one removal may free nothing."""
        outcome = self.example.outcome
        if (
            outcome.frees
            and not outcome.fills
            and outcome.size != 0
            and " = " not in self.expression
        ):
            loop = textwrap.indent(in_a_loop(self.expression, REMOVALS), "    ")
            python = f"{self.before}with contextlib.suppress(Exception):\n{loop}"
            yield Variant(self.ending_in(python), "", ENLARGING)

    def with_many_keys(self) -> Iterator[Variant]:
        """A map grows, rehashes or evicts only for keys that differ."""
        outcome = self.example.outcome
        # A table that is made ahead allocates nothing for its first keys.
        may_add = outcome.grows or (outcome.gives_none and not outcome.frees)
        if STATEMENT.match(self.expression) or not may_add:
            return
        for at, kind, value in self.arguments():
            if kind in ("text", "any") and with_other_name(value) != value:
                key = f"{value} + str(number)"
            elif kind in ("int", "any") and value.isdigit() and at == 0 < len(self.texts) - 1:
                key = "number"
            else:
                continue
            call = textwrap.indent(self.with_value(at, key), "    ")
            python = f"{self.before}for number in range({KEYS}):\n{call}"
            yield Variant(self.ending_in(python), "", ENLARGING)
            return

    def with_other_key(self) -> Iterator[Variant]:
        """It may find nothing in its example, but what another call has stored under that name."""
        for at, _, value in self.arguments():
            if with_other_name(value) != value:
                python = self.whole(self.with_value(at, with_other_name(value)))
                yield Variant(self.ending_in(python, True), "", ("changes",) * self.example.changes)
                return
