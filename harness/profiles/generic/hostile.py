"""Turns calls that work into the calls that the sweeps need: with arguments that are made afresh,
that call back, that are wrong or that are large, and with allocations that fail."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from .caller import STATEMENT, spelled
from .knowledge import Attempt, Example
from .scenes import Call, Scene, Step, types_in
from .values import LONG, unheard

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
        ("", "__eq__", "False"), ("", "__hash__", "1"), ("", "__index__", "0"),
        ("", "__repr__", '"a"'), ("", "__str__", '"a"'), ("", "__lt__", "True"),
        ("", "__del__", "None"),
    ],
}  # fmt: skip
# Values of the right type that a call may refuse, and callbacks that answer in unwelcome ways.
UNWELCOME = {
    "int": ["-1", "0", "1000"],
    "float": ["-1.0", "0.0", 'float("nan")'],
    "text": ['""', '"no such"'],
    "bytes": ['b""', "{}[:-1]", '{} + b"\\xff"'],
    "list": ["[]", "[*{}, object()]", "[*{}, None]", "[*{}, -1]", '[*{}, ""]'],
    "dict": ["{{**{}, object(): object()}}"],
    "array": ["{}[:0]", "-{}"],
    "any": ["[]", "1000", "object()"],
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
}
# What a framework would refuse before the binding's own code runs.
ILL_TYPED = {
    "int": ["1 << 70"],
    "text": ['"\\ud800"'],
    "list": [
        "(1 / 0 if i else item for item in {} for i in (0, 1))",
        # A plain tuple would go to a free list, where a use after its death does not show.
        '[*{}, type("Pair", (tuple,), dict())([object(), object()])]',
        '[*{}, type("Pair", (tuple,), dict())([object()])]',
    ],
}
LARGER = {"int": "40", "float": "500.0", "any": "500"}
TIMES = 40
AS_IT_IS = re.compile(r"[\w.]*(list(\[.*\])?|Sequence|Iterable|object)")
ENLARGING = ("changes", "frees", "enlarges")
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


@dataclass(frozen=True)
class Variant:
    scene: Scene
    probe: str
    traits: tuple[str, ...] = ()
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()  # A parameter's name, and its values.


def _without_constants(python: str) -> str:
    """A constant has references to spare, and would hide a miscount."""
    return re.sub(f'(?<!b)"{LONG}"', f'"".join("{LONG}")', python)


def _repeated(python: str, times: int) -> str:
    return f"for _ in range({times}):\n{textwrap.indent(python, '    ')}"


class Varier:
    def __init__(self, example: Example, attempt: Attempt) -> None:
        self.example, self.attempt = example, attempt
        *scene, self.step = example.scene
        self.scene, self.call = tuple(scene), self.step.call
        self.texts = [unheard(text) for text, _ in attempt.arguments]
        self.expression = spelled(attempt.entry, self.texts)
        self.before = "".join(
            option.before + "\n" for _, option in attempt.arguments if option.before
        )
        self.converts_first = attempt.entry.converts_first

    def arguments(self) -> Iterator[tuple[int, str, str]]:
        """The place, the kind and the value of each."""
        for at, (text, (_, option)) in enumerate(zip(self.texts, self.attempt.arguments)):
            yield at, option.kind, re.sub(r"^\w+=", "", text)

    def with_value(self, at: int, value: str) -> str:
        keyword = re.match(r"\w+=", self.texts[at])
        texts = [*self.texts[:at], (keyword[0] if keyword else "") + value, *self.texts[at + 1 :]]
        return spelled(self.attempt.entry, texts)

    def without_constants(self, python: str) -> str:
        if self.converts_first and all(kind != "any" for _, kind, _ in self.arguments()):
            return python
        return _without_constants(python)

    def ending_in(
        self,
        python: str,
        keeps_result: bool = False,
        scene: Scene | None = None,
        more: tuple[tuple[str, str, int], ...] = (),
        also: str = "",
    ) -> Scene:
        operands = [
            (*named, variable) for named, variable in zip(self.call.operands, self.step.operands)
        ]
        used = [each for each in (*operands, *more) if f"${each[0]}" in python + also]
        call = Call(
            self.call.api,
            python,
            tuple(each[:2] for each in used),
            self.call.result if keeps_result else "",
        )
        return (
            *(self.scene if scene is None else scene),
            Step(call, tuple(each[2] for each in used)),
        )

    def whole(self, expression: str) -> str:
        return self.call.python.replace(self.expression, expression)

    def repeated(self) -> Iterator[Variant]:
        if not self.example.changes or self.attempt.entry.name == "__init__":
            return
        if self.example.outcome.grows and not STATEMENT.match(self.expression):
            yield Variant(
                self.ending_in(self.before + _repeated(self.expression, TIMES)),
                "",
                ENLARGING,
            )
        texts = list(self.texts)
        for at, kind, value in self.arguments():
            if kind in LARGER and re.fullmatch(r"[\d.]+", value):
                texts[at] = texts[at].replace(value, LARGER[kind])
            elif kind in ("list", "array") and not re.search('[$"]a', value):
                texts[at] = texts[at].replace(
                    value, "[500] * 40" if kind == "list" else f"{value} * 500"
                )
            elif kind in ("text", "bytes"):
                texts[at] = texts[at].replace(value, f"{value} * 200")
        if texts != self.texts:
            yield Variant(
                self.ending_in(self.before + spelled(self.attempt.entry, texts)),
                "",
                ENLARGING,
            )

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
            value = _without_constants(value)
        return [(key, form.format(value)) for key, form in forms]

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
                python = self.before + _repeated(self.with_value(at, "$self"), 6)
                yield Variant(self.ending_in(python), "", ENLARGING)
            hooks = HOOKS.get(kind, []) + (
                HOOKS["text"][:3] if kind == "any" and value[0] in "\"'" else []
            )
            for base, method, answer in (
                hooks if kind in ("any", "file") or not self.converts_first else ()
            ):
                python = f"class Hostile({base or 'object'}):\n"
                if method == "__eq__":
                    python += f"    __hash__ = {base or 'object'}.__hash__\n"
                python += f"    def {method}(self, *given):\n        $body\n"
                python += f"        return {answer.format(value)}\n"
                argument = f"Hostile({value.removeprefix('io.BytesIO')})" if base else "Hostile()"
                yield Variant(
                    self.ending_in(python + self.whole(self.with_value(at, argument)), True),
                    "re-enter",
                    later if kind in ("any", "text", "file") else (),
                    calls,
                )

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
        for at, kind, value in self.arguments():
            forms = [*UNWELCOME.get(kind, []), *["None"] * (kind in ("handle", "any", "callback"))]
            if not self.converts_first:
                forms += ["object()", *ILL_TYPED.get(kind, [])]
            if not forms:
                continue
            choices = (("wrong", tuple(dict.fromkeys(form.format(value) for form in forms))),)
            call = self.without_constants(self.with_value(at, "$wrong"))
            yield Variant(self.ending_in(self.before + call, also=value), "fail", (), choices)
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


def variants_of(example: Example) -> Iterator[Variant]:
    attempt, outcome = example.attempt, example.outcome
    if (
        attempt
        and outcome.ending == "returned"
        and (attempt.entry.is_native or outcome.reaches_binding)
    ):
        varier = Varier(example, attempt)
        for make in (
            varier.repeated,
            varier.fresh,
            varier.calling_back,
            varier.emptying,
            varier.failing,
        ):
            yield from make()


def changes_of_plain_values() -> Iterator[Call]:
    for key, statements in CHANGES.items():
        yield from (Call(f"{key}.change", python, (("self", key),)) for python in statements)
