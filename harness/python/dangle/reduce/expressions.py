"""Rewrites that free further statements for removal: trimming a line, and inlining."""

from __future__ import annotations

import ast
import builtins
import copy

from dangle.paste import names
from dangle.reduce.draft import Draft, binds, children, is_use, mark_use, own_nodes, statements_of

_TRIES_PER_LINE = 4


def simplify(draft: Draft) -> None:
    for rewrite in (_trim, _inline_call, _inline_name):
        index = 0
        while index < len(order := statements_of(draft.tree)):
            if children(order[index]) or not rewrite(draft, order[index]):
                index += 1


def _variables(node: ast.AST) -> set[str]:
    return names.used(node) - set(dir(builtins))


def _trim(draft: Draft, node: ast.stmt) -> bool:
    """`seen[str(value.type)] += 1` becomes `str(value.type)`, which needs no `seen`."""
    if node not in draft.sites or binds(node):
        return False
    parts = [
        part
        for part in own_nodes(node)
        if isinstance(part, (ast.Call, ast.Attribute, ast.Subscript))
        and set() < _variables(part) < _variables(node)
    ]
    for part in parts[:_TRIES_PER_LINE]:
        trimmed = ast.parse(ast.unparse(part)).body[0]
        mark_use(trimmed, is_use(node))
        if draft.replace({node: [trimmed]}):
            return True
    return False


def _uses_of(name: str, tree: ast.AST) -> list[ast.Name]:
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return [node for node in found if node.id == name and not isinstance(node.ctx, ast.Store)]


def _inline_call(draft: Draft, node: ast.stmt) -> bool:
    """Puts a function's body where its only call is."""
    if not isinstance(node, (ast.Assign, ast.Expr)):
        return False
    call = node.value
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.keywords:
        return False
    for function in statements_of(draft.tree):
        if not isinstance(function, ast.FunctionDef) or function.name != call.func.id:
            continue
        if len(_uses_of(function.name, draft.tree)) > 1 or node in statements_of(function):
            return False
        given = zip(
            (parameter.arg for parameter in function.args.args), map(ast.unparse, call.args)
        )
        body = ast.parse(
            "\n".join(f"{name} = {value}" for name, value in given if name != value)
        ).body
        body += copy.deepcopy(function.body)
        if isinstance(last := body[-1], ast.Return) and last.value:
            result = copy.copy(node)
            result.value = last.value
            mark_use(result, is_use(node) or is_use(last))
            body[-1] = result
        return draft.replace({function: [], node: body})
    return False


class _Substitute(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self.name, self.value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self.value) if node.id == self.name else node


def _inline_name(draft: Draft, node: ast.stmt) -> bool:
    """Removes a second name for a variable, or a name that is read once and saves no call."""
    if not (isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)):
        return False
    name, value = node.targets[0].id, node.value
    if isinstance(value, ast.Name) and value.id == name:
        return False
    order = statements_of(draft.tree)
    if sum(name in binds(other) for other in order) > 1:
        return False
    uses = _uses_of(name, draft.tree)
    users = [other for other in order if any(part in uses for part in own_nodes(other))]
    if isinstance(value, ast.Constant):
        worthwhile = len(uses) == 1 and "\n" not in str(value.value).strip()
    else:
        # The three lines stay as they are, since they are the explanation.
        is_path = not any(isinstance(part, ast.Call) for part in ast.walk(value))
        once = len(uses) == 1 and is_path and not set(users) & set(draft.sites)
        worthwhile = isinstance(value, ast.Name) or once
    if not worthwhile or any(node in statements_of(user) for user in users):
        return False
    substitute = _Substitute(name, value)
    return draft.replace(
        {node: [], **{user: [substitute.visit(copy.deepcopy(user))] for user in users}}
    )
