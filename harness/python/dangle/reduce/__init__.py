"""Shrinks a failing script, asking an oracle about each smaller one. Nothing here runs it."""

from __future__ import annotations

from dangle.reduce import expressions, ir_text, statements
from dangle.reduce.draft import Draft, Oracle


def reduce_script(source: str, oracle: Oracle) -> str:
    """The first question is about the whole script, and its answer must be that it fails."""
    draft = Draft(source, oracle)
    if not draft.submit():
        return source
    statements.keep_slice(draft)
    before = None
    while before != draft.source:
        before = draft.source
        statements.remove_chunks(draft)
        statements.unwrap(draft)
        expressions.simplify(draft)
        ir_text.shrink(draft)
    return draft.source
