"""The script being reduced: a tree that is changed in place, and changed back if that fails."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Callable, Optional

from dangle.paste import names

# Takes a script and its number of statements. Gives the lines that allocated, freed and used the
# object (0 where there is none) if the script fails as it should, and otherwise None.
Oracle = Callable[[str, int], Optional[Sequence[int]]]

_HEADER = re.compile(r"# (?:cause|verdict): .*\n")
_BODIES = ("body", "orelse", "finalbody")


def bodies(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """The node's own lists of statements, each as its owner and field."""
    for owner in [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]:
        yield from ((owner, field) for field in _BODIES if getattr(owner, field, None))


def children(node: ast.AST) -> list[ast.stmt]:
    return [child for owner, field in bodies(node) for child in getattr(owner, field)]


def statements_of(node: ast.AST) -> list[ast.stmt]:
    """At any depth, in the order of the text."""
    return [part for child in children(node) for part in (child, *statements_of(child))]


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement, without the statements inside it."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield from own_nodes(child)


def reads(node: ast.stmt) -> set[str]:
    found = (part for part in own_nodes(node) if isinstance(part, ast.Name))
    return {part.id for part in found if not isinstance(part.ctx, ast.Store)}


def binds(node: ast.stmt) -> set[str]:
    found = {getattr(node, "name", "")} - {""}
    for part in own_nodes(node):
        if isinstance(part, (ast.Name, ast.alias, ast.arg)):
            found |= names.bound(part)
    return found


def is_use(node: ast.stmt) -> bool:
    """Whether the failure is at this statement. A script without it is not worth a run."""
    return bool(vars(node).get("is_use"))


def mark_use(node: ast.stmt, flag: bool) -> None:
    vars(node)["is_use"] = flag  # On the node, so that a copy has it too.


class Draft:
    def __init__(self, source: str, oracle: Oracle) -> None:
        self.tree = ast.parse(source)
        self.source = source  # The smallest that is known to fail.
        self.sites: list[ast.stmt] = []  # Of the three lines.
        self._has_use = False
        self._header = "".join(_HEADER.findall(source[:1000]))
        self._given = names.missing(self.tree)  # By `import *`, or never reached.
        self._oracle = oracle
        self._tried: set[int] = set()

    def submit(self) -> bool:
        """Whether the tree, as it is now, fails. If so it is the new smallest."""
        present = statements_of(self.tree)
        if self._has_use and not any(map(is_use, present)):
            return False
        source = self._header + _render(self.tree)
        if hash(source) in self._tried:
            return False
        self._tried.add(hash(source))
        try:
            compile(source, "script", "exec", dont_inherit=True)
        except SyntaxError:
            return False
        lines = self._oracle(source, len(present))
        if lines is None:
            return False
        self.source = source
        placed = list(zip(present, statements_of(ast.parse(source))))

        def at(line: int) -> ast.stmt | None:
            around = (node for node, copy in placed[::-1] if _spans(copy, line))
            return next(around, None)

        self.sites = [node for node in map(at, lines) if node]
        use = at(lines[-1])
        self._has_use = use is not None
        for node in present:
            mark_use(node, node is use)
        return True

    def replace(self, replacements: Mapping[ast.stmt, list[ast.stmt]]) -> bool:
        """Tries the change, without the statements that it leaves with an undefined name."""
        owners = [self.tree, *statements_of(self.tree)]
        saved = [(*body, getattr(*body)) for node in owners for body in bodies(node)]
        while replacements:
            _substitute(self.tree, replacements)
            lost = names.missing(self.tree) - self._given
            replacements = {node: [] for node in statements_of(self.tree) if reads(node) & lost}
        if self.submit():
            return True
        for owner, field, body in saved:
            setattr(owner, field, body)
        return False

    def assign(self, values: Mapping[ast.Constant, str | int]) -> bool:
        """Tries other values for these constants."""
        saved = {node: node.value for node in values}
        for node, value in values.items():
            node.value = value
        if self.submit():
            return True
        for node, old in saved.items():
            node.value = old
        return False


def _spans(node: ast.stmt, line: int) -> bool:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return bool(first <= line <= (node.end_lineno or 0))


def _substitute(node: ast.AST, replacements: Mapping[ast.stmt, list[ast.stmt]]) -> None:
    for owner, field in list(bodies(node)):
        body = [new for old in getattr(owner, field) for new in replacements.get(old, [old])]
        if not body and field != "orelse" and not isinstance(owner, ast.Module):
            body = [ast.Pass()]
        setattr(owner, field, body)
        for child in body:
            _substitute(child, replacements)


def strings_of(tree: ast.AST) -> list[ast.Constant]:
    """The string literals, apart from docstrings and the pieces of f-strings."""
    nodes = list(ast.walk(tree))
    fixed = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    fixed |= {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in fixed)
    return [node for node in constants if isinstance(node.value, str)]


def _render(tree: ast.Module) -> str:
    """As `ast.unparse`, but a string of several lines stays on several lines."""
    texts = {node: str(node.value) for node in strings_of(tree)}
    texts = {
        node: text
        for node, text in texts.items()
        if "\n" in text.strip() and text.replace("\n", "").isprintable()
        if "\\" not in text and '"""' not in text and not text.endswith('"')
    }
    for number, node in enumerate(texts):
        node.value = f"\0{number}\0"
    source = ast.unparse(tree)
    for node, text in texts.items():
        source = source.replace(repr(node.value), f'"""{text}"""', 1)
        node.value = text
    return source + "\n"
