"""Turns what a reporter pasted into scripts that can run. Nothing here runs the pasted code."""

from __future__ import annotations

import ast
import importlib.util
import io
import tokenize
import warnings
from dataclasses import dataclass, field

from dangle.paste import blocks, code, names, work
from dangle.paste.complete import IncompleteError, complete
from dangle.paste.knowledge import Knowledge
from dangle.paste.target import Target

__all__ = ["Script", "Target", "read_paste"]

MAX_BLOCKS = 200
MAX_SCRIPTS = 8


@dataclass
class Script:
    source: str
    notes: list[str] = field(default_factory=list)  # How it differs from what was pasted.
    problem: str = ""  # Why it cannot run, if that shows without running it.
    verbatim: bool = False  # Its lines are those of the pasted file.
    content: bytes = b""  # What the interpreter is given.


def read_paste(pasted: bytes, target: Target, is_python: bool = False) -> list[Script]:
    """The scripts in `pasted`, adapted to `target`. Empty if it holds no Python.

    With `is_python`, a file that Python can run as it is has only its imports mapped, and a line
    that is not understood is a syntax error rather than prose.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _read(pasted, target, is_python)
        except RecursionError:
            return [Script("", problem="its expressions are nested too deeply for Python's parser")]


def _read(pasted: bytes, target: Target, is_python: bool) -> list[Script]:
    valid = _compiles(pasted)
    if is_python and not valid and target.compiles(pasted):
        note = "its syntax is newer than dangle's own Python, so its imports are left alone"
        return [Script(pasted.decode(errors="replace"), [note], verbatim=True, content=pasted)]
    if valid:
        text = importlib.util.decode_source(pasted)
    else:
        text = blocks.plain_text(pasted.decode(errors="replace"))
    knowledge = Knowledge(target, text)
    tree = code.parse(text)
    is_file = valid and is_python
    if (
        tree
        and tree.body
        and (is_file or (code.is_program(tree) and not code.has_shell_lines(text)))
    ):
        script = _finish(code.Code(text), knowledge, [], is_file and not work.is_fragment(tree))
        script.verbatim = script.source.count("\n") == text.count("\n")
        if valid and script.source == text:
            script.content = pasted
        return [script]
    return _read_blocks(blocks.find_blocks(blocks.plain_text(text)), knowledge, is_python)


def _compile(source: str | bytes) -> None:
    try:
        compile(source, "script", "exec", dont_inherit=True)
    except MemoryError as error:  # How the parser says that its own stack is full.
        raise RecursionError from error


def _compiles(source: bytes) -> bool:
    try:
        importlib.util.decode_source(source)  # compile() lets bad bytes in a comment pass.
        _compile(source)
    except (SyntaxError, ValueError):
        return False
    return True


def _read_blocks(found: list[blocks.Block], knowledge: Knowledge, is_python: bool) -> list[Script]:
    beside = [block for block in found if block.language in knowledge.languages]
    pieces = [
        code.extract(block, is_python, knowledge.is_output)
        for block in found
        if not block.foreign and block.language not in knowledge.languages
    ]
    pieces = [piece for piece in pieces if piece.text.strip()]
    if len(pieces) > MAX_BLOCKS:
        return [Script("", problem=f"the paste is over the limit of {MAX_BLOCKS} blocks of code")]
    scripts = _group(pieces, knowledge)
    if not is_python:
        # Logs quote source lines too. A broken block beside a script may be the rest of it.
        wanted = [piece for piece in scripts if knowledge.can_reproduce(piece.text)]
        wanted = wanted or list(filter(code.is_surely_python, scripts))
        broken = [piece for piece in scripts if piece.labelled and not code.parse(piece.text)]
        scripts = [piece for piece in scripts if piece in wanted or piece in broken]
    # Whole scripts come first; a snippet that quotes a line of one is not a script.
    whole = [piece for piece in scripts if names.imports_a_package(piece.text)]
    chosen = whole + [
        piece for piece in scripts if piece not in whole and not _leans_on_others(piece, knowledge)
    ]
    chosen = chosen or scripts
    results = [_finish(piece, knowledge, beside) for piece in chosen[:MAX_SCRIPTS]]
    if len(chosen) > MAX_SCRIPTS:
        results.append(Script("", problem=f"only the first {MAX_SCRIPTS} scripts are run"))
    return results


def _leans_on_others(piece: code.Code, knowledge: Knowledge) -> bool:
    tree = code.parse(piece.text)
    return tree is not None and bool(knowledge.unresolved(tree))


def _group(pieces: list[code.Code], knowledge: Knowledge) -> list[code.Code]:
    """Joins each block to the script before it, unless it starts a script of its own."""
    groups: list[code.Code] = []
    defined: set[str] = set()
    open_ended = False
    for piece in pieces:
        tree = code.parse(piece.text)
        if tree is None:
            # Apart, so that a broken block does not stop a sound one from running.
            groups.append(piece)
            open_ended = False
            continue
        unresolved = knowledge.unresolved(tree)
        borrowed = unresolved if names.starred(tree) else names.missing(tree)
        fresh = names.imports_a_package(piece.text) and not borrowed & defined
        if open_ended and not fresh:
            groups[-1].text += "\n" + piece.text
            groups[-1].left_out += piece.left_out
        else:
            groups.append(piece)
            defined = set()
        defined |= names.bound(tree)
        open_ended = not unresolved - defined
    return groups


def _finish(
    piece: code.Code, knowledge: Knowledge, beside: list[blocks.Block], is_whole: bool = False
) -> Script:
    script = Script(piece.text)
    script.notes += [f"left out: {line[:80]}" for line in piece.left_out[:5]]
    try:
        _compile(piece.text)
        for advice in knowledge.advice:
            script.source = advice.map_imports(script.source, script.notes)
        if not is_whole:
            script.source = complete(script.source, knowledge, script.notes)
            _check_complete(script)
        for advice in knowledge.advice:
            was_changed = script.source != piece.text
            script.source = advice.finish(script.source, was_changed, beside, script.notes)
        script.content = _encoded(script.source)
        return script
    except SyntaxError as error:
        lines = script.source.split("\n")
        number = min(error.lineno or 1, len(lines))
        script.problem = f"syntax error at line {number} ({error.msg}): {lines[number - 1].strip()}"
    except (IncompleteError, ValueError) as error:
        script.problem = str(error)
    script.content = script.source.encode(errors="replace")
    return script


def _check_complete(script: Script) -> None:
    tree = ast.parse(script.source)
    if idle := work.idle_definitions(tree):
        raise IncompleteError(f"it only defines {idle[0]}, which nothing uses; add a call")
    undefined = "" if names.starred(tree) else ", ".join(sorted(names.missing(tree)))
    if undefined and not names.imports_a_package(script.source):
        raise IncompleteError(
            f"nothing defines {undefined}; add the lines that do, or give the right --package"
        )
    if undefined:  # It may well crash before it needs them.
        script.notes.append(f"nothing defines {undefined}")


def _encoded(source: str) -> bytes:
    """In the encoding that its `coding` line declares, which is the one that Python will read."""
    return source.encode(tokenize.detect_encoding(io.BytesIO(source.encode()).readline)[0])
