"""Wraps the public functions of a package's own Python, so that their calls are recorded.

Many bindings keep their native classes private, behind classes written in Python. A recording of
the native calls would say nothing about the API that users have.
"""

from __future__ import annotations

import enum
import functools
from types import FunctionType

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any, Callable

    from dangle.hook.dangle_calls import Calls
    from dangle.hook.dangle_spelling import CALL, GET, INIT, NEW, SET, Entry
else:
    from dangle_spelling import CALL, GET, INIT, NEW, SET, Entry

PURPOSES = {"__init__": INIT, "__new__": NEW}
# The interpreter calls these for its own ends, or while an object is half made.
NOT_CALLS = {
    "__del__", "__getattribute__", "__setattr__", "__delattr__", "__init_subclass__",
    "__class_getitem__", "__set_name__", "__get__", "__set__", "__delete__", "__subclasshook__",
    "__instancecheck__", "__subclasscheck__", "__getstate__", "__setstate__", "__reduce__",
    "__reduce_ex__", "__dir__", "__post_init__", "__hash__",
}  # fmt: skip
# Flags of the code of generators and coroutines, by which frameworks tell such functions.
RUNS_LATER = 0x20 | 0x80 | 0x200
IMMUTABLE_TYPE = 1 << 8  # A flag of a class.


def _is_public(name: str) -> bool:
    return name not in NOT_CALLS and (name[:1] != "_" or name[:2] == name[-2:] == "__")


class Layer:
    def __init__(self, package: str, calls: Calls) -> None:
        self.package, self.calls = package, calls
        self.wrappers: dict[object, Any] = {}  # Of the modules' functions.
        self.is_wrapper: set[object] = set()

    def owns(self, module: object) -> bool:
        words = module.split(".") if isinstance(module, str) else []
        return f"{module}.".startswith(f"{self.package}.") and not any(
            word == "tests" or word.startswith("test_") for word in words
        )

    def action_for(self, name: str) -> Callable[[ModuleType], None] | None:
        if not self.owns(name):
            return None
        self.calls.importing.add(name)
        return self.wrap_module

    def wrapped(self, function: Any, name: str, purpose: int, owner: type | None) -> Any:
        if (
            type(function) is not FunctionType
            or function in self.is_wrapper
            or not self.owns(function.__module__)
            or function.__code__.co_flags & RUNS_LATER
        ):
            return function
        method, static = Entry(name, purpose, True), Entry(name, purpose, False)
        calls, thread = self.calls, self.calls.thread

        @functools.wraps(function)
        def wrapper(*given: Any, **named: Any) -> Any:
            if thread.is_in_layer:
                return function(*given, **named)
            is_method = given and owner in type(given[0]).__mro__
            return calls.call_layer(method if is_method else static, function, given, named)

        self.is_wrapper.add(wrapper)
        return wrapper

    def wrapped_member(self, member: Any, cls: type, key: str) -> Any:
        name = f"{cls.__module__}.{cls.__qualname__}.{key}"
        if type(member) is property:
            get = self.wrapped(member.fget, name, GET, cls)
            put = self.wrapped(member.fset, name, SET, cls)
            is_same = get is member.fget and put is member.fset
            return member if is_same else property(get, put, member.fdel, member.__doc__)
        if type(member) in (staticmethod, classmethod):
            function = self.wrapped(member.__func__, name, PURPOSES.get(key, CALL), None)
            return member if function is member.__func__ else type(member)(function)
        return self.wrapped(member, name, PURPOSES.get(key, CALL), cls)

    def wrap_class(self, cls: type) -> None:
        """A native class too, since a package may add methods to it."""
        if not self.owns(cls.__module__) or issubclass(cls, (BaseException, enum.Enum, type)):
            return
        for key, member in list(vars(cls).items()):
            if _is_public(key) and (new := self.wrapped_member(member, cls, key)) is not member:
                try:
                    type.__setattr__(cls, key, new)
                except TypeError:  # A framework's metaclass, or a class that cannot be changed.
                    if not cls.__flags__ & IMMUTABLE_TYPE:
                        setattr(cls, key, new)

    def wrap_module(self, module: ModuleType) -> None:
        for key, value in list(vars(module).items()):
            if issubclass(type(value), type):
                self.wrap_class(value)
            elif type(value) is FunctionType and key[:1] != "_" and key == value.__name__:
                if value not in self.wrappers:
                    self.wrappers[value] = self.wrapped(
                        value, f"{module.__name__}.{key}", CALL, None
                    )
                vars(module)[key] = self.wrappers[value]
