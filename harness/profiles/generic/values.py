"""The arguments that are worth trying for a parameter, the likeliest first."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Callable, NamedTuple

from dangle.inside.signatures import Parameter, alternatives

from .trials import OUTPUT_FILE

HANDLE = "\0"  # Stands for a variable in an option's text.
LONG = "a_name_on_the_heap"  # Too long for a C++ string to hold in place.
ONE_LETTER = "A" * 24  # Valid in most alphabets: hexadecimal, base 32 and 64, bases, residues.
RELATED = -1
DOCUMENTS = (
    '{"a": [1, 2.5, "text"], "b": {"c": null}}',
    '<a x="1"><b>text</b><b/></a>',
    "a: 1\nb: [2, 3]\n",
    'a = 1\n[b]\nc = "text"\n',
    "a,b\n1,2\n3,4\n",
    "a + b * (1 - c)",
    "(a+)b",
)
CONTAINERS = {
    "[1, 2, 3]": "list",
    '{"a": "b", "c": "d"}': "dict",
    '["a", "b"]': "list",
    '[("a", "b"), ("c", "d")]': "list",
    "(1, 2)": "tuple",
    "[1.5, 2.5]": "list",
}
INDEX = re.compile(
    r"^(arg\d*|[ijkuvw]|.*(index|idx|pos|position|offset|start|row|col|column|axis|dim|id))$"
)
UPPER = re.compile(r"(^|_)(stop|end|max|hi|high|upper|last)($|_)")
PATH = re.compile(r"path|file_?name|^file$|^fname$|^filepath$", re.IGNORECASE)
READS = re.compile(
    r"parse|read|load|from|decode|decompress|deserial|unpack|open|import|feed|compile|inflate",
    re.IGNORECASE,
)
ADDRESS = re.compile(r"(^|_)(addr|address|ptr|pointer|fd|fileno|pid|signal)($|_)")
ERROR = re.compile(r"exception|throw|\bexc\b")
MAY_BE_NONE = re.compile(r"^(typing\.)?Optional\[|\| None$")
INTEGERS = {"int", "SupportsInt", "SupportsIndex", "long", "size_t", "Py_ssize_t", "short"}
FLOATS = {"float", "SupportsFloat", "double", "Real", "Number", "complex"}
BUFFERS = {
    "bytes",
    "Buffer",
    "buffer",
    "bytearray",
    "memoryview",
    "ByteString",
    "ReadableBuffer",
    "WriteableBuffer",
}
SEQUENCES = {
    "list",
    "List",
    "Sequence",
    "Iterable",
    "Iterator",
    "Collection",
    "MutableSequence",
    "set",
    "Set",
    "AbstractSet",
    "iterable",
    "sequence",
}
MAPPINGS = {"dict", "Dict", "Mapping", "MutableMapping"}
FILES = {"IO", "BinaryIO", "TextIO", "BytesIO", "IOBase", "RawIOBase"}
DTYPE = re.compile(r"\b(u?int(?:8|16|32|64)|float(?:16|32|64)|complex(?:64|128)|bool)\b")


class Option(NamedTuple):
    text: str
    kind: str  # What hostile.py may put in its place: "int", "text", "list" and so on.
    handle: str = ""  # The type of each HANDLE in the text.
    which: int = 0  # The specimen of that type, or RELATED for one that the scene can give.
    before: str = ""  # A statement that must come first.


EXCEPTION = Option('ValueError("a")', "exception")


@functools.lru_cache(1024)
def literal(value: object) -> str:
    return (
        ascii(value).replace("$", "$$").replace("'", '"')
        if isinstance(value, str) and not {"'", '"'} & set(value)
        else ascii(value).replace("$", "$$")
    )


def with_other_name(text: str) -> str:
    """Most texts are one of two names, which serve as keys. Unchanged if it is neither."""
    swapped = {LONG: "a", "a": LONG}
    return re.sub(
        f"""^(\\w+=|)(b?["'])({LONG}|a)(?=["']$)""", lambda it: it[1] + it[2] + swapped[it[3]], text
    )


def unheard(python: str) -> str:
    """With callbacks that no longer note what they are given."""
    return re.sub(r"\(_given.extend\(given\), (.*?)\)\[1\]", r"\1", python)


@dataclass
class Supply:
    """What the exploration knows so far."""

    types_named: Callable[[str], list[str]]  # Those that have specimens, by an annotation's name.
    makers_named: Callable[[str], list[str]]  # Expressions that make one from plain values.
    is_class: Callable[[str], bool]
    nearby: Callable[[], list[str]]  # Types to offer where the annotation says nothing.
    enums: dict[str, list[str]]
    words: list[str]
    documents: Callable[[], list[str | bytes]]
    has_numpy: bool
    name: str  # Of the entry point.
    builds: bool

    def texts(self, parameter: str, as_bytes: bool) -> list[Option]:
        reads = bool(
            READS.search(self.name) or re.search("text|string|data|source|content", parameter)
        )
        learned = (
            [it for it in self.documents() if as_bytes or isinstance(it, str)] if reads else []
        )
        values: list[str | bytes] = [*learned, *DOCUMENTS] if reads else []
        values += [LONG, "a", *self.words, "/a", "1", "utf-8", ONE_LETTER]
        values += [] if reads else DOCUMENTS[:2]
        if as_bytes:
            values = [it.encode(errors="replace") if isinstance(it, str) else it for it in values]
        return [
            Option(literal(it), "bytes" if as_bytes else "text") for it in dict.fromkeys(values)
        ]

    def paths(self) -> list[Option]:
        if not READS.search(self.name) and not self.builds:
            return [Option(literal(OUTPUT_FILE), "path")]
        written = (
            f'pathlib.Path("input").write_bytes({each.text})'
            for each in self.texts("data", True)[:12]
        )
        return [
            *(Option('"input"', "path", before=line) for line in written),
            Option(literal(OUTPUT_FILE), "path"),
        ]

    def numbers(self, parameter: str) -> list[Option]:
        if UPPER.search(parameter):
            return [Option(each, "int") for each in ("8", "1", "2")]
        is_index = (
            INDEX.match(parameter) and not self.builds and not re.search("size|reserve", self.name)
        )
        return [
            Option(each, "int") for each in (("0", "1", "4") if is_index else ("4", "1", "0", "2"))
        ]

    def handles(self, keys: list[str]) -> list[Option]:
        return [
            Option(HANDLE, "handle", key, which) for which in (0, RELATED, 1, 2) for key in keys
        ]

    def arrays(self, annotation: str) -> list[Option]:
        dtype = DTYPE.search(annotation)
        shape = re.search(r"shape=\(([^)]*)\)", annotation)
        given = (
            [size.strip().replace("*", "4") for size in shape[1].split(",") if size.strip()]
            if shape
            else []
        )
        shapes = (
            [f"({', '.join(given)},)"]
            if given
            else ["4", "(4, 3)", "3", "(3, 3)", "(4, 4)", "(4, 4, 4)"]
        )
        return [
            Option(f'numpy.ones({each}, "{dtype[1] if dtype else "float64"}")', "array")
            for each in shapes
            if self.has_numpy
        ]

    def callbacks(self, returns: str = "") -> list[Option]:
        answers = (*self.makers_named(returns)[:2], "None", "True", "0", "given[0]", '"a"')
        return [
            Option(f"lambda *given: (_given.extend(given), {each})[1]", "callback")
            for each in answers
        ]

    def containers(self, parameter: str, kind: str, inner: list[str]) -> list[Option]:
        if kind in ("tuple", "Tuple") and inner and "..." not in inner:
            parts = [self.options(Parameter(parameter, each))[:1] for each in inner]
            handles = {part[0].handle for part in parts if part} - {""}
            if not all(parts) or len(handles) > 1:
                return []
            return [
                Option(f"({', '.join(part[0].text for part in parts)},)", "tuple", "".join(handles))
            ]
        if kind in MAPPINGS:
            keys, values = (
                self.options(Parameter(parameter, each)) for each in [*inner, "str", "str"][:2]
            )
            pairs = [(key, value) for key in keys[:1] for value in values[:2] if not key.handle]
            return [
                *(Option(f"{{{k.text}: {v.text}}}", "dict", v.handle, v.which) for k, v in pairs),
                Option("{}", "dict"),
            ]
        items = self.options(Parameter(parameter, inner[0] if inner else ""))
        items = [it for it in items if not it.before][: 2 if inner else 8]
        form = (
            "{{{}}}"
            if kind in ("set", "Set", "AbstractSet")
            else "({},)"
            if kind in ("tuple", "Tuple")
            else "[{}]"
        )
        counts = (3, 1, 2, 6) if inner else (3,)
        return [
            *(
                Option(
                    form.format(", ".join([it.text] * (n if not it.handle else min(n, 2)))),
                    "list",
                    it.handle,
                    it.which,
                )
                for n in counts
                for it in items
            ),
            *(
                Option(form.format(f"{it.text}, None, {it.text}"), "list", it.handle, it.which)
                for it in (items[:1] if inner and MAY_BE_NONE.search(inner[0]) else ())
            ),
            Option("[]", "list"),
        ]

    def anything(self, parameter: str) -> list[Option]:
        texts, data = self.texts(parameter, False), self.texts(parameter, True)
        plain = [texts[0], *self.numbers(parameter)[:1], data[0], Option("1.5", "float")]
        nearby = self.nearby()
        handles = self.handles(nearby)
        containers = [
            *(Option(text, kind) for text, kind in CONTAINERS.items()),
            *(Option(f"[{HANDLE}]", "list", key) for key in nearby[:3]),
        ]
        files = [Option(f"io.BytesIO({each.text})", "file") for each in data[:2]]
        rest = [
            *self.callbacks()[:1],
            Option("bytearray(64)", "bytearray"),
            *self.arrays("")[:2],
            Option("True", "bool"),
            Option("slice(0, 2)", "slice"),
            EXCEPTION,
        ]
        if re.search("func|call|handler|pred|hook|listener|visit|^(cb|fn)$|^on_", parameter):
            plain[:0] = self.callbacks()[:2]
        if ERROR.search(f"{parameter} {self.name}"):
            plain.insert(0, EXCEPTION)
        near = len(nearby)
        name = parameter.lower().replace("_", "")
        plain[:0] = [it for it in handles[:near] if it.handle.rpartition(".")[2].lower() in name]
        return [
            *plain,
            *handles[:near],
            *containers,
            *files,
            *rest,
            *self.paths()[:1],
            *self.numbers(parameter)[1:],
            *texts[1:12],
            *data[1:8],
            *handles[near : 2 * near],
        ]

    def options(self, parameter: Parameter) -> list[Option]:
        name, found = parameter.name, []
        if ADDRESS.search(name):
            return []
        if not parameter.annotation and PATH.search(name):
            return self.paths()
        for outer, inner in alternatives(parameter.annotation):
            kind = outer.rpartition(".")[2]
            if (
                kind in ("Annotated", "Final")
                and inner
                and not re.search("ndarray|ArrayLike|NDArray", inner[0])
            ):
                found += self.options(Parameter(name, inner[0]))
            elif re.search(
                "ndarray|ArrayLike|NDArray",
                " ".join([kind, *inner[:1]]) if kind == "Annotated" else kind,
            ):
                found += [*self.arrays(parameter.annotation), Option("[1.5, 2.5]", "list")]
            elif kind in ("PathLike", "Path", "StrPath") or (kind == "str" and PATH.search(name)):
                found += self.paths()
            elif kind in INTEGERS:
                found += self.numbers(name)
            elif kind in FLOATS:
                values = ("5.0", "1.5") if UPPER.search(name) else ("1.5", "5.0", "0.0")
                found += [Option(each, "float") for each in values]
            elif kind in ("bool", "bint"):
                found += [Option("True", "bool"), Option("False", "bool")]
            elif kind in ("str", "AnyStr", "unicode"):
                found += self.texts(name, False)
            elif kind in BUFFERS:
                found += [
                    *self.texts(name, True),
                    Option("bytearray(64)", "bytearray"),
                    *self.arrays("")[:1],
                ]
            elif kind in ("Callable", "function"):
                found += self.callbacks("".join(inner[-1:]))
            elif kind == "Literal":
                found += [
                    Option(
                        repr(each)
                        if each.isidentifier() and each not in ("True", "False")
                        else each,
                        "",
                    )
                    for each in inner[:3]
                ]
            elif kind in ("Exception", "BaseException"):
                found.append(EXCEPTION)
            elif kind == "slice":
                found.append(Option("slice(0, 2)", "slice"))
            elif self.is_class(outer):
                found += self.handles(self.types_named(outer))
            elif kind in self.enums:
                found += [Option(each, "") for each in self.enums[kind]]
            elif kind in SEQUENCES or kind in MAPPINGS or kind in ("tuple", "Tuple"):
                found += self.containers(name, kind, inner)
            elif kind in FILES:
                found += [
                    Option(f"io.BytesIO({each.text})", "file")
                    for each in self.texts("data", True)[:8]
                ]
                found.append(Option('io.StringIO("a")', "file"))
            else:
                found += [
                    Option(
                        each.text,
                        "any" if each.kind in ("text", "int", "float") else each.kind,
                        each.handle,
                        each.which,
                    )
                    for each in self.anything(name)
                ]
        return list(dict.fromkeys(found))
