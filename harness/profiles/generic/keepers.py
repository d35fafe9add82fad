"""Finds the entry points that keep the very text that they are given.

A constant never dies, so an object that holds only constants hides each borrowed reference to them.
"""

from __future__ import annotations

from .caller import Caller
from .scenes import Step
from .varier import CONSTANT

KEEPING = """\
text = "".join("another_name_on_the_heap")
references = sys.getrefcount(text)
{}
assert sys.getrefcount(text) > references"""


def learn_keepers(caller: Caller) -> None:
    known, tried = caller.known, set()
    for call, example in known.examples.items():
        attempt = example.attempt
        if (
            not (attempt and attempt.entry.is_native and (example.changes or call.result))
            or not CONSTANT.search(call.python)
            or call.api in known.keepers
            or known.is_slow(call)
        ):
            continue
        kinds = call.api, tuple(option.kind for _, option in attempt.arguments)
        if kinds in tried:
            continue
        tried.add(kinds)
        *scene, step = example.scene
        python = KEEPING.format(CONSTANT.sub("text", call.python))
        trial = (*scene, Step(call._replace(python=python), step.operands))
        if caller.first_to_return([trial])[0].ending == "returned":
            known.keepers.add(call.api)
