"""Starts an exploration from what real programs did with the binding."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from dangle.inside.entries import MAX_PARAMS, DefinitionError

from .explorer import Explorer
from .knowledge import Attempt
from .members import Entry
from .scenes import Call, Scene, Step, needed_for, types_in
from .values import Option

VARIABLE = re.compile(r"v\d+")
MOST_CHANGES, LONGEST_SLICE = 6, 24
MOST_FORMS = 4  # Of one entry point's recorded calls.


class _Inliner(ast.NodeTransformer):
    """A finding's script must stand alone, so data goes back into the statement that takes it."""

    def __init__(self, files: Path) -> None:
        self.files = files

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (
            re.fullmatch(r"recorded\('\w+'\)", ast.unparse(node))
            if isinstance(node.func, ast.Name)
            else None
        ):
            data = (self.files / ast.literal_eval(node.args[0])).read_bytes()
            return ast.copy_location(ast.Constant(data), node)
        return self.generic_visit(node)


def read_recording(file: Path) -> ast.Module:
    try:
        tree: ast.Module = _Inliner(file.parent / "recorded-files").visit(
            ast.parse(file.read_bytes())
        )
    except SyntaxError as error:
        raise DefinitionError(f"recordings/{file.name}:{error.lineno}: {error.msg}") from None
    except FileNotFoundError as error:
        raise DefinitionError(
            f"recordings/{file.name} needs files/{Path(error.filename).name}"
        ) from None
    return tree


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
        used.sort(key=lambda name: parameters[name] != "self")
        operands = tuple((parameters[name], kinds[self.variables[name]]) for name in used)
        call = Call(self.api_of(python, operands), python, operands)
        return Attempt(
            Entry(call.api, "", "", ()),
            (*self.scene, Step(call, tuple(self.variables[name] for name in used))),
        )

    def api_of(self, python: str, operands: tuple[tuple[str, str], ...]) -> str:
        """As the exploration names it, with the class that defines it."""
        expression = python.rpartition("\n")[2].strip().removeprefix("$out = ")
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

    def run(self, source: ast.Module) -> tuple[int, int]:
        """How many of its statements worked, and how many there were."""
        worked = total = 0
        before = ""
        for statement in source.body:
            text = ast.unparse(statement)
            is_drop = isinstance(statement, ast.Delete) and isinstance(
                statement.targets[0], ast.Name
            )
            if (
                is_drop
                or isinstance(statement, (ast.Import, ast.ImportFrom, ast.FunctionDef))
                or text.startswith("with contextlib.")
            ):
                continue
            if text.startswith("pathlib.Path("):  # It belongs to the next call.
                before += text.replace("$", "$$") + "\n"
                continue
            total += 1
            text = text.rpartition("\n")[2].strip()
            target = re.match(r"(v\d+) = ", text)
            attempt = self.attempt_for(text, statement, target[1] if target else "")
            worked += bool(attempt and self.take(attempt, before, target[1] if target else ""))
            before = ""
        return worked, total

    def take(self, attempt: Attempt, before: str, assigned: str) -> bool:
        *scene, step = attempt.scene
        call = step.call._replace(python=before + step.call.python)
        trial = needed_for((*scene, Step(call, step.operands)), self.changes, MOST_CHANGES)
        if len(trial) > LONGEST_SLICE:
            trial = needed_for((*scene, Step(call, step.operands)), self.changes, 2)
        outcome = self.explorer.trials.first_to_return([trial])[0]
        for described in outcome.new_types:
            self.explorer.add_type(described)
        if outcome.ending != "returned":
            return False
        found = next((each for each in outcome.handles if each.route == "{}"), None)
        if assigned:
            call = call._replace(result=found.key if found else "object")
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
