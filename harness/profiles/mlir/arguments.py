"""Supplies a call's arguments from its signature: variables of the pool, and small literals."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from dangle.inside.entries import MAX_PARAMS, Param, Types, choices
from dangle.inside.signatures import Parameter, alternatives

LITERALS = {
    "int": choices(*((n, n) for n in ("1", "0", "2", "64"))),
    "float": choices(("1.5", "1.5")),
    "bool": choices(("True", "True"), ("False", "False")),
    "str": choices(("a", '"a"'), ("empty", '""'), ("n", '"n"'), ("private", '"private"')),
    "bytes": choices(("a", 'b"a"')),
    "Buffer": choices(("ints", 'array.array("i", [1, 2])'), ("bytes", "bytes(4)")),
    "Callable": choices(("quiet", "lambda *given: None"), ("raise", "lambda *given: 1 / 0")),
}
LISTS = {
    "int": choices(("two", "[2, 1]"), ("one", "[0]"), ("empty", "[]"), ("negative", "[-1, 3]")),
    "float": choices(("one", "[1.5]"), ("empty", "[]")),
    "bool": choices(("two", "[True, False]"), ("empty", "[]")),
    "str": choices(("two", '["a", "b"]'), ("empty", "[]")),
}
SYNONYMS = {
    "SupportsInt": "int", "SupportsIndex": "int", "SupportsFloat": "float", "buffer": "Buffer",
    "_OperationBase": "Operation", "OperationBase": "Operation", "_BaseContext": "Context",
    "_Context": "Context", "MlirContext": "Context", "MlirStringRef": "str",
}  # fmt: skip
# Anywhere else, -1 is a count of billions, and the wait for them is no finding.
POSITION = re.compile(r"arg0?|index|pos|position|dim|i")
POSITIONS = [*LITERALS["int"], *choices(("-1", "-1"))]
SEQUENCES = {"list", "List", "Sequence", "Iterable", "tuple", "Tuple"}
BY_PARAMETER_NAME = {"context": "Context", "ctx": "Context", "loc": "Location"}
NOT_SUPPLIED = re.compile(r"file|path|libs|addr|ptr|capsule|^ip$", re.IGNORECASE)


@dataclass
class Argument:
    """One argument's text, and the step's parameters that the text uses."""

    python: str
    params: list[Param] = field(default_factory=list)
    type_name: str = ""  # If it is one variable.


class Supplier:
    def __init__(self, types: Types) -> None:
        self.types = types
        self.by_short_name = {t.name.rpartition(".")[2]: t.name for t in reversed(types.all)}

    def type_named(self, annotation: str) -> str:
        """The catalogue's name for an annotation's class, or the class's own if there is none."""
        name = annotation.rpartition(".")[2]
        name = SYNONYMS.get(name, name)
        bare = re.sub(r"^(Py|Mlir)(?=[A-Z])", "", name)
        for candidate in (name, SYNONYMS.get(bare, bare), bare.replace("Attribute", "Attr")):
            if candidate in self.by_short_name and candidate not in {*LITERALS, *SEQUENCES}:
                return self.by_short_name[candidate]
        return name

    def variable(self, name: str, *type_names: str) -> Argument:
        param = Param(name, types=[self.types[each] for each in type_names])
        return Argument(f"${name}", [param], type_names[0] if len(type_names) == 1 else "")

    def _list(self, name: str, inner: list[str]) -> Argument | None:
        items = [self.type_named(a) for text in inner[:1] for a, _ in alternatives(text)]
        if items and items[0] in LISTS:
            return Argument(f"${name}", [Param(name, choices=LISTS[items[0]])])
        known = [item for item in items if item in self.types]
        if not known and items not in ([], ["object"], ["Any"]):
            return None
        item = self.variable(name, *(known or ["Type", "Attribute", "Location"]))
        lengths = choices(("one", f"[${name}]"), ("none", "[]"), ("two", f"[${name}] * 2"))
        return Argument(f"${name}s", [*item.params, Param(f"{name}s", choices=lengths)])

    def supply(self, parameter: Parameter, name: str) -> Argument | None:
        if parameter.name in BY_PARAMETER_NAME:
            return self.variable(name, BY_PARAMETER_NAME[parameter.name])
        if NOT_SUPPLIED.search(parameter.name):
            return None
        if parameter.variadic:
            return self.variable(name, "Type")
        for outer, inner in alternatives(parameter.annotation):
            kind = self.type_named(outer)
            if kind == "int" and POSITION.fullmatch(parameter.name):
                return Argument(f"${name}", [Param(name, choices=POSITIONS)])
            if kind in LITERALS:
                return Argument(f"${name}", [Param(name, choices=LITERALS[kind])])
            if kind in self.types:
                return self.variable(name, kind)
            if kind in SEQUENCES:
                return self._list(name, inner)
            if kind in ("dict", "Dict", "Mapping"):
                return Argument(f'{{"n": ${name}}}', self.variable(name, "Attribute").params)
            if kind in ("object", "Any", "handle") and not parameter.optional:
                return self.variable(name)
        return None

    def call(self, parameters: tuple[Parameter, ...], everything: bool) -> list[Argument] | None:
        """The required arguments and a context; with `everything`, all that can be supplied."""
        arguments: list[Argument] = []
        for i, parameter in enumerate(parameters):
            wanted = not parameter.optional or everything or parameter.name in BY_PARAMETER_NAME
            argument = self.supply(parameter, f"a{i}") if wanted else None
            room = MAX_PARAMS - 1 - sum(len(each.params) for each in arguments)
            if argument is None or len(argument.params) > room:
                if not parameter.optional:
                    return None
                continue
            if (parameter.optional or parameter.keyword_only) and not parameter.variadic:
                argument.python = f"{parameter.name}={argument.python}"
            arguments.append(argument)
        return arguments
