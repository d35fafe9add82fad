"""Shrinks a failing script, asking an oracle about each smaller one. Nothing here runs it."""

from __future__ import annotations

from collections.abc import Sequence

from dangle.paste.profiles import parts_named
from dangle.reduce import expressions, statements
from dangle.reduce.draft import Draft, Oracle


def reduce_script(source: str, oracle: Oracle, profiles: Sequence[str] = ()) -> str:
    """The first question is about the whole script, and its answer must be that it fails.

    A profile's module `reduce` has `shrink(draft)`, for the binding's own input in the script.
    """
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
        for part in parts_named("reduce", profiles):
            part.shrink(draft)
    return draft.source
