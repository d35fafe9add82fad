"""Starts an exploration from what real programs did with the binding."""

from __future__ import annotations

import ast
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from dangle.inside.entries import MAX_PARAMS, DefinitionError

from .caller import Caller
from .knowledge import Attempt
from .members import Entry
from .scenes import Call, Scene, Specimen, Step, needed_for, types_in
from .trials import Outcome
from .values import HANDLE, Option

VARIABLE = re.compile(r"v\d+")
SWITCH = re.compile(r"\w+=(?:True|False)\b")
MOST_OPTIONS = 12
MOST_CHANGES, LONGEST_SLICE = 6, 24
MOST_FORMS, MOST_TRIALS = 4, 12  # Of one entry point's recorded calls.
# Past these, a scene would slow every program that begins with it, and so serves only a call that
# has no other.
HEAVY_BYTES, HEAVY_TEXT, SLOW_SECONDS = 1 << 18, 1 << 14, 0.02
MOST_BYTES = 1 << 24
LITERAL_KINDS = {str: "text", bytes: "bytes", int: "int", float: "float", bool: "bool"}
NODE_KINDS = {ast.List: "list", ast.Dict: "dict", ast.Lambda: "callback", ast.Name: "handle"}
MAKER_KINDS = {"numpy": "array", "io": "file", "bytearray": "bytearray"}


class Recording(ast.NodeTransformer):
    def __init__(self, file: Path) -> None:
        self.file = file
        self.size = file.stat().st_size
        self.names: set[str] = set()  # Of the members that it uses.
        try:
            self.body: list[ast.stmt] = self.visit(ast.parse(file.read_bytes())).body
        except (SyntaxError, ValueError) as error:
            raise DefinitionError(f"recordings/{file.name} is damaged: {error}") from None

    def imports(self) -> list[str]:
        return [each.name for it in self.body if isinstance(it, ast.Import) for each in it.names]

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.names.add(node.attr)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """A finding's script must stand alone, so data goes back into the statement."""
        if not (isinstance(node.func, ast.Name) and node.func.id == "recorded" and node.args):
            self.generic_visit(node)
            maker = node.func
            if isinstance(maker, ast.Attribute) and maker.attr == "decode" and not node.args:
                data = getattr(maker.value, "value", None)
                if isinstance(data, bytes):
                    return ast.copy_location(ast.Constant(data.decode(errors="replace")), node)
            return node
        name = Path(str(ast.literal_eval(node.args[0]))).name
        try:
            data = (self.file.parent / "recorded-files" / name).read_bytes()
        except OSError:
            raise DefinitionError(f"recordings/{self.file.name} needs files/{name}") from None
        self.size += len(data)
        return ast.copy_location(ast.Constant(data), node)


def most_telling_first(recordings: list[Recording]) -> Iterator[Recording]:
    """Next comes the one with most new names for its size, so that a time limit loses least."""
    seen: Counter[str] = Counter()

    def cost(recording: Recording) -> float:
        news = sum(0.2 ** min(seen[name], 20) for name in sorted(recording.names))
        return (2000 + recording.size) / (news + 1e-9)

    waiting = [(cost(each), at) for at, each in enumerate(recordings)]
    heapq.heapify(waiting)
    while waiting:
        earlier, at = heapq.heappop(waiting)
        if (now := cost(recordings[at])) > earlier:
            heapq.heappush(waiting, (now, at))
        else:
            seen.update(recordings[at].names)
            yield recordings[at]


class Replay:
    """Runs recordings, statement by statement, and learns each as a call."""

    def __init__(self, caller: Caller) -> None:
        self.caller, self.known = caller, caller.known
        self.forms: dict[tuple[str, bool], set[str]] = defaultdict(set)
        self.options: dict[str, set[str]] = defaultdict(set)
        self.tried: Counter[tuple[object, ...]] = Counter()
        self.idle: set[str] = set()  # Entry points that were seen to change nothing.
        self.changes: set[Call] = set()
        self.worked = self.failed = 0
        self.scene: Scene = ()
        self.variables: dict[str, int] = {}

    def entry_of(self, expression: str, owner: str) -> Entry:
        """As the exploration has it, with the class that defines it."""
        named = re.match(r"(?:del )?\$self\.(\w+)", expression)
        path = "" if owner else expression.partition("(")[0]
        entries = self.known.entries
        if owner:
            types = (self.known.types.get(key) for key in self.known.lineage(owner))
            entries = [entry for each in types if each for entry in each.entries if entry.owner]
        for entry in entries:
            head = entry.python.partition("{}")[0]
            if named:
                is_it = entry.name == named[1]
            else:
                is_it = expression.startswith(head) if owner else head == path + "("
            if is_it:
                return entry
        api = f"{owner}.{named[1] if named else '__call__'}" if owner else path
        return Entry(api if re.fullmatch(r"\S{1,200}", api) else "call", "", owner, ())

    def step_for(self, statement: ast.stmt, before: str) -> tuple[Step, Entry, str] | None:
        """With the variable that it assigns. None if it takes one that was never made."""
        inner = statement.body[-1] if isinstance(statement, ast.With) else statement
        target = inner.targets[0] if isinstance(inner, ast.Assign) else None
        assigned = target.id if isinstance(target, ast.Name) else ""
        names = [
            n for n in ast.walk(statement) if isinstance(n, ast.Name) and VARIABLE.fullmatch(n.id)
        ]
        names.sort(key=lambda name: (name.lineno, name.col_offset))
        used = list(dict.fromkeys(name.id for name in names if name is not target))
        if not all(name in self.variables for name in used) or len(used) > MAX_PARAMS - 2:
            return None
        receiver = re.match(r"(?:v\d+ = )?(?:del |\w+\()?(v\d+)\b(?! = )", ast.unparse(inner))
        has_receiver = bool(receiver and receiver[1] in used)
        if receiver and has_receiver:
            used.sort(key=lambda name: name != receiver[1])
        parameters = {
            name: f"a{at}" if at or not has_receiver else "self" for at, name in enumerate(used)
        }
        for name in names:
            name.id = "\0" + ("out" if name is target else parameters[name.id])
        if isinstance(inner, ast.Expr):  # What it gives tells a getter from a change.
            inner.value = ast.NamedExpr(ast.Name("\1"), inner.value)
        python = ast.unparse(statement).replace("$", "$$").replace("\0", "$")
        python = re.sub("\\(\1 := (.*)\\)$", r"$out = \1", python)
        kinds = types_in(self.scene)
        operands = tuple((parameters[name], kinds[self.variables[name]]) for name in used)
        expression = python.rpartition("\n")[2].strip().removeprefix("$out = ")
        entry = self.entry_of(expression, operands[0][1] if has_receiver else "")
        call = Call(entry.api, before + python, operands)
        return Step(call, tuple(self.variables[name] for name in used)), entry, assigned

    def run(self, recording: Recording) -> None:
        self.scene, self.variables, before = (), {}, ""
        for statement in recording.body:
            if isinstance(statement, (ast.Import, ast.ImportFrom, ast.FunctionDef)):
                continue
            text = ast.unparse(statement)
            if text.startswith("pathlib.Path("):  # It belongs to the next call.
                before += text.replace("$", "$$") + "\n"
                continue
            # The sweeps make drops and failing calls of their own.
            if not re.match(r"del v\d+$|with contextlib\.", text):
                made = self.step_for(statement, before)
                has_worked = bool(made and self.take(*made))
                self.worked, self.failed = self.worked + has_worked, self.failed + (not has_worked)
            before = ""

    def take(self, step: Step, entry: Entry, assigned: str) -> bool:
        call, kinds = step.call, (step.call.api, step.call.operands)
        self.tried[kinds] += 1
        if not assigned and call.api in self.idle and self.tried[kinds] > MOST_TRIALS:
            return True
        for most_changes in (MOST_CHANGES, 2):
            trial = needed_for((*self.scene, step), self.changes, most_changes)
            if len(trial) <= LONGEST_SLICE:
                break
        outcome = self.caller.first_to_return([trial])[0]
        found = next((each for each in outcome.handles if each.route == "{}"), None)
        if assigned and outcome.ending == "returned":
            call = call._replace(result=found.key if found else "object")
        else:
            call = call._replace(python=call.python.replace("$out = ", "", 1))
        whole = (*trial[:-1], Step(call, trial[-1].operands))
        if outcome.ending == "crashed" and not self.caller.mishaps[call.api]:
            self.caller.mishaps[call.api] += 1
            self.known.learn(whole, outcome)
        if outcome.ending != "returned" or outcome.held > MOST_BYTES:
            return outcome.ending == "returned"
        if assigned:
            self.variables[assigned] = len(types_in(self.scene))
        if outcome.grows or outcome.frees or (outcome.gives_none and not assigned):
            self.changes.add(call)
            self.idle.discard(call.api)
        elif self.tried[kinds] == 1:
            self.idle.add(call.api)
        self.scene = (*self.scene, Step(call, step.operands))
        self.learn(whole, entry, outcome)
        return True

    def is_set_up_anew(self, scene: Scene) -> bool:
        """Whether the last step changes an object that was made with an option new to that call."""
        makers = (step.call.python for step in scene[:-1] if step.call.result)
        options = {word for python in makers for word in SWITCH.findall(python)}
        seen = self.options[scene[-1].call.api]
        is_new = len(seen) < MOST_OPTIONS and not options <= seen
        seen |= options
        return is_new

    def learn(self, scene: Scene, entry: Entry, outcome: Outcome) -> None:
        call, known = scene[-1].call, self.known
        is_heavy = (
            outcome.held > HEAVY_BYTES
            or outcome.seconds > SLOW_SECONDS
            or sum(len(step.call.python) for step in scene) > HEAVY_TEXT
        )
        is_change = bool(entry.owner) and not call.result and outcome.frees and not is_heavy
        forms = self.forms[call.api, outcome.frees]
        if is_change and (self.is_set_up_anew(scene) or not forms):
            known.fragile.append(Specimen(scene[:-1], scene[-1].operands[0]))
            known.movers.add(call)
            forms.add(call.python)
        if not forms or (not is_heavy and (len(forms) < MOST_FORMS or call.python in forms)):
            forms.add(call.python)
            if not is_heavy or call not in known.examples:
                known.learn(scene, outcome, _as_attempt(scene, entry))
        found = next((each for each in outcome.handles if each.route == "{}"), None)
        if found and call.result and not (is_heavy and known.specimens.get(found.key)):
            known.learn_handle(scene, found, outcome)
        elif call.operands and call in self.changes and not is_heavy:
            known.add_specimen(scene, scene[-1].operands[0], outcome.size, outcome.fullness)
        last_line = call.python.rpartition("\n")[2]
        for word in re.findall(r"(?<!b)'([^'\\\n$, ]{1,20})'", last_line) if entry.owner else ():
            known.words[call.operands[0][1]][word] = None


def _as_attempt(scene: Scene, entry: Entry) -> Attempt | None:
    """A recorded call as one whose arguments were chosen here, so that they can be varied."""
    call = scene[-1].call
    before, _, last = call.python.rpartition("\n")
    expression = last.removeprefix("$out = ")
    if "$$" in expression or last.startswith(" "):
        return None
    try:
        node = ast.parse(expression.replace("$", "_dollar_"), mode="eval").body
    except SyntaxError:
        return None
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return None

    def text_of(part: ast.AST) -> str:
        return ast.unparse(part).replace("_dollar_", "$")

    def option_for(value: ast.expr, before: str) -> Option:
        text = text_of(value)
        kind = NODE_KINDS.get(type(value)) or MAKER_KINDS.get(re.split("[.(]", text)[0], "")
        if isinstance(value, ast.Constant):
            kind = LITERAL_KINDS.get(type(value.value), "")
        keys = [dict(call.operands)[name] for name in re.findall(r"\$(\w+)", text)]
        return Option(re.sub(r"\$\w+", HANDLE, text), kind, "".join(keys[:1]), before=before)

    given = [(each, each) for each in node.args] + [(each, each.value) for each in node.keywords]
    arguments = tuple(
        (text_of(whole), option_for(value, before if at == 0 else ""))
        for at, (whole, value) in enumerate(given)
    )
    plain = Entry(
        call.api,
        text_of(node.func) + "({})",
        entry.owner and call.operands[0][1],
        (),
        entry.is_native,
        builds=entry.builds and call.result,
        converts_first=entry.converts_first,
    )
    return Attempt(plain, scene, expression, arguments)


def seed_with_recordings(caller: Caller, recordings: list[Recording], deadline: float) -> str:
    """`deadline` is on the clock of the trials. Returns a note for the user."""
    replay, done = Replay(caller), 0
    for recording in most_telling_first(recordings):
        if caller.trials.seconds() > deadline:
            break
        replay.run(recording)
        done += 1
    total = replay.worked + replay.failed
    return f"{replay.worked} of {total} calls replayed, in {done} of {len(recordings)} recordings"
