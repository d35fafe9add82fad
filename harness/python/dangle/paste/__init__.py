"""Turns what a reporter pasted into scripts that can run. Nothing here runs the pasted code."""

from __future__ import annotations

import ast
import warnings
from dataclasses import dataclass, field

from dangle.paste import blocks, code, names, packages, registrar
from dangle.paste.complete import IncompleteError, complete

MAX_BLOCKS = 200
MAX_SCRIPTS = 8


@dataclass
class Script:
    source: str
    notes: list[str] = field(default_factory=list)  # How it differs from what was pasted.
    problem: str = ""  # Why it cannot run, if that shows without running it.
    verbatim: bool = False  # Its lines are those of the pasted file.


@dataclass
class Target:
    package: str
    registrar: str | None = None  # See dangle.paste.registrar. None if the build is not at hand.


def read_paste(text: str, target: Target, is_python: bool = False) -> list[Script]:
    """The scripts in `text`, adapted to `target`. Empty if it holds no Python.

    With `is_python`, a line that is not understood is a syntax error rather than prose.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _read(text, target, is_python)
        except (RecursionError, MemoryError):
            return [Script("", problem="its expressions are nested too deeply for Python's parser")]


def _read(pasted: str, target: Target, is_python: bool) -> list[Script]:
    text = blocks.plain_text(pasted)
    tree = code.parse(text)
    if tree and code.is_program(tree) and not code.has_shell_lines(text):
        script = _finish(code.Code(text), target, "")
        script.verbatim = script.source.count("\n") == text.count("\n")
        return [script]

    found = blocks.find_blocks(text)
    pieces = [code.extract(block, is_python) for block in found if not block.foreign]
    pieces = [piece for piece in pieces if piece.text.strip()]
    if len(pieces) > MAX_BLOCKS:
        return [Script("", problem=f"the paste is over the limit of {MAX_BLOCKS} blocks of code")]
    scripts = _group(pieces)
    if not is_python:
        # Logs quote source lines too. A broken block beside a script may be the rest of it.
        wanted = [piece for piece in scripts if names.concerns_mlir(piece.text)]
        broken = [piece for piece in scripts if piece.labelled and not code.parse(piece.text)]
        scripts = [piece for piece in scripts if piece in wanted or piece in broken]
    ir_texts = [block.text for block in found if block.language == "mlir"]
    ir_text = ir_texts[0] if len(ir_texts) == 1 else ""
    # Whole scripts come first; a snippet that quotes a line of one is not a script.
    whole = [piece for piece in scripts if packages.imports_mlir(piece.text)]
    chosen = whole + [
        piece for piece in scripts if piece not in whole and not _leans_on_others(piece.text)
    ]
    chosen = chosen or scripts
    results = [_finish(piece, target, ir_text) for piece in chosen[:MAX_SCRIPTS]]
    if len(chosen) > MAX_SCRIPTS:
        results.append(Script("", problem=f"only the first {MAX_SCRIPTS} scripts are run"))
    return results


def _leans_on_others(source: str) -> bool:
    tree = code.parse(source)
    return tree is not None and bool(names.unresolved(tree))


def _group(pieces: list[code.Code]) -> list[code.Code]:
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
        fresh = packages.imports_mlir(piece.text) and not names.unresolved(tree) & defined
        if open_ended and not fresh:
            groups[-1].text += "\n" + piece.text
            groups[-1].left_out += piece.left_out
        else:
            groups.append(piece)
            defined = set()
        defined |= names.bound(tree)
        open_ended = not names.unresolved(tree) - defined
    return groups


def _finish(piece: code.Code, target: Target, ir_text: str) -> Script:
    script = Script(piece.text)
    script.notes += [f"left out: {line[:80]}" for line in piece.left_out[:5]]
    try:
        compile(piece.text, "script", "exec", dont_inherit=True)
        script.source = packages.retarget(piece.text, target.package, script.notes)
        script.source = complete(script.source, target.package, ir_text, script.notes)
        if target.registrar is not None:
            changed = script.source != piece.text
            script.source = registrar.adapt(
                script.source, target.package, target.registrar, changed, script.notes
            )
        ast.parse(script.source)
    except SyntaxError as error:
        lines = script.source.split("\n")
        number = min(error.lineno or 1, len(lines))
        script.problem = f"syntax error at line {number} ({error.msg}): {lines[number - 1].strip()}"
    except (IncompleteError, ValueError) as error:
        script.problem = str(error)
    return script
