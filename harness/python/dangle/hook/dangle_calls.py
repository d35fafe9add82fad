"""Turns each call that the tap shows into a statement, and follows the objects that they give."""

from __future__ import annotations

import ctypes
import sys

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any, Protocol

    from dangle.hook.dangle_literals import InexpressibleError, Literals

    class Listener(Protocol):
        def began(self, statement: Statement) -> None: ...
        def ended(self, statement: Statement, form: tuple[object, ...]) -> None: ...
        def bound(self, statement: Statement) -> None: ...
        def died(self, statement: Statement) -> None: ...
        def left_out(self, reason: str) -> None: ...
else:
    from dangle_literals import InexpressibleError, Literals

CALL, GET, SET, INIT, NEW = range(5)  # Purpose in tap/entries.h
PLAIN = frozenset((type(None), bool, int, float, complex, str, bytes))
COMPARISONS = ("<", "<=", "==", "!=", ">", ">=")
BUILTINS = {"__len__": "len", "__iter__": "iter", "__next__": "next", "__repr__": "repr", "__str__": "str", "__hash__": "hash", "__bool__": "bool", "__buffer__": "memoryview"}  # fmt: skip
MOST_RESULTS = 512  # Handles that are followed in one list.


class Statement:
    """`v{number} = {expression}`, where the expression is inside any `with` block of `blocks`."""

    __slots__ = (
        "before",
        "blocks",
        "changes",
        "died",
        "expression",
        "form",
        "gives",
        "is_view",
        "number",
        "operands",
        "raised",
        "size",
    )

    def __init__(self, number: int, expression: str, operands: tuple[Statement, ...]) -> None:
        self.number, self.expression, self.operands = number, expression, operands
        self.before: tuple[str, ...] = ()
        self.blocks: tuple[Statement, ...] = ()
        self.gives = self.raised = False
        self.is_view = False  # It gives memory that is read without a call of the binding.
        self.died = 0  # The number of the first statement after its object's death.
        # These are the listener's.
        self.changes: list[Statement] = []
        self.size, self.form = 1, -1

    def source(self) -> str:
        text = f"v{self.number} = {self.expression}" if self.gives else self.expression
        if self.blocks:
            text = f"with {', '.join(f'v{each.number}' for each in self.blocks)}:\n    {text}"
        return "\n".join((*self.before, text))


class Calls:
    """Knows objects by their address alone, and so keeps none alive."""

    def __init__(
        self, library: Any, packages: set[str], listener: Listener, also_before: bool
    ) -> None:
        self.library, self.listener, self.also_before = library, listener, also_before
        self.literals = Literals(lambda name: name.partition(".")[0] in packages, self.variable_for)
        self.living: dict[int, list[Statement]] = {}  # All that gave the object, the first first.
        self.entries: dict[int, tuple[str, int, bool]] = {}
        self.callees: dict[str, str] = {}
        self.entered: list[tuple[str, Statement]] = []
        self.running: list[Statement | None] = []
        self.operands: list[Statement] = []
        self.count = 0
        self.deaths = ctypes.c_uint.in_dll(library, "dangle_tap_deaths_waiting")
        library.dangle_tap_next_death.restype = ctypes.c_ulong
        library.dangle_tap_entry_name.restype = ctypes.c_char_p
        library.dangle_tap_observe(ctypes.py_object(self.observe), also_before)

    def variable_for(self, value: object) -> str:
        givers = self.living.get(id(value))
        if not givers:
            return ""
        self.operands.append(givers[0])
        return f"v{givers[0].number}"

    def bury(self) -> None:
        while address := self.library.dangle_tap_next_death():
            # Where some were lost, any address may have been used again.
            dead = (
                [s for each in self.living.values() for s in each]
                if address == 1
                else self.living.pop(address, [])
            )
            if address == 1:
                self.living.clear()
            for statement in dead:
                statement.died = self.count + 1
                self.listener.died(statement)

    def callee(self, name: str) -> str:
        """A path to a function or a class, from the name that the tap has for it."""
        if name not in self.callees:
            words = name.split(".")
            start = next(
                (n for n in range(len(words) - 1, 0, -1) if ".".join(words[:n]) in sys.modules), 0
            )
            module = ".".join(words[:start])
            holder = getattr(sys.modules.get(module), words[start], None)
            if holder is None:
                raise InexpressibleError("an entry point that no module names")
            self.callees[name] = ".".join(
                [self.literals.path_of(holder, module, words[start]), *words[start + 1 :]]
            )
        return self.callees[name]

    def expression(
        self,
        name: str,
        purpose: int,
        has_owner: bool,
        given: tuple[Any, ...],
        named: dict[str, Any] | None,
    ) -> str:
        of = self.literals.of
        owner, _, member = name.rpartition(".")
        builds = purpose == NEW or (
            purpose == INIT and member == "__init__" and id(given[0]) not in self.living
        )
        is_bound = (
            member[0] != "_"
            and bool(given)
            and isinstance(given[0], type)
            and not has_owner
            and hasattr(given[0], member)
        )
        texts = [of(each) for each in given[builds:]]
        if named:
            texts += [f"{key}={of(each)}" for key, each in named.items()]
        if builds:
            return f"{self.callee(owner)}({', '.join(texts)})"
        if not (
            is_bound
            or (has_owner and given and (member in BUILTINS or hasattr(type(given[0]), member)))
        ):
            return f"{self.callee(name)}({', '.join(texts)})"
        receiver, rest = (
            texts[0] if texts[0][0] == "v" or is_bound else f"({texts[0]})",
            ", ".join(texts[1:]),
        )
        if purpose == GET:
            return f"{receiver}.{member}"
        if purpose == SET:
            return f"{receiver}.{member} = {rest}" if rest else f"del {receiver}.{member}"
        if member in BUILTINS and not rest:
            return f"{BUILTINS[member]}({texts[0]})"
        if member == "__getitem__" or (
            member in ("__setitem__", "__delitem__") and len(texts) == 2
        ):
            return f"{'' if member == '__getitem__' else 'del '}{receiver}[{rest}]"
        if member == "__eq__" and len(given) == 3:
            return f"{receiver} {COMPARISONS[given[2]]} {texts[1]}"
        return f"{receiver}({rest})" if member == "__call__" else f"{receiver}.{member}({rest})"

    def statement(
        self, entry: int, given: tuple[Any, ...], named: dict[str, Any] | None
    ) -> Statement | None:
        name, purpose, has_owner = self.entries[entry]
        self.operands, self.literals.before = [], []
        try:
            expression = self.expression(name, purpose, has_owner, given, named)
        except InexpressibleError as error:
            self.listener.left_out(str(error))
            return None
        except Exception as error:  # The program must run on, whatever its objects do.
            self.listener.left_out(
                f"an argument that raised {type(error).__name__} when it was read"
            )
            return None
        self.count += 1
        statement = Statement(self.count, expression, tuple(self.operands))
        statement.before = tuple(self.literals.before)
        if self.entered and (purpose in (INIT, NEW) or not has_owner or len(given) > 1 or named):
            statement.blocks = tuple(dict(self.entered).values())  # The innermost of each kind.
        return statement

    def bind(self, statement: Statement, value: object) -> None:
        statement.gives = True
        statement.is_view = type(value).__name__ in ("ndarray", "memoryview")
        givers = self.living.setdefault(id(value), [])
        if self.also_before or not givers:
            givers.append(statement)

    def bind_items(self, statement: Statement, items: Any, route: str) -> None:
        for at, item in enumerate(items[:MOST_RESULTS]):
            if type(item) in (list, tuple) and route.count("[") < 2:
                self.bind_items(statement, item, f"{route}[{at}]")
            elif type(item) not in PLAIN and id(item) not in self.living:
                self.count += 1
                part = Statement(
                    self.count, f"{statement.expression}{route}[{at}]", statement.operands
                )
                part.before, part.blocks, part.size = (
                    statement.before,
                    statement.blocks,
                    statement.size,
                )
                self.bind(part, item)
                self.listener.bound(part)

    def follow_blocks(self, member: str, manager: Any) -> bool:
        """A class with a `current` is ambient: calls inside its block depend on it unseen."""
        givers = self.living.get(id(manager))
        if not givers or not any("current" in vars(base) for base in type(manager).__mro__):
            return False
        block = type(manager).__name__, givers[0]
        if member == "__enter__":
            self.entered.append(block)
        elif member == "__exit__" and block in self.entered:
            del self.entered[len(self.entered) - 1 - self.entered[::-1].index(block)]
        return True

    def observe(
        self,
        entry: int,
        given: tuple[Any, ...],
        named: dict[str, Any] | None,
        result: Any,
        raised: bool | None,
    ) -> None:
        if self.deaths.value:
            self.bury()
        if entry not in self.entries:
            library = self.library
            name = library.dangle_tap_entry_name(entry).decode(errors="replace")
            self.entries[entry] = (
                name,
                library.dangle_tap_entry_purpose(entry),
                bool(library.dangle_tap_entry_has_owner(entry)),
            )
        name, purpose, _ = self.entries[entry]
        if (
            name.endswith(("__enter__", "__exit__"))
            and given
            and self.follow_blocks(name.rpartition(".")[2] if raised is False else "", given[0])
        ):
            return
        if raised is None:
            self.running.append(statement := self.statement(entry, given, named))
            if statement:
                self.listener.began(statement)
            return
        statement = (
            self.running.pop()
            if self.also_before and self.running
            else self.statement(entry, given, named)
        )
        if statement is None:
            return
        statement.raised = raised
        if purpose == INIT and not raised and id(given[0]) not in self.living:
            self.bind(statement, given[0])
        elif type(result) not in PLAIN and type(result) not in (list, tuple, dict):
            self.bind(statement, result)
        form = (
            entry,
            raised,
            result is None,
            *[type(each).__name__ for each in given],
            *(named or ()),
        )
        self.listener.ended(statement, form)
        if type(result) in (list, tuple):
            self.bind_items(statement, result, "")
