"""Turns each call that the tap shows into a statement, and follows the objects that they give."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from _thread import _local
from itertools import islice
from types import MemberDescriptorType

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any, Optional, Protocol

    from dangle.hook.dangle_literals import InexpressibleError, Literals
    from dangle.hook.dangle_notes import setting
    from dangle.hook.dangle_spelling import INIT, NEW, Entry, Speller

    Named = Optional[dict[str, Any]]

    class Listener(Protocol):
        def began(self, statement: Statement) -> None: ...
        def ended(self, statement: Statement, form: tuple[object, ...]) -> None: ...
        def bound(self, statement: Statement) -> None: ...
        def died(self, statement: Statement) -> None: ...
        def left_out(self, reason: str) -> None: ...
else:
    from dangle_literals import InexpressibleError, Literals
    from dangle_notes import setting
    from dangle_spelling import INIT, NEW, Entry, Speller

PLAIN = frozenset((type(None), bool, int, float, complex, str, bytes, type(NotImplemented)))
CONTAINERS = frozenset((list, tuple, dict))
LONGEST_MODEL = 3  # Calls in a row that make a stand-in.
MOST_RESULTS = 512  # Handles that are followed in one list.
SOME_WERE_LOST = 1  # What dangle_tap_next_death gives in place of an address.


class Statement:
    """`v{number} = {expression}`, where the expression is inside any `with` block of `blocks`."""

    __slots__ = (
        "awaits_init",
        "before",
        "blocks",
        "changes",
        "died",
        "expression",
        "form",
        "gives",
        "is_view",
        "kind",
        "number",
        "operands",
        "raised",
        "size",
        "trait",
    )

    def __init__(self, number: int, expression: str, operands: tuple[Statement, ...]) -> None:
        self.number, self.expression, self.operands = number, expression, operands
        self.before: tuple[str, ...] = ()
        self.blocks: tuple[Statement, ...] = ()
        self.gives = self.raised = self.awaits_init = False
        self.kind = 0  # The address of its object's type, in case a death was missed.
        self.is_view = False  # It gives memory that is read without a call of the binding.
        self.died = 0  # The number of the first statement after its object's death.
        self.trait: object = None  # Its entry point, with the keywords that it was given.
        self.size = 1  # The longest chain of calls that it needs.
        # These are the listener's.
        self.changes: list[Statement] = []
        self.form = -1

    def fields(self) -> list[object]:
        """Those of a Call in dangle/recorded.py."""
        operands, blocks = ([it.number for it in each] for each in (self.operands, self.blocks))
        return [
            self.number,
            self.before,
            self.expression,
            operands,
            blocks,
            self.gives,
            self.raised,
            self.died,
        ]


class _Thread(_local):
    def __init__(self) -> None:
        self.is_in_layer = False
        self.running: list[Statement | None] = []


class Calls:
    """Knows objects by their address alone, and so keeps none alive."""

    def __init__(
        self,
        library: Any,
        packages: set[str],
        suppliers: set[str],
        listener: Listener,
        also_before: bool,
    ) -> None:
        self.library, self.listener, self.also_before = library, listener, also_before
        self.packages, self.suppliers = packages, suppliers
        self.literals = Literals(self.is_ours, self.variable_for, self.stand_in_for)
        self.speller = Speller(self.literals)
        self.models: dict[type, Statement] = {}  # The latest simple way to make one of each type.
        self.stand_ins = 0
        self.importing: set[str] = set()  # Modules of the package.
        self.living: dict[int, list[Statement]] = {}  # All that gave the object, the first first.
        self.entries: dict[int, Entry | None] = {}
        self.slots: dict[type, list[MemberDescriptorType]] = {}
        self.entered: list[tuple[str, Statement]] = []
        self.thread = _Thread()
        self.operands: list[Statement] = []
        self.count = 0
        self.deaths = ctypes.c_uint.in_dll(library, "dangle_tap_deaths_waiting")
        library.dangle_tap_next_death.restype = ctypes.c_ulong
        library.dangle_tap_entry_name.restype = ctypes.c_char_p
        library.dangle_tap_observe(ctypes.py_object(self.observe), also_before)

    def is_ours(self, name: str) -> bool:
        top = name.partition(".")[0]
        return top == setting("PACKAGE").partition(".")[0] or (
            top in self.packages and top != "numpy"
        )

    def giver_of(self, value: object) -> Statement | None:
        givers = self.living.get(id(value))
        return givers[0] if givers and givers[0].kind == id(type(value)) else None

    def variable_for(self, value: object) -> str:
        if giver := self.giver_of(value):
            self.operands.append(giver)
        return f"v{giver.number}" if giver else ""

    def stand_in_for(self, value: object) -> str:
        """For an object that no recorded call gave: another of its type, if one was made."""
        models = [self.models[cls] for cls in type(value).__mro__ if cls in self.models]
        if not models:
            return ""
        # One that is older than the outermost block may belong to another.
        since = self.entered[0][1].number if self.entered else 0
        model = next((each for each in models if each.number >= since), models[0])
        self.stand_ins += 1
        self.bind_copy(value, model.expression, model)
        return self.variable_for(value)

    def note_model(self, statement: Statement, cls: type) -> None:
        for base in cls.__mro__[:-1] if statement.size <= LONGEST_MODEL else ():
            if base in self.models or (
                self.is_ours(base.__module__ or "") and "<locals>" not in base.__qualname__
            ):
                self.models[base] = statement

    def bury(self) -> None:
        while address := self.library.dangle_tap_next_death():
            if address == SOME_WERE_LOST:  # Then any address may have been used again.
                dead = [statement for givers in self.living.values() for statement in givers]
                self.living.clear()
            else:
                dead = self.living.pop(address, [])
            for statement in dead:
                statement.died = self.count + 1
                self.listener.died(statement)

    def begin(self, entry: Entry, given: tuple[Any, ...], named: Named) -> Statement:
        self.operands, self.literals.before = [], []
        try:
            is_known = bool(given and self.giver_of(given[0]))
            expression = self.speller.expression(entry, given, named, is_known)
        except InexpressibleError:
            raise
        except Exception as error:  # The program must run on, whatever its objects do.
            raise InexpressibleError(
                f"an argument that raised {type(error).__name__} when it was read"
            ) from None
        self.count += 1
        statement = Statement(self.count, expression, tuple(self.operands))
        if self.operands:
            statement.size += max([each.size for each in self.operands])
        statement.before = tuple(self.literals.before)
        if self.entered and (
            entry.purpose in (INIT, NEW) or entry.is_plain_call or len(given) > 1 or named
        ):
            statement.blocks = tuple(dict(self.entered).values())  # The innermost of each kind.
        self.listener.began(statement)
        return statement

    def bind(self, statement: Statement, value: object) -> None:
        if self.giver_of(value) and not self.also_before:
            return
        statement.gives, statement.kind = True, id(type(value))
        statement.is_view = type(value).__name__ in ("ndarray", "memoryview")
        if not self.giver_of(value):
            self.living[id(value)] = [statement]
            self.library.dangle_tap_follow(ctypes.py_object(value))
        else:
            self.living[id(value)].append(statement)

    def bind_copy(self, value: object, expression: str, like: Statement) -> Statement:
        """A further statement, with the operands of `like`."""
        self.count += 1
        statement = Statement(self.count, expression, like.operands)
        statement.before, statement.blocks, statement.size = like.before, like.blocks, like.size
        self.bind(statement, value)
        self.listener.bound(statement)
        return statement

    def bind_items(self, items: Any, route: str, like: Statement, depth: int = 0) -> None:
        """A plain container has no variable, so each item is taken from a call of its own."""
        plain = tuple.__iter__(items) if isinstance(items, tuple) else items
        for key, item in islice(
            items.items() if type(items) is dict else enumerate(plain), MOST_RESULTS
        ):
            if type(item) in PLAIN or type(key) not in (int, str):
                continue
            if type(item) in CONTAINERS:
                if depth < 2:
                    self.bind_items(item, f"{route}[{key!a}]", like, depth + 1)
            elif not self.giver_of(item):
                self.bind_copy(item, f"{route}[{key!a}]", like)

    def bind_fields(self, whole: Statement, value: object, depth: int = 0) -> None:
        """The public attributes of an object of the package's Python, and a tuple's items."""
        cls, like = type(value), Statement(0, "", (whole,))
        like.size += whole.size
        if isinstance(value, tuple):
            self.bind_items(value, f"v{whole.number}", like)
        if cls not in self.slots:
            self.slots[cls] = [
                each
                for base in cls.__mro__
                if "__slots__" in vars(base)
                for each in vars(base).values()
                if type(each) is MemberDescriptorType
            ]
        fields = dict(vars(value)) if cls.__dictoffset__ else {}
        for slot in self.slots[cls]:
            with contextlib.suppress(AttributeError):
                fields[slot.__name__] = slot.__get__(value)
        for name, part in fields.items():
            if type(part) in PLAIN or not str(name).isidentifier() or name[0] == "_":
                continue
            if self.is_ours(type(part).__module__ or "") and not self.giver_of(part):
                statement = self.bind_copy(part, f"v{whole.number}.{name}", like)
                if depth == 0:
                    self.bind_fields(statement, part, 1)

    def follow_blocks(self, member: str, manager: Any) -> bool:
        """A class with a `current` is ambient: calls inside its block depend on it unseen."""
        kinds = [base for base in type(manager).__mro__ if "current" in vars(base)]
        if kinds and not self.giver_of(manager):
            self.stand_in_for(manager)
        if not kinds or not (giver := self.giver_of(manager)):
            return False
        block = kinds[-1].__name__, giver
        if member == "__enter__":
            self.entered.append(block)
        elif member == "__exit__" and block in self.entered:
            del self.entered[len(self.entered) - 1 - self.entered[::-1].index(block)]
        return True

    def native_entry(self, number: int) -> Entry | None:
        """None for NumPy's, unless it is asked for: its arrays are written as literals."""
        library = self.library
        name = library.dangle_tap_entry_name(number).decode(errors="replace")
        if not self.is_ours(name):
            return None
        purpose = library.dangle_tap_entry_purpose(number)
        entry = Entry(name, purpose, bool(library.dangle_tap_entry_has_owner(number)))
        if entry.member == "__new__":
            entry.purpose, entry.only_allocates = NEW, purpose == NEW
        entry.is_suppliers = name.partition(".")[0] in self.suppliers
        return entry

    def is_the_programs(self, entry: Entry) -> bool:
        """Not a call that the package makes as it is imported: a replay's import makes it too."""
        if self.importing:
            specs = (
                getattr(sys.modules.get(name), "__spec__", None) for name in list(self.importing)
            )
            self.importing = {it.name for it in specs if it and getattr(it, "_initializing", False)}
        return not (entry.is_suppliers or self.importing)

    def is_passed_over(self, entry: Entry, given: tuple[Any, ...], raised: bool | None) -> bool:
        if not given:
            return False
        if entry.only_allocates:
            return given[0].__init__ is not object.__init__
        if entry.member in ("__enter__", "__exit__"):
            return self.follow_blocks(entry.member if raised is False else "", given[0])
        # The statement that stands for its __new__ calls the class, and so does this too.
        giver = self.giver_of(given[0]) if entry.member == "__init__" else None
        if giver and giver.awaits_init:
            giver.awaits_init = raised is None
            return True
        return False

    def finish(
        self,
        entry: Entry,
        statement: Statement,
        given: tuple[Any, ...],
        named: Named,
        result: Any,
        raised: bool,
    ) -> None:
        statement.raised = raised
        if entry.purpose == INIT and not raised and not self.giver_of(given[0]):
            self.bind(statement, given[0])
        elif type(result) not in PLAIN and type(result) not in CONTAINERS:
            self.bind(statement, result)
            statement.awaits_init = (
                entry.purpose == NEW and type(result).__init__ is not object.__init__
            )
        kinds = [type(each).__name__ for each in given]
        acts = result is None or (
            entry.has_owner and result is given[0] and entry.member != "__iter__"
        )
        statement.trait = entry, *(named or ())
        form = (entry, raised, acts, *kinds, *(named or ())) if self.is_the_programs(entry) else ()
        self.listener.ended(statement, form)
        if statement.gives and not statement.is_view:
            self.note_model(statement, type(given[0] if result is None else result))
        if type(result) in CONTAINERS:
            self.bind_items(result, statement.expression, statement)

    def observe(
        self, number: int, given: tuple[Any, ...], named: Named, result: Any, raised: bool | None
    ) -> None:
        """The tap calls this. Before a call, `raised` is None."""
        if self.thread.is_in_layer:
            return
        if self.deaths.value:
            self.bury()
        if number not in self.entries:
            self.entries[number] = self.native_entry(number)
        entry = self.entries[number]
        if entry is None or self.is_passed_over(entry, given, raised):
            return
        if entry.is_suppliers and (type(result) in PLAIN or not PLAIN.issuperset(map(type, given))):
            return
        if raised is not None and self.thread.running and not entry.is_suppliers:
            statement = self.thread.running.pop()
        else:
            try:
                statement = self.begin(entry, given, named)
            except InexpressibleError as error:
                statement = None
                if self.is_the_programs(entry):
                    self.listener.left_out(str(error))
        if raised is None:
            self.thread.running.append(statement)
        elif statement:
            self.finish(entry, statement, given, named, result, raised)

    def call_layer(
        self, entry: Entry, function: Any, given: tuple[Any, ...], named: dict[str, Any]
    ) -> Any:
        """Calls a function of the package's Python, which then stands for all that it calls."""
        thread, statement, result = self.thread, None, None
        thread.is_in_layer = raised = True
        try:
            if self.deaths.value:
                self.bury()
            if self.is_passed_over(entry, given, False):
                thread.is_in_layer = entry.member == "__init__"
            else:
                try:
                    statement = self.begin(entry, given, named)
                except InexpressibleError:
                    thread.is_in_layer = False  # The calls inside it may do better.
            result = function(*given, **named)
            raised = False
            return result
        finally:
            if statement:
                with contextlib.suppress(Exception):  # The program must run on.
                    self.bury()
                    self.finish(entry, statement, given, named, result, raised)
                    for each in (result, *given[: entry.has_owner]):
                        if giver := self.giver_of(each):
                            self.bind_fields(giver, each)
            thread.is_in_layer = False
