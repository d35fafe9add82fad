"""Joins the files of a user's program into one script, with only the tests that ran."""

from __future__ import annotations

import ast
from pathlib import Path

from dangle.hook.dangle_release import release_early
from dangle.paste.names import dotted

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Module(ast.NodeTransformer):
    """Its globals become the script's, under new names where another module has taken theirs."""

    def __init__(self, joiner: _Joiner, name: str, tree: ast.Module) -> None:
        self.joiner, self.name = joiner, name
        self.renamed: dict[str, str] = {}
        self.modules: dict[str, str] = {}  # The user's, by what this one calls them.
        for statement in tree.body:
            stored = (
                [statement.name]
                if isinstance(statement, DEFINITIONS)
                else [
                    node.id
                    for node in ast.walk(statement)
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
                ]
            )
            for each in stored:
                if each not in self.renamed:
                    self.renamed[each] = joiner.free_name(each)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        others = [each for each in node.names if not self.joiner.include(each.name)]
        for each in node.names:
            if each not in others:
                self.modules[each.asname or each.name] = each.name
        return [ast.Import(others)] if others else [ast.Pass()]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if node.module == "__future__":
            self.joiner.futures.append(node)
            return ast.Pass()
        words = self.name.split(".")
        is_package = self.joiner.files[self.name].endswith("__init__.py")
        home = words[: len(words) + is_package - node.level] if node.level else []
        source = ".".join([*home, *filter(None, [node.module])])
        is_ours = self.joiner.include(source)
        for each in node.names:
            inner = f"{source}.{each.name}".lstrip(".")
            if self.joiner.include(inner):
                self.modules[each.asname or each.name], is_ours = inner, True
            elif is_ours and each.name == "*":
                self.renamed = {**self.joiner.modules[source].renamed, **self.renamed}
            elif is_ours:
                theirs = self.joiner.modules[source].renamed
                self.renamed[each.asname or each.name] = theirs.get(each.name, each.name)
        return ast.Pass() if is_ours else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if module := self.modules.get(dotted(node.value)):
            return ast.Name(self.joiner.modules[module].renamed.get(node.attr, node.attr), node.ctx)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == "__name__" and self.name != "__main__":
            return ast.Constant(self.name)
        return ast.Name(self.renamed.get(node.id, node.id), node.ctx)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.arg = self.renamed.get(node.arg, node.arg)
        return self.generic_visit(node)

    def visit_Global(self, node: ast.Global) -> ast.AST:
        return ast.Global([self.renamed.get(name, name) for name in node.names])

    def body_of(self, tree: ast.Module) -> list[ast.stmt]:
        for statement in tree.body:
            if isinstance(statement, DEFINITIONS):
                statement.name = self.renamed[statement.name]
        self.generic_visit(tree)
        return [each for each in tree.body if not isinstance(each, ast.Pass)]


class _Joiner:
    def __init__(self, files: dict[str, str], tests: list[str], releases: bool) -> None:
        self.files, self.releases = files, releases
        # The words of pytest's "a/b.py::Class::test[1]", or of unittest's "b.Class.test".
        self.tests = [
            set(test.partition("[")[0].replace("::", ".").replace("/", ".").split("."))
            for test in tests
        ]
        self.modules: dict[str, _Module] = {}
        self.taken: set[str] = set()
        self.futures: list[ast.stmt] = []
        self.body: list[ast.stmt] = []

    def free_name(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def tests_in(self, name: str) -> list[set[str]]:
        return [words for words in self.tests if {Path(self.files[name]).stem, name} & words]

    def drop_other_tests(self, owner: ast.Module | ast.ClassDef, ran: list[set[str]]) -> None:
        kept = []
        for node in owner.body:
            if isinstance(node, ast.ClassDef):
                self.drop_other_tests(node, [words for words in ran if node.name in words])
            elif isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                if not any(node.name in words for words in ran):
                    continue
                # With a test runner's decorator, dangle.paste adds a call of it.
                node.decorator_list.append(ast.parse("pytest.mark.ran", mode="eval").body)
            kept.append(node)
        owner.body = kept or [ast.Pass()]

    def include(self, name: str) -> bool:
        """Whether it is one of the user's. What it imports comes before it."""
        if name in self.files and name not in self.modules:
            self.include(name.rpartition(".")[0])
            tree = ast.parse(Path(self.files[name]).read_bytes())
            if self.tests:
                self.drop_other_tests(tree, self.tests_in(name))
            if self.releases:
                release_early(tree, name == "__main__", is_switched=False)
            self.modules[name] = _Module(self, name, tree)
            body = self.modules[name].body_of(tree)
            self.body += body
        return name in self.files


def bundle(files: dict[str, str], tests: list[str], releases: bool) -> str:
    """`files` has each module's path, in the order of their loading. Empty if one is unreadable."""
    joiner = _Joiner(files, tests, releases)
    try:
        for name, path in files.items():
            if name == "__main__" or Path(path).name == "conftest.py" or joiner.tests_in(name):
                joiner.include(name)
    except (OSError, SyntaxError):
        return ""
    return (
        ast.unparse(ast.fix_missing_locations(ast.Module(joiner.futures + joiner.body, []))) + "\n"
    )
