"""Odd instances of a class, for the sweeps: unbuilt, copied, started, or of a subclass."""

from __future__ import annotations

from collections.abc import Iterator

from .knowledge import Example, Knowledge
from .members import Described
from .scenes import Call, Step
from .varier import Variant

MOST_OVERRIDES = 12
OVERRIDING = """\
def override(name):
    def method(self, *given):
        hook()
        return getattr({path}, name)(self, *given)
    return method
def hook():
    $body
Sub = type("Sub", ({path},), {{name: override(name) for name in {names}}})
"""


def constructions_of(described: Described, known: Knowledge) -> Iterator[Variant]:
    """The ways to an instance that its constructor did not build, or that was copied."""
    path, key = described.path, described.key
    if not described.is_native or described.family == "exception":
        return
    if path:
        skipping = f"class Sub({path}):\n    def __init__(self):\n        pass\n$out = Sub()"
        for python in (skipping, f"$out = {path}.__new__({path})"):
            yield Variant((Step(Call(f"{path}.__init__", python, (), key)),), "construct")
    for specimen in known.specimens.get(key, [])[:1]:
        names = {entry.name for entry in described.entries}
        copies = {"__copy__": "copy.copy($self)", "__reduce__": "pickle.loads(pickle.dumps($self))"}
        methods = [
            e
            for e in described.entries
            if e.python == f"$self.{e.name}({{}})" and not any(s.parameters for s in e.signatures)
        ]
        for name, python in copies.items():
            if name not in names and "__getstate__" not in names:
                call = Call(f"{path or key}.{name}", f"$out = {python}", (("self", key),), key)
                yield Variant((*specimen.scene, Step(call, (specimen.variable,))), "")
        if described.has_weak_references:
            call = Call(
                f"{path or key}.__weakref__",
                "$out = weakref.ref($self)",
                (("self", key),),
                "weakref",
            )
            yield Variant((*specimen.scene, Step(call, (specimen.variable,))), "")
        for entry in methods[:1]:
            call = Call(entry.api, f"$out = $self.{entry.name}", (("self", key),), "method")
            yield Variant((*specimen.scene, Step(call, (specimen.variable,))), "")


def started(example: Example, known: Knowledge) -> Iterator[Variant]:
    """An iterator may fetch its pointers only for its first item, as a generator does."""
    *scene, (call, operands) = example.scene
    described = known.types.get(call.result)
    # Those that a framework makes hold theirs from the start.
    is_lazy = described and described.family == "iterator" and not call.result.endswith(".iterator")
    if is_lazy and example.attempt and example.outcome.ending == "returned":
        step = Step(call._replace(python=call.python + "\nnext($out, None)"), operands)
        yield Variant((*scene, step), "", ("changes",) * example.changes)


def overrides_of(example: Example, known: Knowledge) -> Iterator[Variant]:
    """A plain subclass, and one whose methods run steps, in case the binding calls them itself."""
    attempt = example.attempt
    if not attempt or not attempt.entry.builds or not example.scene[-1].call.result:
        return
    described, call = known.types[attempt.entry.builds], example.scene[-1].call
    names = [
        e.name
        for e in described.entries
        if e.python == f"$self.{e.name}({{}})" and e.name[0] != "_"
    ]
    if not described.is_native:
        return
    plain = call.python.replace(f"= {described.path}(", "= Sub(")
    python = f"class Sub({described.path}):\n    pass\n{plain}"
    yield Variant(
        (*example.scene[:-1], example.scene[-1]._replace(call=call._replace(python=python))), ""
    )
    if not names:
        return
    python = OVERRIDING.format(path=described.path, names=tuple(names[:MOST_OVERRIDES]))
    python += plain
    step = Step(call._replace(python=python), example.scene[-1].operands)
    yield Variant((*example.scene[:-1], step), "override", ("deferred",))
