"""Starts an exploration from programs that somebody wrote or recorded."""

from __future__ import annotations

import ast
import re
import string
from dataclasses import replace

from dangle.inside.entries import MAX_PARAMS, Action

from .explorer import Explorer
from .knowledge import Attempt
from .members import Entry
from .results import Found
from .scenes import Call, Scene, Step, needed_for, types_in
from .values import RELATED, Option

MOST_CHOICES, WRITTEN_ROUNDS = 8, 3
NO_SEEDS = {"private", "slow", "counts"}
VARIABLE = re.compile(r"v\d+")
MOST_CHANGES, LONGEST_SLICE = 6, 24
MOST_FORMS = 4  # Of one entry point's recorded calls.


def _uses_of(number: int, action: Action, type_names: list[str]) -> list[Call]:
    """One for each of its first choices, all varied together."""
    operands = tuple(
        (p.name, type_names[p.types[0]] if p.types else "") for p in action.params if not p.choices
    )
    listed = [
        [at for at, c in enumerate(p.choices) if c.get("enabled", True)]
        for p in action.params
        if p.choices
    ]
    if not all(listed) or not all(key for _, key in operands):
        return []
    calls = []
    for turn in range(min(max(map(len, listed), default=1), MOST_CHOICES)):
        picks = tuple(each[turn % len(each)] for each in listed)
        values = {
            p.name: p.choices[at]["python"]
            for p, at in zip((p for p in action.params if p.choices), picks)
        }
        python = string.Template(
            (action.fast or action.python).replace("$$", "$$$$")
        ).safe_substitute(values)
        result = type_names[action.result] if action.result >= 0 else ""
        calls.append(
            Call(
                action.api[0] if action.api else action.name,
                python,
                operands,
                result,
                number,
                picks,
            )
        )
    return calls


def seed_with_written(explorer: Explorer) -> None:
    """Finds a scene for each action that a profile or the user wrote."""
    resolver, known = explorer.surface.resolver, explorer.known
    names = [each.name for each in resolver.types.all]
    calls = [
        call
        for number, action in enumerate(resolver.actions)
        if not action.missing and action.effect not in ("drop", "collect", "exit")
        and not NO_SEEDS.intersection(action.traits) and "discovered" not in action.traits
        for call in _uses_of(number, action, names)
    ]  # fmt: skip
    for _ in range(WRITTEN_ROUNDS):
        for call in calls:
            if call in known.examples or not explorer.has_time():
                continue
            scenes = [scene for which in range(3) if (scene := _scene_for(explorer, call, which))]
            outcomes = explorer.trials.first_to_return(scenes) if scenes else []
            if not outcomes or outcomes[-1].ending != "returned":
                continue
            scene, outcome = scenes[len(outcomes) - 1], outcomes[-1]
            known.learn(scene, outcome)
            if (
                call.result
                and not outcome.gives_none
                and not resolver.actions[call.written].argument
            ):
                size = outcome.handles[0].size if outcome.handles else -1
                known.learn_handle(scene, Found("{}", call.result, size), outcome)


def _scene_for(explorer: Explorer, call: Call, which: int) -> Scene | None:
    scene: Scene = ()
    variables: list[int] = []
    for _, key in call.operands:
        first = variables[0] if variables else -1
        supplied = explorer.known.supply(scene, key, RELATED, first) if variables else None
        supplied = supplied or explorer.known.supply(scene, key, 0 if variables else which, first)
        if supplied is None:
            return None
        scene = supplied[0]
        variables.append(supplied[1])
    return (*scene, Step(call, tuple(variables)))


class Replay:
    """Runs one recording, statement by statement, and learns each as a call."""

    def __init__(self, explorer: Explorer, forms: dict[str, set[str]]) -> None:
        self.explorer, self.known, self.forms = explorer, explorer.known, forms
        self.scene: Scene = ()
        self.variables: dict[str, int] = {}
        self.changes: set[Call] = set()

    def attempt_for(self, text: str, statement: ast.stmt, assigned: str) -> Attempt | None:
        """In the text, variables become parameters. None if one of them was never made."""
        names = sorted(
            (
                n
                for n in ast.walk(statement)
                if isinstance(n, ast.Name) and VARIABLE.fullmatch(n.id)
            ),
            key=lambda n: (n.lineno, n.col_offset),
        )
        used = list(dict.fromkeys(name.id for name in names if name.id != assigned))
        if not all(name in self.variables for name in used) or len(used) > MAX_PARAMS - 2:
            return None
        kinds = types_in(self.scene)
        receiver = re.match(r"(?:v\d+ = )?(?:del |\w+\()?(v\d+)\b", text)
        parameters = {
            name: "self" if receiver and name == receiver[1] else f"a{at}"
            for at, name in enumerate(used)
        }
        for name in names:
            name.id = "\0" + parameters.get(name.id, "out")
        python = ast.unparse(statement).replace("$", "$$").replace("\0", "$")
        operands = tuple((parameters[name], kinds[self.variables[name]]) for name in used)
        call = Call(self.api_of(python, operands), python, operands)
        return Attempt(
            Entry(call.api, "", "", ()),
            (*self.scene, Step(call, tuple(self.variables[name] for name in used))),
        )

    def api_of(self, python: str, operands: tuple[tuple[str, str], ...]) -> str:
        """As the exploration names it, with the class that defines it."""
        expression = python.rpartition("\n")[2].removeprefix("$out = ")
        if operands and operands[0][0] == "self":
            member = re.match(r"\$self\.(\w+)", expression)
            for key in self.known.lineage(operands[0][1]):
                for entry in self.known.types[key].entries if key in self.known.types else ():
                    head = entry.python.partition("{}")[0]
                    if entry.owner and (
                        entry.name == member[1] if member else expression.startswith(head)
                    ):
                        return entry.api
            return f"{operands[0][1]}.{member[1] if member else '__call__'}"
        path = re.match(r"[\w.]*", expression)
        name = path[0] if path else "call"
        return f"{name}.__init__" if name.rpartition(".")[2][:1].isupper() else name or "call"

    def run(self, source: str) -> tuple[int, int]:
        """How many of its statements worked, and how many there were."""
        worked = total = 0
        before = ""
        for statement in ast.parse(source).body:
            text = ast.unparse(statement)
            is_drop = isinstance(statement, ast.Delete) and isinstance(
                statement.targets[0], ast.Name
            )
            if is_drop or isinstance(statement, (ast.Import, ast.ImportFrom)):
                continue
            if text.startswith(("pathlib.Path(", "def ")):  # It belongs to the next call.
                before += text.replace("$", "$$") + "\n"
                continue
            total += 1
            target = re.match(r"(v\d+) = ", text)
            attempt = self.attempt_for(text, statement, target[1] if target else "")
            worked += bool(attempt and self.take(attempt, before, target[1] if target else ""))
            before = ""
        return worked, total

    def take(self, attempt: Attempt, before: str, assigned: str) -> bool:
        *scene, step = attempt.scene
        call = replace(step.call, python=before + step.call.python)
        trial = needed_for((*scene, Step(call, step.operands)), self.changes, MOST_CHANGES)
        if len(trial) > LONGEST_SLICE:
            trial = needed_for((*scene, Step(call, step.operands)), self.changes, 1)
        outcome = self.explorer.trials.first_to_return([trial])[0]
        for described in outcome.new_types:
            self.explorer.add_type(described)
        if outcome.ending != "returned":
            return False
        found = next((each for each in outcome.handles if each.route == "{}"), None)
        if assigned:
            call = replace(call, result=found.key if found else "object")
            self.variables[assigned] = len(types_in(self.scene))
        if not assigned or outcome.grows or outcome.frees:
            self.changes.add(call)
        self.scene = (*self.scene, Step(call, step.operands))
        whole = (*trial[:-1], Step(call, trial[-1].operands))
        forms = self.forms.setdefault(call.api, set())
        if len(forms) < MOST_FORMS or call.python in forms:
            forms.add(call.python)
            self.known.learn(whole, outcome, varied_form(whole))
        if found and assigned:
            self.known.learn_handle(whole, found, outcome)
        elif call.operands and call in self.changes:
            self.known.add_specimen(whole, trial[-1].operands[0], outcome.size, outcome.held)
        for word in re.findall(r"'([^'\\\n]{1,20})'", step.call.python) if call.operands else ():
            self.known.words[call.operands[0][1]][word] = None
        return True


def varied_form(scene: Scene) -> Attempt | None:
    """A recorded call as one whose arguments were chosen here, if it is a plain call."""
    call = scene[-1].call
    *before, last = call.python.split("\n")
    expression = last.removeprefix("$out = ")
    try:
        node = ast.parse(expression.replace("$$", "\1").replace("$", "_dollar_"), mode="eval").body
    except (SyntaxError, ValueError):
        return None
    if not isinstance(node, ast.Call) or before:
        return None

    def text_of(part: ast.AST) -> str:
        return ast.unparse(part).replace("_dollar_", "$")

    def kind_of(value: ast.expr) -> str:
        if isinstance(value, ast.Constant):
            return {str: "text", bytes: "bytes", int: "int", float: "float", bool: "bool"}.get(
                type(value.value), ""
            )
        kinds = {ast.List: "list", ast.Dict: "dict", ast.Lambda: "callback", ast.Name: "handle"}
        return kinds.get(type(value)) or ("array" if text_of(value).startswith("numpy.") else "")

    arguments = [(text_of(value), value) for value in node.args] + [
        (text_of(each), each.value) for each in node.keywords
    ]
    owner = call.operands[0][1] if call.operands and call.operands[0][0] == "self" else ""
    builds = call.result if call.api.endswith(".__init__") and not owner else ""
    entry = Entry(
        call.api, text_of(node.func) + "({})", owner, (), builds=builds, converts_first=True
    )
    return Attempt(
        entry,
        scene,
        expression,
        tuple((text, Option(text, kind_of(value))) for text, value in arguments),
    )
