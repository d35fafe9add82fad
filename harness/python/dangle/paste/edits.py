"""Changes parts of a script and leaves the rest, with its comments and layout, as it is."""

from __future__ import annotations

import ast


class Edits:
    def __init__(self, source: str) -> None:
        self._source = source.encode()  # The columns of `ast` count bytes.
        self._starts = [0]
        for line in self._source.split(b"\n"):
            self._starts.append(self._starts[-1] + len(line) + 1)
        self._changes: list[tuple[int, int, str]] = []

    def replace(self, node: ast.stmt | ast.expr, text: str) -> None:
        start = self._starts[node.lineno - 1] + node.col_offset
        end = self._starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        self._changes.append((start, end, text))

    def remove_lines(self, node: ast.stmt | ast.expr) -> None:
        end = self._starts[node.end_lineno or node.lineno]
        self._changes.append((self._starts[node.lineno - 1], end, ""))

    def insert_before(self, line: int, text: str) -> None:
        self._changes.append((self._starts[line - 1], self._starts[line - 1], text))

    def result(self) -> str:
        """Of two changes that overlap, the one that starts first is made."""
        parts = []
        done = 0
        for start, end, text in sorted(self._changes, key=lambda change: change[:2]):
            if start >= done:
                parts += [self._source[done:start], text.encode()]
                done = end
        return b"".join([*parts, self._source[done:]]).decode()


def with_prelude(source: str, lines: list[str]) -> str:
    """`source` after these lines, which only its `__future__` imports precede."""
    body = ast.parse(source).body
    futures = [node for node in body if getattr(node, "module", "") == "__future__"]
    edits = Edits(source)
    first_line = (futures[-1].end_lineno or 0) + 1 if futures else 1
    edits.insert_before(first_line, "\n".join(lines) + "\n\n")
    return edits.result()
