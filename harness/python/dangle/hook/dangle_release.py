"""Rewrites a module so that each variable is dropped right after its last use.

A variable is live where some later statement may read it before it is assigned again. Wherever
that is in doubt it counts as live: a name that a closure mentions is never dropped, nor is any in
a scope that calls `locals` or `eval`.
"""

from __future__ import annotations

import ast

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

SWITCH = "_dangle_releases"  # A builtin; while it is false, the code does as it was written.
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFERRED = (*FUNCTIONS, ast.Lambda, ast.ClassDef, ast.GeneratorExp)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
REFLECTIVE = {"locals", "globals", "eval", "exec"}


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The node and its parts, without the insides of a nested scope."""
    yield node
    if not isinstance(node, DEFERRED):
        for child in ast.iter_child_nodes(node):
            yield from _in_scope(child)


def _names(nodes: Iterable[ast.AST], context: Any = ast.expr_context) -> set[str]:
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _reads(node: ast.AST) -> set[str]:
    parts = list(_in_scope(node))
    augmented = (each.target for each in parts if isinstance(each, ast.AugAssign))
    return _names(parts, ast.Load) | _names(augmented)


def _blocks(statement: ast.stmt) -> Iterator[tuple[ast.AST, str]]:
    if not isinstance(statement, DEFERRED):
        for owner in (
            statement,
            *getattr(statement, "handlers", ()),
            *getattr(statement, "cases", ()),
        ):
            yield from (
                (owner, f) for f in ("body", "orelse", "finalbody") if getattr(owner, f, ())
            )


def _header(statement: ast.stmt) -> list[ast.AST]:
    parts = ast.iter_child_nodes(statement)
    return [it for it in parts if isinstance(it, (ast.expr, ast.withitem))]


def _live_before(statement: ast.stmt, after: set[str]) -> set[str]:
    if isinstance(statement, ast.Assign):
        return (after - _names(statement.targets)) | _reads(statement)
    if isinstance(statement, (*LOOPS, ast.If, ast.With)):
        inside: set[str] = set()
        for each in statement.body[::-1]:
            inside = _live_before(each, inside)
        if isinstance(statement, ast.For):
            inside -= _names(_in_scope(statement.target), ast.Store)
        return after.union(
            inside, *map(_reads, _header(statement) + vars(statement).get("orelse", []))
        )
    return after | _reads(statement)


def _variables(scope: Any) -> set[str]:
    """Those that the scope assigns, and that no other scope can name."""
    parts = [part for statement in scope.body for part in _in_scope(statement)]
    names = _names(parts, ast.Store)
    if isinstance(scope, FUNCTIONS):
        names |= {each.arg for each in ast.walk(scope.args) if isinstance(each, ast.arg)}
    for part in parts:
        if isinstance(part, (ast.Global, ast.Nonlocal)):
            names -= set(part.names)
        elif isinstance(part, ast.comprehension):
            names -= _names(ast.walk(part.target))
    return names


def _droppable(scope: Any) -> set[str]:
    parts = [part for statement in scope.body for part in _in_scope(statement)]
    mentioned = _names(ast.walk(scope))
    calls = (it.func for it in parts if isinstance(it, ast.Call) and not it.args)
    if mentioned & REFLECTIVE or _names(calls) & {"vars", "dir"}:
        return set()
    names = _variables(scope)
    for part in parts:
        if isinstance(part, FUNCTIONS):
            outside = [part.args, *part.decorator_list, *filter(None, [part.returns])]
            names -= _names(ast.walk(part)) - _variables(part)
            names -= _names(each for node in outside for each in ast.walk(node))
        elif isinstance(part, DEFERRED):
            names -= _names(ast.walk(part))
    if isinstance(scope, FUNCTIONS) and "super" in mentioned:  # It reads the first argument.
        names -= {each.arg for each in (scope.args.posonlyargs + scope.args.args)[:1]}
    return {name for name in names if not name.startswith("__")}


class _Scope:
    def __init__(self, scope: Any, is_switched: bool) -> None:
        self.names, self.is_switched = _droppable(scope), is_switched
        scope.body = self.block(scope.body, set())

    def release(self, names: set[str], line: int) -> list[ast.stmt]:
        """An assignment, since `del` would raise for a name that is not bound."""
        if not (dropped := sorted(names & self.names)):
            return []
        [statement] = ast.parse(
            f"if {SWITCH}: " * self.is_switched + " = ".join([*dropped, "None"])
        ).body
        return [ast.increment_lineno(statement, line - 1)]

    def block(
        self, body: list[ast.stmt], beyond: set[str], header: ast.stmt | None = None
    ) -> list[ast.stmt]:
        """`beyond` is live wherever a jump or an exception may lead from the block."""
        result: list[ast.stmt] = []
        live = beyond
        for statement in body[::-1]:
            used = _names(_in_scope(statement))
            before = _live_before(statement, live) | beyond
            around = live
            if isinstance(statement, LOOPS):
                # What a later turn reads. A `for` has computed its iterable once and for all.
                parts = vars(statement)
                turn = {**parts, "iter": ast.Constant(None)} if "iter" in parts else parts
                around = _live_before(type(statement)(**turn), live)
            elif hasattr(statement, "handlers"):
                parts = vars(statement)
                around = live.union(
                    *map(_reads, parts["handlers"] + parts["orelse"] + parts["finalbody"])
                )
            for owner, field in list(_blocks(statement)):
                ahead = around
                if isinstance(owner, ast.ExceptHandler):  # It leads to no other handler.
                    ahead = live.union(*map(_reads, vars(statement)["finalbody"]))
                setattr(owner, field, self.block(getattr(owner, field), ahead, statement))
            if not isinstance(statement, (*JUMPS, ast.Delete)):
                line = statement.end_lineno if any(_blocks(statement)) else statement.lineno
                result += self.release(used - live, line or statement.lineno)
            result.append(statement)
            live = before
        if header:
            used = _names(part for each in _header(header) for part in _in_scope(each))
            result += self.release(used - live, header.lineno)
        return result[::-1]


def release_early(tree: ast.Module, is_main: bool, is_switched: bool = True) -> ast.Module:
    """Only the main module's globals are dropped: any module may import another's."""
    scopes: list[ast.AST] = [node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)]
    # Outer scopes first, before a release can make a name look like an inner scope's own.
    for scope in [tree] * is_main + scopes:
        _Scope(scope, is_switched)
    return tree
