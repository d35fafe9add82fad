"""Separates the Python in a block from the shell lines, prompts, prose and output around it."""

from __future__ import annotations

import ast
import re
import shlex
import tokenize
from collections.abc import Callable
from dataclasses import dataclass, field

from dangle.paste.blocks import Block

_PYTHON_LANGUAGES = frozenset({"py", "python", "python3", "py3", "pycon", "ipython"})
_SHELL_PROMPT = re.compile(
    r"(?:\([\w.-]+\) )?(?:PS [^>]{0,200}> ?|[A-Z]:\\[^>]{0,200}> ?"
    r"|\[?[\w.-]+@[\w.-]+[: ][^$#%]{0,200}[$#%] |[\w~/.-]{0,100}\$ |[%>\u276f\u279c] |!(?=\w))"
)
_COMMAND = re.compile(
    r"(?:[A-Z_][A-Z0-9_]*=\S* +){0,9}(?:\./\S|(?:[\w/.-]{0,200}/)?"
    r"(?:python[\d.]*|pip3?|pytest|uv|conda|micromamba|git|cd|ls|cat|rm|cp|mv|touch|mkdir|echo"
    r"|export|source|curl|wget|sudo|apt|apt-get|cmake|ninja|make|bazel|gdb|lldb|valgrind|docker"
    r"|bash|sh|lit|llvm-lit) +(?![=(\[,:#]|[-+*/|&]=|[-+*/%|&.] |(?:if|in|is|and|or) )\S)"
)
_OUTPUT = re.compile(
    r"Traceback \(most|Fatal Python error|Windows fatal exception|Segmentation fault|Bus error"
    r"|Aborted\b|==\d+==|={10}|_{5,} |Stack dump|PLEASE submit|Current thread 0x|\(gdb\)|\(lldb\)"
    r"|AddressSanitizer:|\w+\(\): \w|double free or|LLVM ERROR|Assertion failed|zsh: |\[\d+\] +\d+ "
    r"|\S+: .{0,600}Assertion [`']|(?:Output|Result|Error|output|error|stderr|stdout):"
    r"|File \"[^\"]*\", line \d|[\w.]*(?:Error|Exception): |Program received signal"
)
_STATEMENT = re.compile(
    r"(?:import|from|def|class|with|for|while|if|elif|else|try|except|finally|return|del|assert"
    r"|raise|print|async|global|pass)\b|@\w|[\w.]+[(\[]|[\w.]+(?:, *\w+)* *(?::[^=]*|[-+*/|]?)="
)
_DEFINITE_START = re.compile(r"import [\w.]+|from [\w.]+ import |(?:def|class) \w+[(:]|@\w+")
_SENTENCE = re.compile(r"[*_`]*[A-Z][a-z'\u2019]*(?:[,:]? +[\w`][^=]*|[:.!,])$")
_PROMPT = re.compile(r"\s*(?:>>>|In \[\d+\]:)(?: |$)")
_CONTINUATION = re.compile(r"\s*\.\.\.:?(?: |$)")


@dataclass(eq=False)
class Code:
    text: str
    left_out: list[str] = field(default_factory=list)  # Shell lines, and lines not understood.
    labelled: bool = False  # Its fence says that it is Python.
    pure: bool = False  # Its block held nothing else.


def parse(source: str) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # The last two: too deep.
        return None


def is_program(tree: ast.Module) -> bool:
    """False for text that parses by chance, such as one word or `Error: timeout`."""
    return any(
        not isinstance(node, (ast.Expr, ast.AnnAssign)) or isinstance(node.value, ast.Call)
        for node in tree.body
    )


def has_shell_lines(source: str) -> bool:
    """Some commands, such as `rm -rf /tmp/x`, are also Python expressions."""
    lines = source.split("\n")
    return any(
        isinstance(node, ast.Expr) and _COMMAND.match(lines[node.lineno - 1])
        for node in ast.parse(source).body
    )


def is_surely_python(code: Code) -> bool:
    """Of code that imports nothing, and so could be a line that a log or a sentence quotes."""
    tree = parse(code.text)
    if tree is None or not is_program(tree):
        return False
    return code.labelled or (code.pure and len(tree.body) > 1)


def extract(block: Block, is_python: bool, is_output: Callable[[str], bool]) -> Code:
    """`is_output` knows the lines that the binding prints."""
    lines = block.text.split("\n")
    code = Code("", labelled=block.language in _PYTHON_LANGUAGES)
    if any(map(_PROMPT.match, lines)) and not _has_statement_before_prompt(lines):
        code.text = _from_transcript(lines)
    else:
        code.text = _from_mixture(lines, code.left_out, is_python, is_output)
    code.text = code.text.strip("\n") + "\n"
    code.pure = code.text.split() == block.text.split()
    return code


def _has_statement_before_prompt(lines: list[str]) -> bool:
    """True of a script whose docstring holds a prompt."""
    for line in lines:
        if _PROMPT.match(line):
            break
        if _DEFINITE_START.match(line):
            return True
    return False


def _from_transcript(lines: list[str]) -> str:
    entries: list[tuple[list[str], list[str]]] = []  # What was typed, and what came back.
    for line in lines:
        if prompt := _PROMPT.match(line):
            entries.append(([line[prompt.end() :]], []))
        elif entries and not entries[-1][1] and (prompt := _CONTINUATION.match(line)):
            entries[-1][0].append(line[prompt.end() :])
        elif entries:
            entries[-1][1].append(line)
    return "".join(_replay("\n".join(typed).strip(), "\n".join(shown)) for typed, shown in entries)


def _replay(typed: str, shown: str) -> str:
    """A statement that does what typing `typed` did."""
    if not typed or typed.startswith(("!", "%")) or typed in ("exit", "quit", "exit()", "quit()"):
        return ""
    if re.search(r"^[ \t]*(?:Syntax|Indentation|Name)Error\b", shown, re.MULTILINE):
        return ""  # A slip of the reporter's.
    tree = parse(typed)
    last = tree.body[-1] if tree and tree.body else None
    if isinstance(last, ast.Expr) and (shown.strip() or not isinstance(last.value, ast.Call)):
        # The interpreter prints a value, and that is often the use that crashes.
        first = ast.get_source_segment(typed, last) or ""
        before, _, after = typed.rpartition(first)
        if not first.startswith("print("):
            value = f"({first})" if isinstance(last.value, ast.Tuple) else first
            typed = f"{before}print(repr({value})){after}"
    if "Traceback (most recent call last)" in shown:
        body = "\n".join("    " + line for line in typed.split("\n"))
        typed = f"try:\n{body}\nexcept Exception as error:\n    print(error)"
    return typed + "\n"


def _statement_end(lines: list[str], start: int) -> int:
    """The index after the last line of the logical line that starts at `start`."""
    if not re.search(r"[(\[{\\]|'''|\"\"\"", lines[start]):
        return start + 1
    source = (lines[i].lstrip() + "\n" for i in range(start, len(lines)))
    try:
        for token in tokenize.generate_tokens(lambda: next(source, "")):
            if token.type == tokenize.NEWLINE:
                return start + token.start[0]
    except (tokenize.TokenError, SyntaxError):
        pass
    return len(lines)


def _command_in(line: str) -> str | None:
    if prompt := _SHELL_PROMPT.match(line):
        return line[prompt.end() :]
    return line if _COMMAND.match(line) else None


def _inline_script(lines: list[str], start: int, command: str) -> tuple[list[str], int]:
    """The code of `python -c CODE`, and the index of the line after the command."""
    if flag := re.search(r"python[\d.]* (?:-\w+ )*-c ", command):
        following = lines[start + 1 : start + 200]
        words = shlex.shlex("\n".join([command[flag.end() :], *following]), posix=True)
        words.whitespace_split = True
        words.commenters = ""
        try:
            script = (words.get_token() or "").split("\n")
        except ValueError:
            return [], start + 1
        return script, start + len(script)
    return [], start + 1


def _from_mixture(
    lines: list[str], left_out: list[str], is_python: bool, is_output: Callable[[str], bool]
) -> str:
    kept: list[list[str]] = []  # Logical lines.
    # Lines that are neither Python nor known noise. Python after them makes them syntax errors.
    doubtful: list[str] = []
    in_output = has_code = False
    end_marker = None  # Of a here-document.
    at = 0
    while at < len(lines):
        line, start = lines[at].strip(), at
        at += 1
        if not line or line.startswith("#"):
            if not in_output and not re.match(r"#\d+ ", line):
                kept.append([lines[start] if line else ""])
        elif line == end_marker:
            in_output, end_marker = True, None
        elif (command := _command_in(line)) is not None:
            left_out += [*doubtful, line]
            doubtful.clear()
            script, at = _inline_script(lines, start, command)
            kept += [script] if script else []
            here = re.search(r"<<-? *['\"]?(\w+)", command)
            end_marker = here[1] if here else None
            # Only a prompt promises that output follows.
            in_output = (
                command != line and not here and not re.match(r"(cat|type) \S+\.py", command)
            )
        elif (_OUTPUT.match(line) or is_output(line)) and not _is_assignment(line):
            left_out += doubtful
            doubtful.clear()
            in_output = True
        elif (in_output and not _DEFINITE_START.match(lines[start])) or (
            not is_python and _SENTENCE.match(line)
        ):
            continue
        elif _STATEMENT.match(line) or line.startswith(('"""', "'''", "...")) or is_python:
            in_output, at = False, _statement_end(lines, start)
            kept += [[text] for text in doubtful if has_code]
            kept.append(lines[start:at])
            doubtful.clear()
            has_code = True
        elif has_code and (lines[start][0] in " \t" or parse(line)) and _is_statement(line):
            at = _statement_end(lines, start)
            kept.append(lines[start:at])
        elif has_code:
            doubtful.append(lines[start])
    left_out += doubtful
    return _dedent(kept) if any(map(_is_code, kept)) else ""


def _is_code(logical_line: list[str]) -> bool:
    return any(line.strip() and not line.lstrip().startswith("#") for line in logical_line)


def _is_assignment(line: str) -> bool:
    """True of `output: str = ""`, which starts as output does."""
    return re.match(r"\w+: [\w.\[\], |]+ = ", line) is not None


def _is_statement(line: str) -> bool:
    """False for output that parses by chance, such as `i32`."""
    tree = parse(line)
    if tree is None:
        return line.endswith((":", "(", "[", ","))
    return is_program(tree) or any(isinstance(node, ast.Attribute) for node in ast.walk(tree))


def _dedent(logical_lines: list[list[str]]) -> str:
    """Removes the margin, and makes tabs spaces, on the lines where Python reads indentation."""

    def indent(line: str) -> int:
        return len(line[: len(line) - len(line.lstrip())].expandtabs(4))

    margin = None
    out = []
    for part in logical_lines:
        if _is_code(part):
            margin = indent(part[0]) if margin is None else min(margin, indent(part[0]))
        width = 0 if margin is None else indent(part[0]) - margin
        out += [" " * width + part[0].lstrip(), *part[1:]]
    return "\n".join(out)
