"""Resolves the action definitions against one build: what it has, and what it promises."""

from __future__ import annotations

import importlib
import re
from dataclasses import dataclass, field
from typing import Any, Callable

from . import namespace as namespaces
from .entries import MAX_PARAMS, Action, DefinitionError, Param, Types

TRAITS = {
    "observes",
    "reads",
    "total",
    "traverses",
    "private",
    "slow",
    "reusable",
    "starts",
    "forgets",
    "counts",
}
WORD = re.compile(r"[^\s=#]+")


@dataclass
class Advice:
    """What a more particular profile tells the generic one about its binding."""

    type_names: dict[type, str] = field(default_factory=dict)  # Of the catalogue's own types.
    passed_over: tuple[type, ...] = ()  # Their Python subclasses are not explored.
    left_out: re.Pattern[str] | None = None  # Names that are not to be called.
    inherited: Callable[[str], bool] = lambda api: False  # Whether the package only copied it.
    effect: Callable[[Action], str] = lambda action: "read"
    family: str = ""  # For every new type, if the model knows no other.
    new: set[str] = field(default_factory=set)  # Entry points that the baseline lacks.
    imports_all: bool = False  # Its imports hold all the modules that are worth exploring.


class Resolver:
    def __init__(self, definitions: dict[str, Any]) -> None:
        self.package: str = definitions["package"]
        self.home: str = definitions["home"]  # The package in it that the profile is about.
        self.profiles: list[str] = definitions["profiles"]
        self.options: dict[str, Any] = definitions["options"]
        self.api: list[str] = []
        self.nodes: list[list[int]] = []  # Steps of programs: the node before, action, arguments.
        self.specimens: list[tuple[int, int]] = []  # A node, and a variable with something in it.
        self.notes: list[str] = []  # For the user.
        self.advice = Advice()
        self.watched = ["None", "True", "False", "NotImplemented"]
        self.namespace: namespaces.Namespace = {}
        importlib.import_module(self.package)
        imports = {n: s.replace("$package", self.home) for n, s in definitions["imports"].items()}
        self.imports = {
            n: s for n, s in imports.items() if namespaces.try_import(s, self.namespace)
        }
        self.absent = imports.keys() - self.imports.keys()
        setups = [entry["python"] for entry in definitions["setup"]]
        self.setup = "\n".join(s for s in setups if namespaces.try_import(s, self.namespace))
        namespaces.call_hooks(self.profiles, "prepare", self.namespace)
        self.promises = {
            name: not self.lacks(str(definitions["promises"].get(name, False)))
            for name in ("identity", "guarded")
        }

        self.types = Types()
        for name, entry in sorted(definitions["types"].items(), key=lambda t: "base" in t[1]):
            self.types.add(name, **entry)
        self.choices = {
            name: [{"name": c, "python": c} if isinstance(c, str) else c for c in listed]
            for name, listed in definitions["choices"].items()
        }
        self.studied: set[tuple[str, str]] = set()
        self.actions = []
        for entry in definitions["action"]:
            try:
                self.actions.append(self.action(entry))
            except DefinitionError as error:
                raise DefinitionError(f"{entry['where']}: {error}") from None

    def param(self, text: str) -> Param:
        name, colon, kind = (part.strip() for part in text.partition(":"))
        if not colon or not name.isidentifier() or name in ("out", "body"):
            raise DefinitionError(f"write '{text}' as 'name: Type' or 'name: choices'")
        if kind not in self.choices:
            kinds = [] if kind == "any" else kind.split("|")
            return Param(name, types=[self.types[each.strip()] for each in kinds])
        if (name, kind) not in self.studied:
            self.studied.add((name, kind))
            arguments = name, self.choices[kind], self.namespace
            namespaces.call_hooks(self.profiles, "study_choices", *arguments)
        return Param(name, choices=self.choices[kind])

    def lacks(self, need: str) -> bool:
        try:
            return not eval(need, self.namespace)
        except Exception:
            return True

    def action(self, entry: dict[str, Any]) -> Action:
        plain = (
            "name",
            "python",
            "effect",
            "path",
            "fast",
            "argument",
            "cause",
            "traits",
            "weight",
        )
        action = Action(**{key: entry[key] for key in plain if key in entry})
        action.python = action.python.strip("\n")
        action.params = [self.param(text) for text in entry.get("takes", [])]
        if "gives" in entry:
            action.result = self.types[entry["gives"]]
        needs = entry.get("needs", [])
        action.api = [need for need in needs if re.fullmatch(r"[\w.]+", need)]
        modules = [
            name for name in self.absent if re.search(rf"(?<![\w.$]){name}\.", action.python)
        ]
        action.missing = ", ".join([need for need in needs if self.lacks(need)] or sorted(modules))
        check(action)
        return action


def check(action: Action) -> None:
    for name in [action.name, *(c["name"] for p in action.params for c in p.choices)]:
        if not WORD.fullmatch(name):
            raise DefinitionError(f"the name '{name}' must be one word, without = or #")
    if len(action.params) > MAX_PARAMS:
        raise DefinitionError(f"an action takes at most {MAX_PARAMS} arguments")
    for trait in set(action.traits) - TRAITS:
        raise DefinitionError(f"unknown trait '{trait}'; choose from {', '.join(sorted(TRAITS))}")
    if action.result >= 0 and "$out" not in action.python and not action.argument:
        raise DefinitionError("an action that gives something must assign $out")

    values = {"body": "pass", **({"out": "out"} if action.result >= 0 else {})}
    values.update({p.name: p.choices[0]["python"] if p.choices else "x" for p in action.params})

    def fill(match: re.Match[str]) -> str:
        if match[1] != "$" and match[1] not in values:
            raise DefinitionError(f"it uses ${match[1]}, which it neither takes nor gives")
        return "S" if match[1] == "$" else re.sub(r"\$(\$|\w*)", "x", values[match[1]])

    try:
        code = re.sub(r"\$(\$|\w*)", fill, action.python)
        compile(code, action.name, "eval" if "observes" in action.traits else "exec")
    except SyntaxError as error:
        raise DefinitionError(f"its Python is not valid: {error.msg}") from None
