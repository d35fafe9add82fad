"""Undoes what editors, terminals and CI did to a paste, and finds its blocks of code."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass

_MAX_PROSE = 1 << 16  # A longer text without fences is a log or a script, not Markdown.
_ESCAPE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]|[\ufeff\u200b]")
_ODD_SPACE = re.compile("[\u00a0\u2007\u202f]")
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
# `gh run view --log` puts the job and the step first.
_TIMESTAMP = re.compile(rf"(?:[^\t]{{1,100}}\t[^\t]{{1,100}}\t)?(?:\[{_CLOCK}\]|{_CLOCK})(?: |$)")
_PRE = re.compile(r"<pre\b[^<>]{0,200}>(?:<code\b[^<>]{0,200}>)?|(?:</code>)?</pre>")
_QUOTE = re.compile(r"^ {0,3}> ?", re.MULTILINE)
# Backticks that close a fence at the end of its last line.
_CLOSING_FENCE = re.compile(r"^([^`\n]*[^`\s>])```[ \t]*$", re.MULTILINE)
_PROMPT = r">>> \S|In \[\d+\]: "
_BARE_CODE = re.compile(
    rf"{_PROMPT}|import [\w.]+( as \w+|, .*)?\s*$|from [\w.]+ import |(def|class) \w+[(:]"
    r"|with \S.*\).*:\s*$|\w+ = \S.*\(|\$ \S"
)
_FOREIGN = frozenset(
    {"llvm", "ll", "c", "cpp", "c++", "cc", "cmake", "tablegen", "td", "asm", "rust"}
    | {"json", "yaml", "yml", "toml", "ini", "dockerfile", "make", "makefile", "bazel", "starlark"}
)


@dataclass
class Block:
    text: str
    language: str = ""

    @property
    def foreign(self) -> bool:
        return self.language in _FOREIGN


def plain_text(text: str) -> str:
    text = _ODD_SPACE.sub(" ", _ESCAPE.sub("", text))
    lines = re.split(r"\r*\n|\r", text) if "\r" in text else text.split("\n")
    stamps = [_TIMESTAMP.match(line) for line in lines]
    if 2 * sum(map(bool, stamps)) > sum(1 for line in lines if line.strip()):
        lines = [line[stamp.end() :] if stamp else line for line, stamp in zip(lines, stamps)]
    return "\n".join(lines).rstrip() + "\n"


def find_blocks(text: str, depth: int = 0) -> list[Block]:
    """The code blocks of a Markdown text, or all of it if its code is not set apart."""
    from markdown_it import MarkdownIt  # A plain script is spared the import.

    text = _CLOSING_FENCE.sub(r"\1\n```", _fence_html(text))
    lines = text.split("\n")
    if len(text) > _MAX_PROSE and "```" not in text and "~~~" not in text:
        return [Block(text)]
    # With HTML off, a fence counts even where no blank line parts it from <details>.
    parser = MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])
    tokens = parser.parse(text)
    fenced = any(token.type == "fence" for token in tokens)
    if not fenced and any(map(_BARE_CODE.match, lines)):
        return [Block(text)]
    blocks = []
    done = 0
    for token in tokens:
        if token.map is None or token.map[0] < done:
            continue
        first, done_after = token.map
        if token.type == "fence":
            language = "".join(token.info.lower().split()[:1])
            content = _apply_diff(token.content) if language in ("diff", "patch") else token.content
            if _BARE_CODE.match(token.info):  # The first line was typed after the backticks.
                language, content = "", f"{token.info}\n{content}"
            blocks.append(Block(plain_text(content), language))
        elif token.type == "code_block":
            blocks.append(Block(plain_text(token.content)))
        elif token.type == "blockquote_open" and token.level == 0 and depth < 4:
            quoted = "\n".join(lines[first:done_after])
            if not re.match(_PROMPT, quoted):
                blocks += find_blocks(_QUOTE.sub("", quoted), depth + 1)
            else:
                blocks.append(Block(quoted))
            done = done_after
    return blocks


def _fence_html(text: str) -> str:
    parts = _PRE.split(text)
    if len(parts) % 2 == 0:
        return text
    fence = "\n" + "~" * 20 + "\n"
    return fence.join(html.unescape(part) if i % 2 else part for i, part in enumerate(parts))


def _apply_diff(text: str) -> str:
    lines = text.split("\n")
    if not all(line[:1] in "+- @!\\" or line.startswith(("diff ", "index ")) for line in lines):
        return text  # The fence was chosen for its colours.
    return "\n".join(
        line[1:] for line in lines if line[:1] in "+ !" and not line.startswith("+++ ")
    )
