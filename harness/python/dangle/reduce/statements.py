"""Removes statements. A run costs an interpreter's start, so likely guesses come before search."""

from __future__ import annotations

import ast

from dangle.reduce.draft import Draft, binds, children, own_nodes, reads, statements_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BELIEVABLE = 24  # A larger slice is mostly needless, and is searched like the rest.


def keep_slice(draft: Draft) -> None:
    """Tries keeping only what the three lines depend on."""
    needed = _slice(draft, generous=False)
    if _keep_only(draft, needed):
        return
    # A condition depends on values that the slice does not follow.
    branches = [node for node in statements_of(draft.tree) if isinstance(node, ast.If)]
    opened = [draft.replace({node: node.body}) for node in branches if node in needed]
    if not (any(opened) and _keep_only(draft, _slice(draft, generous=False))):
        _keep_only(draft, _slice(draft, generous=True))


def _keep_only(draft: Draft, needed: set[ast.stmt]) -> bool:
    return draft.replace({node: [] for node in _removable(draft, needed)})


def remove_chunks(draft: Draft) -> None:
    """Delta debugging over what looks needless, and then each statement alone."""
    needed = _slice(draft, generous=False)
    if len(needed) > _BELIEVABLE:
        needed = set(draft.sites)
    size = len(_removable(draft, needed))
    while size > 2:
        size = (size + 1) // 2
        _sweep(draft, _removable(draft, needed), size)
    _sweep(draft, statements_of(draft.tree), 1)


def unwrap(draft: Draft) -> None:
    """Puts the body of a loop, branch, `with`, `try` or function in its place."""
    for node in statements_of(draft.tree):
        for field in ("body", "orelse"):
            body = getattr(node, field, None)
            if body and node in statements_of(draft.tree):
                draft.replace({node: _entry_of(node) + body})


def _entry_of(node: ast.stmt) -> list[ast.stmt]:
    """An assignment to a loop's variable, if the body needs one and the loop is a plain count."""
    if isinstance(node, ast.For) and ast.unparse(node.iter).startswith("range("):
        name = ast.unparse(node.target)
        if any(name in reads(child) for child in statements_of(node)):
            return ast.parse(f"{name} = 0").body
    return []


def _removable(draft: Draft, spared: set[ast.stmt]) -> list[ast.stmt]:
    return [node for node in statements_of(draft.tree) if node not in spared]


def _sweep(draft: Draft, nodes: list[ast.stmt], size: int) -> None:
    # From the end, so that a name's uses go before its definition is tried.
    for end in range(len(nodes), 0, -size):
        present = set(statements_of(draft.tree))
        chunk = [node for node in nodes[max(end - size, 0) : end] if node in present]
        if chunk:
            draft.replace({node: [] for node in chunk})


def _slice(draft: Draft, generous: bool) -> set[ast.stmt]:
    """The three lines, what encloses and calls them, and what defines or alters their names.

    If `generous`, any statement that mentions a needed variable is taken to alter it.
    """
    order = statements_of(draft.tree)
    position = {node: index for index, node in enumerate(order)}
    parent = {child: node for node in order for child in children(node)}
    binders: dict[str, list[ast.stmt]] = {}
    readers: dict[str, list[ast.stmt]] = {}
    alterers: dict[str, list[ast.stmt]] = {}
    for node in order:
        for table, found in ((binders, binds), (readers, reads)):
            for name in found(node):
                table.setdefault(name, []).append(node)
        for name in _altered(node, generous):
            alterers.setdefault(name, []).append(node)

    def scopes(node: ast.stmt) -> list[ast.stmt]:
        around = scopes(parent[node]) if node in parent else []
        return [*around, parent[node]] if isinstance(parent.get(node), _DEFINITIONS) else around

    def definition(name: str, user: ast.stmt) -> ast.stmt | None:
        visible = [
            node
            for node in binders.get(name, [])
            if node is not user and set(scopes(node)) <= set(scopes(user))
            if name == getattr(node, "name", name)
            or node in scopes(user)  # Not another's argument.
        ]
        earlier = [node for node in visible if position[node] < position[user]]
        return (earlier or visible)[-1] if visible else None

    needed: set[ast.stmt] = set()
    pending = list(draft.sites)
    for scope in {scope for site in draft.sites for scope in scopes(site)}:
        pending += readers.get(getattr(scope, "name", ""), [])
    while pending:
        node = pending.pop()
        if node in needed:
            continue
        needed.add(node)
        pending += [parent[node]] if node in parent else []
        for name in reads(node):
            source = definition(name, node)
            if source is None:
                continue
            pending.append(source)
            if getattr(source, "name", None) == name:
                pending += statements_of(source)
            elif not isinstance(source, (ast.Import, ast.ImportFrom)):
                pending += [
                    other for other in alterers.get(name, []) if definition(name, other) is source
                ]
    stars = [node for node in order if "*" in binds(node)]
    return needed.union(stars)


def _altered(node: ast.stmt, generous: bool) -> set[str]:
    if isinstance(node, ast.Delete):
        return reads(node)
    if generous:
        return set() if children(node) else reads(node)
    settings = (part for part in own_nodes(node) if isinstance(part, ast.Attribute))
    return {ast.unparse(part.value) for part in settings if isinstance(part.ctx, ast.Store)}
