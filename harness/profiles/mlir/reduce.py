"""For the script reducer: removes operations from the MLIR text in a script's strings."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from dangle.reduce.draft import Draft, strings_of

_LOOKS_LIKE_IR = re.compile(r'"\w+\.[\w.]+"\(|%[\w.$-]+ = |\b(?:module|\w+\.func)\b[^{]{0,200}\{')
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|//.*|\n|[(\[{}\])]|[^\s"(\[{}\])]+')
# Inside a line, only these surely start an operation.
_OPERATION = re.compile(
    r'%[\w.$-]+(?::\d+)?(?:, *%[\w.$-]+)* = (?:"|\w+\.)|"\w+\.[\w.]+"\(|\^\w+.*:'
)
_VALUE = re.compile(r"%[\w.$-]+")

Span = tuple[int, int]


@dataclass
class _Level:
    """The top of the text, or the inside of a bracket."""

    holds_operations: bool
    starts: list[int] = field(default_factory=list)


def blocks_of(text: str) -> list[list[Span]]:
    """The operations of each block, outer blocks first.

    It goes by brackets and line ends alone, so it serves every dialect's custom syntax. A wrong
    split costs one run.
    """
    blocks = []
    levels = [_Level(holds_operations=True)]

    def close(end: int) -> None:
        starts = levels.pop().starts
        spans = [span for span in zip(starts, [*starts[1:], end]) if text[span[0]] != "^"]
        if spans:
            blocks.append(spans)

    previous = "\n"
    for token in _TOKEN.finditer(text):
        word, level = token[0], levels[-1]
        if word.startswith("//"):
            continue
        if word in ")]}":
            if len(levels) > 1:
                close(token.start())
        elif word != "\n":
            on_new_line = previous == "\n" and word[0] not in "({:-"
            inline = previous[-1] not in "=," and _OPERATION.match(text, token.start())
            if level.holds_operations and (on_new_line or inline or not level.starts):
                level.starts.append(token.start())
            if word in "([{":
                levels.append(_Level(holds_operations=word == "{"))
        previous = word
    while levels:
        close(len(text))
    return sorted(blocks)


def shrink(draft: Draft) -> None:
    for string in strings_of(draft.tree):
        if not _LOOKS_LIKE_IR.search(str(string.value)):
            continue
        number = 0
        while number < len(blocks_of(str(string.value))):
            _shrink_block(draft, string, number)
            number += 1
        if "//" in str(string.value):
            bare = _TOKEN.sub(lambda t: "" if t[0].startswith("//") else t[0], str(string.value))
            draft.assign({string: "\n".join(filter(str.strip, bare.split("\n")))})


def _shrink_block(draft: Draft, string: ast.Constant, number: int) -> None:
    def operations() -> list[Span]:
        blocks = blocks_of(str(string.value))
        same = number < len(blocks) and blocks[number][0][0] == start
        return blocks[number] if same else []

    start = blocks_of(str(string.value))[number][0][0]
    size = len(operations())
    while size:
        end = len(operations())
        while end > 0 and (spans := operations()):
            end = min(end, len(spans))
            _try_without(draft, string, spans, max(end - size, 0), end)
            end -= size
        size = (size + 1) // 2 if size > 1 else 0


def _try_without(
    draft: Draft, string: ast.Constant, spans: list[Span], first: int, end: int
) -> None:
    text = str(string.value)
    cut_from, cut_to = spans[first][0], spans[end - 1][1]
    before, after = text[:cut_from], text[cut_to:]
    if end == len(spans):  # Keep the indentation of the closing bracket.
        before = before.rstrip() + text[len(text[:cut_to].rstrip()) : cut_to]
    results = {
        name
        for start, stop in spans[first:end]
        if text[start] == "%"
        for name in _VALUE.findall(text[start:stop].partition("=")[0])
    }
    if results & set(_VALUE.findall(text[cut_to : spans[-1][1]])):
        return  # It would not parse.
    # `operations[7]` must go on naming the same operation.
    later = [node for node in _indices(draft.tree) if end <= int(str(node.value)) < len(spans)]
    shifted: dict[ast.Constant, str | int] = {
        node: int(str(node.value)) - (end - first) for node in later
    }
    if not (shifted and draft.assign({string: before + after, **shifted})):
        draft.assign({string: before + after})


def _indices(tree: ast.AST) -> list[ast.Constant]:
    slices = (
        node.slice
        for node in ast.walk(tree)
        if isinstance(node, ast.Subscript)
        and getattr(node.value, "attr", "") not in ("regions", "blocks", "results", "operands")
    )
    return [node for node in slices if isinstance(node, ast.Constant) and type(node.value) is int]
