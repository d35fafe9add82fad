"""Turns calls that work into the calls that the sweeps need: with arguments that are made afresh,
that call back or that are wrong, and with allocations that fail."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from .amounts import Amounts
from .knowledge import Attempt, Example
from .scenes import Call, Step, types_in
from .values import LONG, unheard
from .varier import ENLARGING, Variant, Varier, in_a_loop, made_afresh

# By the kind of argument: the type of a value that the program can drop or resize, and its making.
FRESH = {
    "text": [("str", '"".join({})')],
    "bytes": [("bytes", "bytes(bytearray({}))"), ("bytearray", "bytearray({})")],
    "bytearray": [("bytearray", "{}")],
    "list": [("list", "{}")],
    "dict": [("dict", "{}")],
    "array": [("ndarray", "{}")],
    "file": [("BytesIO", "{}")],
    "callback": [("function", "{}")],
    "any": [("list", "[{}]"), ("Plain", 'type("Plain", (), {{}})()')],
}
HUGE = "100000"
CHANGES = {
    "bytearray": [f"$self.extend(bytes({HUGE}))", "$self.clear()"],
    "list": ["$self.clear()"],
    "dict": ["$self.clear()"],
    "ndarray": [f"$self.resize({HUGE})"],
    "BytesIO": ["$self.close()"],
}
# The base, the method and the answer of an object that runs steps when it is looked at.
HOOKS = {
    "int": [("", "__index__", "{}")],
    "float": [("", "__float__", "{}")],
    "bool": [("", "__bool__", "{}")],
    "path": [("", "__fspath__", "{}")],
    "text": [
        ("str", "__hash__", "str.__hash__(self)"), ("str", "__eq__", "True"),
        ("str", "lower", "str(self)"), ("str", "__del__", "None"),
    ],
    "file": [
        ("io.BytesIO", "read", "super().read(*given)"),
        ("io.BytesIO", "write", "super().write(*given)"),
    ],
    "dict": [("dict", "items", "super().items()")],
    "list": [("list", "__len__", "super().__len__()")],
    "any": [
        ("", "__eq__", "False"), ("", "__eq__", "True"), ("", "__hash__", "1"),
        ("", "__index__", "0"), ("", "__repr__", '"a"'), ("", "__str__", '"a"'),
        ("", "__lt__", "True"), ("", "__del__", "None"), ("", "__call__", '"a"'),
    ],
    "callback": [("", "__eq__", "False"), ("", "__eq__", "True"), ("", "__del__", "None")],
}  # fmt: skip
UNHELPFUL = (
    'type("Unhelpful", (), dict.fromkeys('
    '"__hash__ __eq__ __lt__ __index__ __float__ __bool__ __str__".split(), lambda *_: 1 / 0))()'
)
# They may be escaped, split or encoded into a temporary.
ODD_TEXTS = [r""""".join(' A <"b"> & \\c\r\n\t\xe9\u20ac ')""", r'"".join("a\0b")']
# Values of the right type that a call may refuse, and callbacks that answer in unwelcome ways.
UNWELCOME = {
    "int": ["-1", "0", "1000"],
    "float": ["-1.0", "0.0", 'float("nan")'],
    "text": ['""', '"no such"', *ODD_TEXTS],
    "bytes": ['b""', "{}[:-1]", '{} + b"\\xff"'],
    "list": [
        "[]", "[*{}, object()]", "[*{}, None]", "[*{}, -1]", '[*{}, ""]', '[*{}, "no such"]',
        '[*{}, int("-1000")]',
    ],
    "dict": ["{{**{}, object(): object()}}"],
    "array": ["{}[:0]", "-{}"],
    "any": ["[]", "1000", "object()", UNHELPFUL, ODD_TEXTS[0]],
    "file": [
        'type("Broken", (io.BytesIO,), dict(read=lambda *_: 1 / 0, write=lambda *_: 1 / 0))()'
    ],
    "callback": [
        "lambda *given: 1 / 0",
        "lambda *given, calls=itertools.count(): 1 / 0 if next(calls) else ({})(*given)",
        "lambda *given: object()",
        f'lambda *given: "".join("{LONG}")',
        "lambda *given: bytes(40)",
    ],
}  # fmt: skip
RAISING = ("lambda *given: 1 / 0", 'lambda *given, calls=iter("a"): next(calls)')
# What a framework would refuse before the binding's own code runs.
ILL_TYPED = {
    "int": ["1 << 70"],
    "text": ['"\\ud800"'],
    "list": [
        "(1 / 0 if i else item for item in {} for i in (0, 1))",
        # A plain tuple would go to a free list, where a use after its death does not show.
        '[*{}, type("Pair", (tuple,), dict())([object(), object()])]',
        '[*{}, type("Pair", (tuple,), dict())([object()])]',
        '[*{}, type("Pair", (tuple,), dict())([[], object()])]',
        f"[*{{}}, {UNHELPFUL}]",
    ],
}
AS_IT_IS = re.compile(r"[\w.]*(list(\[.*\])?|Sequence|Iterable|object)")
YIELDING = """\
def items(listed):
    for item in listed:
        yield item
        $body
"""
EMPTYING = """\
class Emptying:
    def {method}(self, *given):
        items.clear()
        return {answer}
items = [Emptying() for _ in range(4)]
"""
CONVERSIONS = {"__float__": "1.5", "__index__": "1", "__str__": '"a"', "__hash__": "1"}
REFUSING = """\
refuse = ctypes.CDLL(None).dangle_refuse_allocation  # Only under dangle.
for number in range(1, $refused + 1):
    refuse(number)
    with contextlib.suppress(Exception):
{}
    if not refuse(0):
        break"""


class Hostile(Varier):
    def fresh_forms(self, kind: str, value: str) -> list[tuple[str, str]]:
        """The type and the expression of each new object that can take an argument's place."""
        if kind in ("list", "dict") and self.converts_first and not re.search("[$\"']", value):
            return []
        forms = FRESH.get(kind, [])
        if kind == "any" and value.startswith(('"', "'")):
            forms = FRESH["text"] + forms[1:]
        # Python keeps one object for each single character.
        value = re.sub(r"""(["'])a\1""", f'"{LONG}"', value)
        if kind in ("list", "dict"):
            value = made_afresh(value)
        return [(key, form.format(value)) for key, form in forms]

    def is_setting(self) -> bool:
        entry = self.attempt.entry
        return bool(entry.builds) or (self.example.changes and len(self.texts) == 1)

    def fresh(self) -> Iterator[Variant]:
        keeps = self.call.result or self.example.changes
        for at, kind, value in self.arguments():
            if not keeps and self.converts_first and kind != "any":
                continue
            for key, made in self.fresh_forms(kind, value):
                *scene, step = self.ending_in("$out = " + made)
                maker = Step(step.call._replace(api=f"{key}.new", result=key), step.operands)
                given = ("given", key, len(types_in(self.scene)))
                python = self.whole(self.with_value(at, "$given"))
                whole = self.ending_in(python, True, (*scene, maker), (given,))
                yield Variant(whole, "", ("changes",) * self.example.changes)

    def calling_back(self) -> Iterator[Variant]:
        if not (self.call.operands or self.call.result):
            return
        later = ("deferred",) if self.example.changes or self.call.result else ()
        calls = (("call", ("0", "1")),)
        if self.expression == "with $self:\n    pass":
            yield Variant(self.ending_in("with $self:\n    $body"), "re-enter")
        for at, kind, value in self.arguments():
            if kind == "callback":
                python = (
                    f"def callback(*given):\n    $body\n    return {value.partition(': ')[2]}\n"
                )
                yield Variant(
                    self.ending_in(python + self.whole(self.with_value(at, "callback")), True),
                    "re-enter",
                    later,
                    calls,
                )
            # Python code that wraps a native call has looked at its arguments before that begins.
            is_native = self.attempt.entry.is_native
            if kind != "file" and not (is_native and (self.call.operands or kind == "any")):
                continue
            if kind == "list" and not (
                self.converts_first and "Iter" not in str(self.attempt.entry.signatures)
            ):
                yield Variant(
                    self.ending_in(
                        YIELDING + self.before + self.with_value(at, f"items({value} * 2)")
                    ),
                    "re-enter",
                    (),
                    calls,
                )
            if (
                kind in ("list", "dict", "handle", "any")
                and self.example.changes
                and self.attempt.entry.owner
            ):
                python = self.before + in_a_loop(self.with_value(at, "$self"), 6)
                yield Variant(self.ending_in(python), "", ENLARGING)
            for definition, argument in self.hooked_forms(kind, value):
                yield Variant(
                    self.ending_in(definition + self.whole(self.with_value(at, argument)), True),
                    "re-enter",
                    later if kind in ("any", "text", "file", "callback") else (),
                    calls,
                )

    def hooked_forms(self, kind: str, value: str) -> Iterator[tuple[str, str]]:
        """A class that runs steps when it is looked at, and an argument that is made of it."""
        if self.converts_first and kind not in ("any", "file", "callback"):
            return
        hooks = HOOKS.get(kind, []) + HOOKS["text"][:3] * (kind == "any" and value[0] in "\"'")
        for base, method, answer in hooks:
            if method == "__call__" and not self.is_setting():
                continue
            python = f"class Hostile({base or 'object'}):\n"
            if kind == "callback":
                python += f"    __call__ = staticmethod({value})\n"
            if method == "__eq__" and kind == "any" and not base:
                # A table compares only keys with the same hash.
                python += f"    def __hash__(self):\n        return hash({value})\n"
            elif method == "__eq__":
                python += f"    __hash__ = {base or 'object'}.__hash__\n"
            python += f"    def {method}(self, *given):\n        $body\n"
            python += f"        return {answer.format(value)}\n"
            yield python, f"Hostile({value.removeprefix('io.BytesIO') if base else ''})"
            # An object is still whole during its own `__del__`, but what held it is not.
            if method == "__del__" and kind == "any":
                yield python, 'type("Box", (list,), dict())([Hostile()])'

    def emptying(self) -> Iterator[Variant]:
        """A list whose items empty it, unless a framework has copied it by the time of the call."""
        signatures = self.attempt.entry.signatures
        takes_as_is = not self.converts_first or any(
            AS_IT_IS.fullmatch(p.annotation) for each in signatures for p in each.parameters
        )
        for at, kind, _ in self.arguments():
            if kind == "list" and takes_as_is and self.attempt.entry.is_native:
                for method, answer in CONVERSIONS.items():
                    python = EMPTYING.format(method=method, answer=answer) + self.before
                    yield Variant(self.ending_in(python + self.with_value(at, "items")), "fail")

    def failing(self) -> Iterator[Variant]:
        """For a constructor, also the instance that is left when it has raised."""
        changes = ("changes",) * (self.example.changes or self.example.outcome.calls_back)
        for at, kind, value in self.arguments():
            forms = [*UNWELCOME.get(kind, []), *["None"] * (kind in ("handle", "any", "callback"))]
            if not self.converts_first:
                forms += ["object()", *ILL_TYPED.get(kind, [])]
            if not forms:
                continue
            wrong = (self.without_constants(form.format(value)) for form in forms)
            choices = (("wrong", tuple(dict.fromkeys(wrong))),)
            call = self.without_constants(self.with_value(at, "$wrong"))
            yield Variant(self.ending_in(self.before + call, also=value), "fail", changes, choices)
            if kind == "callback" and not self.example.outcome.calls_back:
                stores = self.ending_in(self.whole(self.with_value(at, "$wrong")), True, also=value)
                yield Variant(stores, "fail", ("deferred", *changes), choices)
            # What takes any object may mean to call it later, as a `row_factory` does.
            if kind == "any" and self.is_setting():
                stores = self.ending_in(self.whole(self.with_value(at, "$wrong")), True)
                raising = (("wrong", RAISING),)
                yield Variant(stores, "fail", ("deferred", *changes), raising)
            if (
                self.attempt.entry.builds
                and self.call.result
                and not self.attempt.entry.converts_first
                and call.endswith(")")
            ):
                path, _, arguments = call.partition("(")
                python = (
                    f"{self.before}class Forgiving({path}):\n"
                    "    def __init__(self, *given, **named):\n"
                    "        with contextlib.suppress(Exception):\n"
                    "            super().__init__(*given, **named)\n"
                    f"$out = Forgiving({arguments}"
                )
                yield Variant(self.ending_in(python, True, also=value), "construct", (), choices)
        if not self.converts_first and re.fullmatch(
            r"\$self\.\w+ = \{}", self.attempt.entry.python
        ):
            yield Variant(self.ending_in("del " + self.attempt.entry.python[:-5]), "fail")
        is_direct = self.attempt.entry.is_native or self.attempt.entry.builds
        if (
            is_direct
            and self.example.outcome.reaches_binding
            and (self.call.result or self.example.changes or self.texts)
        ):
            python = self.before + REFUSING.format(
                textwrap.indent(self.without_constants(self.expression), " " * 8)
            )
            yield Variant(
                self.ending_in(python),
                "refuse",
                ("changes",) * self.example.changes,
                (("refused", ("1", "2", "3", "5", "60")),),
            )


def variants_of(example: Example, is_keyed: bool) -> Iterator[Variant]:
    attempt, outcome = example.attempt, example.outcome
    if (
        attempt
        and outcome.ending == "returned"
        and (attempt.entry.is_native or outcome.reaches_binding)
    ):
        amounts, varier = Amounts(example, attempt), Hostile(example, attempt)
        for make in (
            amounts.repeated,
            varier.fresh,
            varier.calling_back,
            varier.emptying,
            varier.failing,
        ):
            yield from make()
        if is_keyed and attempt.entry.owner:
            yield from amounts.with_other_key()


def rejected(attempt: Attempt) -> Variant:
    """A call that raised while exploring. No change of one that works may reach that error path."""
    *scene, (call, operands) = attempt.scene
    python = made_afresh(unheard(call.python).replace("$out = ", ""))
    return Variant((*scene, Step(call._replace(python=python), operands)), "fail")


def changes_of_plain_values() -> Iterator[Call]:
    for key, statements in CHANGES.items():
        yield from (Call(f"{key}.change", python, (("self", key),)) for python in statements)
