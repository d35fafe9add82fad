"""Writes a value that a program gave the binding as Python source."""

from __future__ import annotations

import enum
import hashlib
import io
import math
import os
import sys
import types

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any, Callable

LONGEST_LITERAL, LARGEST_DATA = 400, 1 << 18  # What lies between is stored in a file of its own.
MOST_ITEMS, DEEPEST, MOST_STORED = 256, 5, 32 << 20
SELF_DESCRIBING = ("decimal", "fractions", "datetime")


class InexpressibleError(Exception):
    """Its text says why, in the words that the user will read."""


class Literals:
    """Holds no reference to what it is shown, but for classes, functions and constants."""

    def __init__(
        self,
        is_ours: Callable[[str], bool],
        variable_for: Callable[[object], str],
        stand_in_for: Callable[[object], str],
    ) -> None:
        self.is_ours, self.variable_for, self.stand_in_for = is_ours, variable_for, stand_in_for
        self.data: dict[str, bytes] = {}  # By the name of its file.
        self.untaken: list[str] = []
        self.stored = 0
        self.modules = {"io", "pathlib", "numpy", *SELF_DESCRIBING}  # That its text may name.
        self.paths: dict[int, tuple[object, str]] = {}
        self.constants: dict[type, dict[int, str]] = {}
        self.before: list[str] = []  # Statements that the latest values need.

    def bytes_of(self, data: bytes) -> str:
        if len(data) <= LONGEST_LITERAL:
            return repr(data)
        if len(data) > LARGEST_DATA:
            raise InexpressibleError(f"a text, buffer or file of over {LARGEST_DATA >> 10} KiB")
        name = hashlib.sha1(data).hexdigest()[:16]
        if name not in self.data:
            if self.stored + len(data) > MOST_STORED:
                raise InexpressibleError(f"over {MOST_STORED >> 20} MiB of data in one process")
            self.stored += len(data)
            self.data[name] = data
            self.untaken.append(name)
        return f"recorded({name!r})"

    def take_data(self) -> list[tuple[str, bytes]]:
        """What is new since the last time, with the name that `recorded` is given for it."""
        taken, self.untaken = [(name, self.data[name]) for name in self.untaken], []
        self.data.update(dict.fromkeys(dict(taken), b""))
        return taken

    def text(self, text: str) -> str:
        """A path keeps only its last name, and the file comes along."""
        if (
            (os.sep in text or "." in text)
            and len(text) < 1024
            and "\0" not in text
            and "\n" not in text
        ):
            name = os.path.basename(text)
            # A program's own source is named for messages, and is no input.
            if not name.endswith(".py") and os.path.isfile(text):
                with open(text, "rb") as file:
                    content = self.bytes_of(file.read(LARGEST_DATA + 1))
                self.before.append(f"pathlib.Path({name!a}).write_bytes({content})")
                return ascii(name)
            if (
                name
                and text.count(os.sep) > 1
                and os.path.isabs(text)
                and os.path.isdir(os.path.dirname(text))
            ):
                return ascii(name)
        if len(text) <= LONGEST_LITERAL:
            return ascii(text)
        return self.bytes_of(text.encode(errors="replace")) + ".decode()"

    def path_of(self, value: Any, module: str, qualified: str) -> str:
        """The shortest public name under which one of the package's modules has it."""
        if id(value) not in self.paths:
            if not (path := self.search(value, module, qualified)):
                raise InexpressibleError("a class or function of the program's own")
            self.paths[id(value)] = value, path
        return self.paths[id(value)][1]

    def search(self, value: Any, module: str, qualified: str) -> str:
        is_common = module.partition(".")[0] in ("builtins", "numpy")
        names = [module] if is_common else list(filter(self.is_ours, list(sys.modules)))
        # A class that a function made is known by its last name, if at all.
        path = qualified.rpartition("<locals>.")[2]
        first, *rest = path.split(".")
        for name in sorted(names, key=lambda name: ("._" in name, len(name))):
            found: Any = getattr(sys.modules.get(name), "__dict__", {}).get(first)
            for word in rest:
                found = getattr(found, word, None)
            if found is value:
                self.modules.add(name)
                return f"{name}.{path}".removeprefix("builtins.")
        return ""

    def path_of_class(self, cls: type) -> str:
        return self.path_of(cls, cls.__module__ or "", cls.__qualname__)

    def constant(self, value: object) -> str:
        cls = type(value)
        if isinstance(value, enum.Enum) or hasattr(cls, "__members__"):
            name = getattr(value, "name", None)
            is_named = isinstance(name, str) and name.isidentifier() and name != "None"
            return (
                f"{self.path_of_class(cls)}.{name}"
                if is_named
                else f"{self.path_of_class(cls)}({int(getattr(value, 'value', 0))})"
            )
        if cls not in self.constants:
            holders: list[Any] = (
                [cls, sys.modules.get(cls.__module__ or "")]
                if self.is_ours(cls.__module__ or "")
                else []
            )
            self.constants[cls] = {
                id(each): f"{self.path_of_class(cls) if holder is cls else holder.__name__}.{key}"
                for holder in filter(None, holders)
                for key, each in list(vars(holder).items())
                if type(each) is cls
            }
            self.modules.update(each.__name__ for each in holders[1:] if each)
        if id(value) not in self.constants[cls]:
            if variable := self.stand_in_for(value):
                return variable
            ours = any(self.is_ours(base.__module__ or "") for base in cls.__mro__)
            raise InexpressibleError(
                f"an object of type {cls.__name__} that no recorded call gave"
                if ours
                else f"an object of type {cls.__name__}"
            )
        return self.constants[cls][id(value)]

    def array(self, value: Any) -> str:
        if value.dtype.hasobject:
            raise InexpressibleError("an array of objects")
        if value.size <= 32 and value.dtype.kind in "iufb":
            return f"numpy.array({self.of(value.tolist())}, {value.dtype.name!r})"
        if value.nbytes > LARGEST_DATA:
            raise InexpressibleError(f"a text, buffer or file of over {LARGEST_DATA >> 10} KiB")
        data, kind = self.bytes_of(value.tobytes()), self.other(value.dtype, 0)
        return f"numpy.frombuffer({data}, {kind}).reshape({value.shape}).copy()"

    def items(self, values: Any, depth: int) -> str:
        if len(values) > MOST_ITEMS or depth == DEEPEST:
            raise InexpressibleError(f"a container of over {MOST_ITEMS} items or {DEEPEST} levels")
        return ", ".join([self.of(each, depth + 1) for each in values])

    def of(self, value: Any, depth: int = 0) -> str:
        cls = type(value)
        if value is None or cls is bool or (cls is int and value.bit_length() < 4000):
            return repr(value)
        if cls is str:
            return self.text(value)
        if cls is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if variable := self.variable_for(value):
            return variable
        if isinstance(value, (list, tuple, set, frozenset)) and not self.is_ours(cls.__module__):
            listed = self.items(value, depth)
            if isinstance(value, (list, tuple)):
                return (
                    f"[{listed}]" if isinstance(value, list) else f"({listed}{',' * bool(listed)})"
                )
            return f"set([{listed}])"
        if isinstance(value, dict):
            self.items(value, depth)
            return (
                "{"
                + ", ".join(
                    f"{self.of(k, depth + 1)}: {self.of(v, depth + 1)}" for k, v in value.items()
                )
                + "}"
            )
        if cls in (bytes, bytearray, memoryview):
            data = self.bytes_of(bytes(value))
            return data if cls is bytes else f"{cls.__name__}({data})"
        if cls in (complex, range, type(...)):
            return repr(value)
        if cls is slice:
            return f"slice({self.items((value.start, value.stop, value.step), depth)})"
        if isinstance(value, type):
            return self.path_of_class(value)
        return self.other(value, depth)

    def other(self, value: Any, depth: int) -> str:
        cls = type(value)
        if cls.__module__ == "numpy" and hasattr(value, "tolist"):
            return (
                self.array(value) if cls.__name__ == "ndarray" else self.of(value.tolist(), depth)
            )
        if cls.__module__ in ("numpy", "numpy.dtypes") and hasattr(value, "itemsize"):
            return f"numpy.dtype({value.descr if value.fields else value.str!r})"
        if cls.__module__ in SELF_DESCRIBING:
            return f"{cls.__module__}.{repr(value).removeprefix(cls.__module__ + '.')}"
        if isinstance(value, os.PathLike):
            return self.text(os.fsdecode(value))
        if isinstance(value, (io.BytesIO, io.StringIO)) and not value.closed:
            kind = "BytesIO" if isinstance(value, io.BytesIO) else "StringIO"
            return f"io.{kind}({self.of(value.getvalue())})"
        if isinstance(value, io.BufferedIOBase) and isinstance(getattr(value, "name", None), str):
            return f"open({self.text(value.name)}, {value.mode!r})"  # type: ignore[attr-defined]
        if isinstance(value, (types.FunctionType, types.MethodType, types.BuiltinFunctionType)):
            return "lambda *given, **named: None"  # What it did is recorded as calls of their own.
        for plain in (int, float, str):
            if (
                isinstance(value, plain)
                and not isinstance(value, enum.Enum)
                and not hasattr(cls, "__members__")
            ):
                return self.of(plain(value))
        return self.constant(value)
