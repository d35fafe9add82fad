"""Describes classes and functions as plain data, which can cross from a fork to its parent."""

from __future__ import annotations

import enum
import inspect
import re
import types
from dataclasses import dataclass, field, replace
from typing import Any

from dangle.hook.dangle_tap import is_native
from dangle.inside.signatures import Parameter, Signature, signatures_of

from .stubs import Stubs

# How a special method is called, and with how many arguments. {} stands for them.
OPERATORS = {
    "__getitem__": ("$self[{}]", 1), "__delitem__": ("del $self[{}]", 1),
    "__setitem__": ("$self.__setitem__({})", 2), "__contains__": ("{} in $self", 1),
    "__len__": ("len($self)", 0), "__iter__": ("iter($self)", 0), "__next__": ("next($self)", 0),
    "__reversed__": ("reversed($self)", 0), "__repr__": ("repr($self)", 0),
    "__str__": ("str($self)", 0), "__bytes__": ("bytes($self)", 0), "__hash__": ("hash($self)", 0),
    "__bool__": ("bool($self)", 0), "__call__": ("$self({})", None), "__eq__": ("$self == {}", 1),
    "__lt__": ("$self < {}", 1), "__add__": ("$self + {}", 1), "__sub__": ("$self - {}", 1),
    "__mul__": ("$self * {}", 1), "__and__": ("$self & {}", 1), "__or__": ("$self | {}", 1),
    "__xor__": ("$self ^ {}", 1), "__iadd__": ("$self.__iadd__({})", 1),
    "__isub__": ("$self.__isub__({})", 1), "__imul__": ("$self.__imul__({})", 1),
    "__ior__": ("$self.__ior__({})", 1), "__getattr__": ("getattr($self, {})", 1),
    "__enter__": ("with $self:\n    pass", 0), "__copy__": ("copy.copy($self)", 0),
    "__deepcopy__": ("copy.deepcopy($self)", 0),
    "__getstate__": ("pickle.loads(pickle.dumps($self))", 0),
    "__reduce__": ("pickle.loads(pickle.dumps($self))", 0),
}  # fmt: skip
VIEWS = {
    "__buffer__": "memoryview($self)",
    "__array__": "numpy.asarray($self)",
    "__array_interface__": "numpy.asarray($self)",
    "__dlpack__": "numpy.from_dlpack($self)",
}
EXHAUSTING = "list(itertools.islice($self, 50))"
OTHER_FORMS = {
    "__next__": [EXHAUSTING],
    "__enter__": [
        "with $self as entered:\n    $out = entered",
        "with contextlib.suppress(KeyError), $self:\n    raise KeyError",
    ],
}
# They wait, or end or reconfigure the process, and no lifetime is at stake in them.
LEFT_OUT = re.compile(r"^(exit|sleep|wait\w*|breakpoint|run_forever|serve\w*)$|^swig|^this(own)?$")
# So do these, unless they have a receiver: a transaction aborts, and a timer pauses.
LEFT_OUT_FUNCTIONS = ("main", "test", "quit", "abort", "pause")
HAVE_GC = 1 << 14
ROOTS = ("builtins", "pybind11_builtins", "Boost.Python", "typing", "abc", "numpy")


@dataclass(frozen=True, eq=False)
class Entry:
    """One thing that can be called. In `python`, {} stands for the arguments."""

    api: str
    python: str
    owner: str  # The type of its receiver, if it has one.
    signatures: tuple[Signature, ...]
    is_native: bool = True
    words: tuple[str, ...] = ()  # That its documentation quotes.
    builds: str = ""  # The type, if it is a constructor.
    converts_first: bool = False  # Its framework turns arguments into C++ values before it runs.

    @property
    def name(self) -> str:
        return self.api.rpartition(".")[2]


@dataclass
class Described:
    key: str  # Its name among the catalogue's types.
    path: str  # How scripts name it; empty if they cannot.
    bases: list[str]
    family: str
    is_native: bool
    entries: list[Entry] = field(default_factory=list)
    api: list[str] = field(default_factory=list)  # With those that are left out.
    has_weak_references: bool = False  # And must clear them itself.
    is_collected: bool = False  # Its own code shows its references to the garbage collector.
    restores: bool = False  # It has a native `__setstate__`.


def of_arity(*counts: int) -> list[Signature]:
    return [Signature(tuple(Parameter(f"arg{i}", "") for i in range(n)), "") for n in counts]


def enum_members(cls: type) -> list[str]:
    members = getattr(cls, "__members__", None) or vars(cls).get("names")
    is_enum = issubclass(cls, enum.Enum) or (isinstance(members, dict) and len(members) > 0)
    return [name for name in members or () if str(name).isidentifier()] if is_enum else []


def _is_typed(signatures: list[Signature]) -> bool:
    return any(
        each.returns or any(p.annotation and not p.optional for p in each.parameters)
        for each in signatures
    )


def _is_python(function: Any) -> bool:
    return inspect.isfunction(getattr(function, "__func__", function))


def _converts_first(function: Any) -> bool:
    plain = getattr(function, "__func__", function)
    holder = type(getattr(plain, "__self__", None)).__name__  # pybind11 keeps its record there.
    return (
        type(plain).__module__ in ("nanobind", "Boost.Python")
        or holder == "PyCapsule"
        or holder.startswith("pybind11")
    )


class Describer:
    def __init__(self, stubs: Stubs, left_out: re.Pattern[str] | None) -> None:
        self.stubs, self.left_out = stubs, left_out

    def is_left_out(self, name: str, has_receiver: bool = False) -> bool:
        if name in LEFT_OUT_FUNCTIONS and not has_receiver:
            return True
        return bool(LEFT_OUT.search(name) or (self.left_out and self.left_out.search(name)))

    def signatures(
        self, function: Any, name: str, owners: list[str], is_bound: bool
    ) -> list[Signature]:
        found = signatures_of(function)
        if not _is_typed(found):
            found = self.stubs.signatures(owners, name) or found
        drops_first = is_bound and (
            _is_python(function) or type(function).__module__ == "Boost.Python"
        )
        trimmed = []
        for each in found:
            first = each.parameters[0] if each.parameters else None
            if (
                first
                and not first.variadic
                and (
                    drops_first
                    or first.name in ("self", "cls", "type")[: 3 if name == "__new__" else 2]
                )
            ):
                each = Signature(each.parameters[1:], each.returns)
            if not (
                len(each.parameters) == 1
                and each.parameters[0].variadic
                and not each.parameters[0].annotation
            ):
                trimmed.append(each)
        return list(dict.fromkeys(trimmed))

    def entry(
        self,
        api: str,
        python: str,
        owner: str,
        function: Any,
        signatures: list[Signature],
        builds: str = "",
    ) -> Entry:
        doc = getattr(function, "__doc__", None)
        quoted = (
            re.findall(r"""(?<!\w)['"`]([^'"`\s]{1,40})['"`]""", doc)
            if isinstance(doc, str)
            else []
        )
        words = tuple(dict.fromkeys(quoted))[:4]
        return Entry(
            api,
            python,
            owner,
            tuple(signatures or of_arity(0, 1, 2, 3)),
            not _is_python(function),
            words,
            builds,
            _converts_first(function),
        )

    def function(self, path: str, function: Any) -> Entry:
        name = path.rpartition(".")[2]
        return self.entry(
            path, path + "({})", "", function, self.signatures(function, name, [""], False)
        )

    def constructors(self, cls: type, described: Described, names: list[str]) -> list[Entry]:
        function = cls.__init__  # type: ignore[misc]
        signatures = (
            self.signatures(function, "__init__", names, True)
            if function is not object.__init__
            else []
        )
        signatures = (
            signatures or self.signatures(cls.__new__, "__new__", names, True) or signatures_of(cls)
        )
        api, key = f"{described.path}.__init__", described.key
        documented = function if _is_python(function) or _is_typed(signatures) else cls
        entry = self.entry(api, described.path + "({})", "", documented, signatures, key)
        # A named tuple, say, has no `__init__` in Python, and yet no code of the binding.
        entries = [replace(entry, is_native=entry.is_native and described.is_native)]
        if function is not object.__init__ and described.is_native:
            entries.append(self.entry(api, "$self.__init__({})", key, documented, signatures))
        return entries

    def members(
        self, cls: type, described: Described, name: str, member: Any, names: list[str]
    ) -> list[Entry]:
        api, key = f"{described.path or described.key}.{name}", described.key
        if name in OPERATORS:
            python, arity = OPERATORS[name]
            signatures = of_arity(0) if arity == 0 else self.signatures(member, name, names, True)
            fitting = [each for each in signatures if arity in (None, len(each.parameters))]
            default = of_arity(arity) if arity is not None else []
            forms = [python, *OTHER_FORMS.get(name, ())] if member else []
            return [self.entry(api, form, key, member, fitting or default) for form in forms]
        if inspect.isdatadescriptor(member) or type(member).__name__ == "cached_property":
            getter, setter = getattr(member, "fget", member), getattr(member, "fset", member)
            entries = [self.entry(api, f"$self.{name}", key, getter, of_arity(0))]
            if setter is not None:
                found = signatures_of(setter) if setter is not member else []
                values = [
                    Signature(each.parameters[-1:], "")
                    for each in found
                    if len(each.parameters) == 2
                ]
                entries.append(
                    self.entry(api, f"$self.{name} = {{}}", key, setter, values or of_arity(1))
                )
            return entries
        if isinstance(member, type) or not callable(getattr(cls, name, None)):
            return []
        is_static = (
            isinstance(
                member,
                (
                    staticmethod,
                    classmethod,
                    types.ClassMethodDescriptorType,
                    types.BuiltinFunctionType,
                ),
            )
            or type(member).__name__ == "nb_func"
        )
        function = getattr(cls, name)
        signatures = self.signatures(
            function, name, names, not is_static or isinstance(member, classmethod)
        )
        if is_static:
            return (
                [self.entry(api, api + "({})", "", function, signatures)] if described.path else []
            )
        return [self.entry(api, f"$self.{name}({{}})", key, function, signatures)]

    def describe(self, cls: type, key: str, path: str, keys: dict[type, str]) -> Described:
        """Members are described with the first known base that has them, and otherwise here."""
        bases = [base for base in cls.__mro__[1:] if base in keys]
        family = (
            "iterator"
            if hasattr(cls, "__next__")
            else "exception"
            if issubclass(cls, BaseException)
            else "object"
        )
        own = [base for base in cls.__mro__ if base.__module__ not in ROOTS or base is cls]
        described = Described(
            key, path, [keys[base] for base in bases], family, any(map(is_native, own))
        )
        by_framework = type(cls).__module__.startswith(("pybind11", "nanobind", "Boost"))
        described.has_weak_references = cls.__weakrefoffset__ > 0 and not by_framework
        native = next(filter(is_native, own), object)
        # A framework has the collector visit an instance's dictionary, and nothing else.
        described.is_collected = bool(native.__flags__ & HAVE_GC) and not (
            (by_framework and native.__dictoffset__) or issubclass(cls, (BaseException, tuple))
        )
        described.restores = family != "exception" and any(
            not _is_python(vars(base)["__setstate__"])
            for base in own
            if "__setstate__" in vars(base)
        )
        names = [base.__name__ for base in own]
        # The catalogue gives a type one base.
        covered = bases[0].__mro__ if bases else ()
        seen = set()
        for base in own:
            for name, member in sorted(vars(base).items()) if base not in covered else ():
                if (
                    name in seen
                    or not name.isidentifier()
                    or (name[0] == "_" and name not in OPERATORS)
                ):
                    continue
                seen.add(name)
                entries = self.members(cls, described, name, member, names)
                described.api += [entry.api for entry in entries[:1]]
                described.entries += [
                    entry for entry in entries if not self.is_left_out(name, bool(entry.owner))
                ]
        # Before Python 3.12, no member shows that a class exports a buffer.
        for name, python in VIEWS.items():
            if name in vars(cls) or (name == "__buffer__" and described.is_native):
                api = f"{path or key}.{name}"
                described.entries.append(Entry(api, python, key, tuple(of_arity(0))))
        is_array = any(base.__name__ == "ndarray" for base in cls.__mro__)  # NumPy builds those.
        if is_array:
            described.entries.append(
                Entry("ndarray.read", "$self.tobytes()", key, tuple(of_arity(0)))
            )
        if path and not (
            is_array or issubclass(cls, BaseException) or self.is_left_out(cls.__name__)
        ):
            described.entries[:0] = self.constructors(cls, described, names)
            described.api.append(f"{path}.__init__")
        return described
