"""Gives a fragment of a test suite what the suite gave it: imports, and calls of its tests."""

from __future__ import annotations

import ast
import re

from dangle.paste import names, work
from dangle.paste.edits import Edits, with_prelude
from dangle.paste.knowledge import Knowledge
from dangle.paste.names import dotted


class IncompleteError(Exception):
    """The fragment needs something that cannot be supplied."""


def complete(source: str, knowledge: Knowledge, notes: list[str]) -> str:
    """`source` unchanged if it is a whole script."""
    tree = ast.parse(source)
    edits = Edits(source)
    suite = _Suite(tree, edits, knowledge, notes)
    calls = suite.calls()
    source = edits.result()
    if calls:
        source = source.rstrip("\n") + "\n\n\n" + "".join(calls)
        source = _without_unused(knowledge.test_helpers, source)
    return _with_imports(source, knowledge, notes)


class _Suite:
    """Removes what only a test runner understands, and works out the calls that it would make."""

    def __init__(
        self, tree: ast.Module, edits: Edits, knowledge: Knowledge, notes: list[str]
    ) -> None:
        self.tree, self.edits, self.notes = tree, edits, notes
        self.advice, self.frameworks = knowledge.advice, knowledge.test_helpers
        opaque = any(
            not any(each.knows_names_of(module) for each in self.advice)
            for module in names.starred(tree)
        )
        self.missing = set() if opaque else names.missing(tree)
        self.undefined = self.missing - set(knowledge.imports_for(tree))
        self.used = names.used(tree)
        self.fixtures: dict[str, ast.FunctionDef] = {}
        self.undecorated: set[ast.AST] = set()
        self.parameters: dict[ast.AST, list[ast.Call]] = {}

    def calls(self) -> list[str]:
        for node in ast.walk(self.tree):
            if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                self._strip_decorators(node)
        runners = [node for node in self.tree.body if work.starts_runner(node)]
        idle = all(node in runners or work.only_prepares(node) for node in self.tree.body)
        calls = []
        for node in self.tree.body:
            if isinstance(node, ast.ClassDef) and node.name not in self.used:
                calls += self._calls_of_class(node)
            elif isinstance(node, ast.FunctionDef) and self._needs_call(node, idle):
                calls.append(self._call(node, node.name))
                self.notes.append(f"added a call of {node.name}")
        functions = [node for node in self.tree.body if isinstance(node, ast.FunctionDef)]
        if idle and not calls and functions and not any(map(self._may_run, functions)):
            raise IncompleteError(f"nothing calls {functions[-1].name}; add a call of it")
        for runner in runners if calls else []:
            self.edits.remove_lines(runner)
        return calls

    def _strip_decorators(self, node: ast.FunctionDef | ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            name = dotted(decorator.func if isinstance(decorator, ast.Call) else decorator)
            root = name.partition(".")[0]
            if name.endswith("fixture") and isinstance(node, ast.FunctionDef):
                self.fixtures[node.name] = node
                if _yields(node):
                    self.edits.replace(decorator, "contextlib.contextmanager")
                    continue
            elif name.endswith(".parametrize") and isinstance(decorator, ast.Call):
                self.parameters.setdefault(node, []).append(decorator)
            elif root not in self.undefined | self.frameworks:
                continue
            self.edits.remove_lines(decorator)
            self.undecorated.add(node)
            self.notes.append(f"removed the decorator @{name}")

    def _may_run(self, node: ast.FunctionDef) -> bool:
        return node.name in self.used or bool(node.decorator_list)

    def _needs_call(self, node: ast.FunctionDef, idle: bool) -> bool:
        if node.name in self.used or node.name in self.fixtures:
            return False
        if node.decorator_list:
            return node in self.undecorated  # A decorator that is defined may call it.
        return idle and (node.name.startswith("test") or not _required(node))

    def _calls_of_class(self, node: ast.ClassDef) -> list[str]:
        methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
        tests = [method for name, method in methods.items() if name.startswith("test")]
        if not tests:
            return []
        self.notes.append(f"added calls of the tests of {node.name}")
        for base in node.bases:
            if dotted(base).partition(".")[0] in (self.undefined | self.frameworks):
                self.edits.replace(base, "unittest.TestCase")
        if node.bases:
            # debug() runs setUp and the test, and lets exceptions through.
            first = [f"{node.name}.setUpClass()\n"] if "setUpClass" in methods else []
            return first + [f'{node.name}("{test.name}").debug()\n' for test in tests]
        calls = []
        for test in tests:
            calls.append(f"case = {node.name}()\n")
            if "setup_method" in methods:
                argument = f"case.{test.name}" if _required(methods["setup_method"])[1:] else ""
                calls.append(f"case.setup_method({argument})\n")
            calls.append(self._call(test, f"case.{test.name}", bound=True))
        return calls

    def _call(self, node: ast.FunctionDef, callee: str, bound: bool = False) -> str:
        headers: list[str] = []
        given = set()
        for mark in self.parameters.get(node, []):
            if len(mark.args) >= 2:
                listed = re.findall(r"\w+", ast.unparse(mark.args[0]))
                headers.append(f"for {', '.join(listed)} in {ast.unparse(mark.args[1])}:")
                given.update(listed)
        arguments = [
            name if name in given else self._argument(name, node, headers, ())
            for name in _required(node)[bound:]
        ]
        if node in self.undecorated and not arguments:
            headers += [line for each in self.advice for line in each.lost_setting(self.tree)]
        return _nested([*headers, f"{callee}({', '.join(arguments)})"])

    def _argument(
        self, name: str, user: ast.FunctionDef, headers: list[str], chain: tuple[str, ...]
    ) -> str:
        """An expression for the parameter `name`. Adds the `with` lines that it needs."""
        if name == "self":
            return "unittest.TestCase()"
        if name in self.fixtures and name not in chain and len(chain) < 8:
            fixture = self.fixtures[name]
            needs = [
                self._argument(need, fixture, headers, (*chain, name))
                for need in _required(fixture)
            ]
            maker = f"{name}({', '.join(needs)})"
            if not _yields(fixture):
                maker = f"contextlib.nullcontext({maker})"
        elif makers := list(filter(None, (each.fixture(name) for each in self.advice))):
            maker = makers[0]
        else:
            raise IncompleteError(
                f"{user.name} takes the argument `{name}`, which the paste does not supply; "
                f"add a call of {user.name}"
            )
        header = f"with {maker} as the_{name}:"
        if header not in headers:
            headers.append(header)
        return f"the_{name}"


def _nested(lines: list[str]) -> str:
    """Each line is inside those before it that end with a colon."""
    text, depth = "", 0
    for line in lines:
        text += "    " * depth + line + "\n"
        depth += line.endswith(":")
    return text


def _required(node: ast.FunctionDef) -> list[str]:
    arguments = [argument.arg for argument in node.args.posonlyargs + node.args.args]
    return arguments[: len(arguments) - len(node.args.defaults)]


def _yields(node: ast.FunctionDef) -> bool:
    return any(isinstance(part, ast.Yield) for part in ast.walk(node))


def _without_unused(frameworks: frozenset[str], source: str) -> str:
    """The target's interpreter may well have no pytest."""
    tree = ast.parse(source)
    edits = Edits(source)
    used = names.used(tree)
    for node in tree.body:
        if isinstance(node, (ast.Import, ast.ImportFrom)) and not names.bound(node) & used:
            roots = {getattr(node, "module", "") or "", *names.bound(node)}
            if {root.partition(".")[0] for root in roots} & frameworks:
                edits.replace(node, "pass" if ";" in source.split("\n")[node.lineno - 1] else "")
    return edits.result()


def _with_imports(source: str, knowledge: Knowledge, notes: list[str]) -> str:
    tree = ast.parse(source)
    stars = names.starred(tree)
    modules: dict[str, list[str]] = {}
    lines = []
    for _, statement in sorted(knowledge.imports_for(tree).items()):
        head, _, imported = statement.rpartition(" import ")
        if not head:
            lines.append(statement)
        elif head.removeprefix("from ") not in stars:
            modules.setdefault(head, []).append(imported)
    lines += [f"{head} import {', '.join(imported)}" for head, imported in modules.items()]
    notes += [f"added `{line}`" for line in lines]
    return with_prelude(source, lines) if lines else source
