"""Reads the signatures that binding generators put in docstrings, and Python's own."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    optional: bool = False
    keyword_only: bool = False
    variadic: bool = False


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    returns: str


def _text(node: ast.expr | None) -> str:
    return ast.unparse(node).strip("'") if node else ""


# As Cython writes a parameter: `unsigned int size`, `const char *name`, `double[:, :] grid`.
IN_THE_STYLE_OF_C = re.compile(
    r"(?:(?<=\()|(?<=, ))(?:(?:unsigned|signed|const|long|short) )*"
    r"(?P<type>[\w.]+)(?P<axes>\[[^\[\]]*\])? (?P<star>\*?)(?P<name>\w+)"
    r"(?: (?:not|or) None)?(?=[,=)])"
)


def _annotated(parameter: re.Match[str]) -> str:
    kind, is_view = parameter["type"], re.match(r"\[[:.]", parameter["axes"] or "")
    if kind == "char" and (is_view or parameter["star"]):
        kind = "bytes"
    elif is_view:
        dtype = {"float": "float32", "int": "int32", "long": "int64"}.get(kind, kind)
        shape = ", ".join("*" for _ in parameter["axes"].split(","))
        kind = f"ndarray['dtype={dtype.removesuffix('_t')}, shape=({shape})']"
    return f"{parameter['name']}: {kind}"


@functools.cache
def _parse(text: str) -> Signature | None:
    # C++ names and the reprs of default values are not Python.
    text = re.sub(r"<[^<>]*>", "", re.sub(r"= <[^<>]*>", "= ...", text))
    text = text.replace("(anonymous namespace)::", "").replace("::", ".")
    text = re.sub(r"\b(with|from|in|if|else|is|not)(?=:)", r"\1_", text)
    text = re.sub(r"ndarray\[([^\[\]]*=[^\[\]]*)\]", lambda m: f"ndarray[{m[1]!r}]", text)
    text = IN_THE_STYLE_OF_C.sub(_annotated, text)
    try:
        function = ast.parse(f"def f{text}: pass").body[0]
    except SyntaxError:
        return None
    assert isinstance(function, ast.FunctionDef)
    return signature_in(function)


def _annotation(arg: ast.arg, default: ast.expr | None) -> str:
    """A default that is a flag or a number shows the type."""
    value = default.value if isinstance(default, ast.Constant) else None
    return _text(arg.annotation) or (
        type(value).__name__ if isinstance(value, (int, float)) else ""
    )


def signature_in(function: ast.FunctionDef) -> Signature:
    given = function.args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    parameters = [
        Parameter(arg.arg, _annotation(arg, default), default is not None)
        for arg, default in zip(positional, defaults)
    ]
    if given.vararg:
        parameters.append(
            Parameter(
                given.vararg.arg, _text(given.vararg.annotation), optional=True, variadic=True
            )
        )
    parameters += [
        Parameter(arg.arg, _annotation(arg, default), default is not None, keyword_only=True)
        for arg, default in zip(given.kwonlyargs, given.kw_defaults)
    ]
    return Signature(tuple(parameters), _text(function.returns))


def _from_boost(doc: str) -> list[str]:
    """Boost.Python writes `name( (int)a [, (str)b='']) -> None :`."""
    texts = []
    for given, returns in re.findall(r"^\s*\w+\(( \(.*|)\) -> (\w+)", doc, re.MULTILINE):
        required, _, optional = given.partition("[")
        parts = [f"{name}: {kind}" for kind, name in re.findall(r"\((\w+)\)(\w+)", required)]
        parts += [f"{name}: {kind} = ..." for kind, name in re.findall(r"\((\w+)\)(\w+)", optional)]
        texts.append(f"({', '.join(parts)}) -> {returns}")
    return texts


def signatures_of(function: Any) -> list[Signature]:
    """One for each overload."""
    plain = getattr(function, "__func__", function)
    doc = getattr(function, "__doc__", None)
    texts = []
    if isinstance(doc, str) and type(plain).__module__ == "Boost.Python":
        texts = _from_boost(doc)
    elif isinstance(doc, str) and not inspect.isfunction(plain):
        pattern = r"^(?:\d+\. )?(?:``)?[\w.]*(\(.*\)(?: -> [^`\n]*)?)(?:``)?$"
        texts = re.findall(pattern, doc, re.MULTILINE)
    if not texts:
        with contextlib.suppress(Exception):  # Whatever a binding's __signature__ raises.
            texts = [str(inspect.signature(plain))]
    parsed = (_parse(text) for text in dict.fromkeys(texts) if text != "(*args, **kwargs)")
    return [signature for signature in parsed if signature]


@functools.cache
def alternatives(annotation: str) -> list[tuple[str, list[str]]]:
    """The members of a union other than None, each as a name and its type arguments."""

    def visit(node: ast.expr) -> list[tuple[str, list[str]]]:
        if isinstance(node, ast.BinOp):
            return visit(node.left) + visit(node.right)
        if not isinstance(node, ast.Subscript):
            return [] if _text(node) == "None" else [(_text(node), [])]
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if _text(node.value).rpartition(".")[2] in ("Optional", "Union"):
            return [each for member in inner for each in visit(member)]
        return [(_text(node.value), [_text(each) for each in inner])]

    try:
        return visit(ast.parse(annotation or "object", mode="eval").body)
    except SyntaxError:
        return []
