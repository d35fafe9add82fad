"""Derives actions from a binding's classes and signatures."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
from collections import defaultdict
from typing import Any

from dangle.inside.entries import Param, choices
from dangle.inside.forks import in_fork
from dangle.inside.resolver import Resolver

from .calls import Calls
from .contexts import new_context
from .surface import LEFT_OUT, Class, classes_of, members_of

# Classes whose instances point into the IR that they came from.
VIEW = re.compile(r"(Op|Block|Region)\w*(List|Sequence|Iterator|Map|Operands?|essors)|AsmState")
USES_OF_UNBUILT = choices(
    ("repr", "repr(unbuilt)"), ("context", "unbuilt.context"), ("hash", "hash(unbuilt)")
)
OP_ARGUMENTS = choices(
    ("missing", ""),
    ("number", "7, "),
    ("none", "None, "),
    ("value", "$value, "),
    ("values", "$value, $value, "),
    ("typed", "$type, $value, "),
    ("lists", "[$type], [$value], "),
)


def is_native(value: type) -> bool:
    return type(value).__module__.startswith(("pybind11", "nanobind"))


class Discovery:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.types = resolver.types
        self.ir = resolver.namespace["ir"]
        generated = tuple(
            getattr(self.ir, name)
            for name in ("OpView", "OpAdaptor", "Dialect")
            if hasattr(self.ir, name)
        )
        found = classes_of(resolver)
        self.ops = [c for c in found if c.in_dialect and issubclass(c.value, self.ir.OpView)]
        self.classes = [
            each
            for each in found
            if not each.in_dialect
            or issubclass(each.value, (self.ir.Type, self.ir.Attribute))
            or (is_native(each.value) and not issubclass(each.value, generated))
        ]
        by_value = {each.value: each for each in self.classes}
        for each in self.classes:
            if each.name not in self.types:
                bases = [by_value[base].name for base in each.value.__mro__[1:] if base in by_value]
                family = "list" if VIEW.fullmatch(each.name) else ""
                self.types.add(each.name, "".join(bases[:1]), family)
        self.calls = Calls(resolver, self.classes)

    def add_construction(self, each: Class) -> None:
        """The ways to get an instance whose constructor did not run, or not to its end."""
        add, api = self.calls.add, f"{each.path}.__init__"
        self.calls.add_wrong_arguments(api, each.path, "constructor")
        use = [Param("use", choices=USES_OF_UNBUILT)]
        python = f"unbuilt = {each.path}.__new__({each.path})\n$use"
        cause = "instance made by __new__ alone"
        add(api, "new", python, use, cause=cause, traits=["private"], weight=0.15)
        python = f"class Sub({each.path}):\n    def __init__(unbuilt):\n        $use\nSub()"
        cause = "subclass instance used before super().__init__"
        add(api, "early", python, use, cause=cause, weight=0.05)
        if self.types.family(each.name) in ("Type", "Attribute"):
            python = f"class Sub({each.path}):\n    pass\n$out = Sub($self)"
            params = [self.calls.param("self", each.name)]
            result = self.types[each.name]
            add(api, "subclass", python, params, result=result, cause="subclass cast", weight=0.1)

    def add_casts(self) -> None:
        """Each sample text, cast to each class that accepts it."""
        pairs = [
            (each, base, sample)
            for base, samples in (("Type", "type_text"), ("Attribute", "attribute_text"))
            for each in self.classes
            if self.types.family(each.name) == base and each.name != base
            for sample in self.resolver.choices[samples]
        ]

        def try_casts(out: int) -> None:
            context = new_context(self.resolver.namespace)
            for i, (each, base, sample) in enumerate(pairs):
                with contextlib.suppress(Exception):
                    value = getattr(self.ir, base).parse(eval(sample["python"]), context)
                    # Asked first, since a cast that fails is where some builds crash.
                    if getattr(each.value, "isinstance", bool)(value):
                        each.value(value)
                        os.write(out, b"%d " % i)

        accepted = defaultdict(list)
        for i in in_fork(try_casts).split():
            each, base, sample = pairs[int(i)]
            accepted[each, base].append(sample)
        for (each, base), samples in accepted.items():
            python = f"$out = {each.path}(ir.{base}.parse($text, $context))"
            params = [self.calls.param("context", "Context"), Param("text", choices=samples)]
            api, result = f"{each.path}.__init__", self.types[each.name]
            self.calls.add(api, "cast", python, params, result=result, weight=3)

    def add_op_constructors(self) -> list[str]:
        """A dialect has hundreds of generated op classes, all alike, so they share one action."""
        by_api = defaultdict(list)
        for each in self.ops:
            module, _, name = each.path.partition(".")
            by_api[f"{module}.*Op.__init__"].append((name, each.path))
        for api, classes in by_api.items():
            params = [
                self.calls.param(name, name.title()) for name in ("location", "value", "type")
            ]
            params += [Param("op", choices=choices(*classes)), Param("given", choices=OP_ARGUMENTS)]
            python = "with $location.context:\n    $op($given loc=$location)"
            cause = "generated op constructor given wrong arguments"
            self.calls.add(api, "wrong", python, params, cause=cause)
        return list(by_api)

    def add_member(self, each: Class, name: str, member: Any) -> bool:
        """Whether it is an entry point."""
        is_property = inspect.isdatadescriptor(member)
        if not is_property and (
            isinstance(member, type) or not callable(getattr(each.value, name))
        ):
            return False
        if not LEFT_OUT.search(name) and not LEFT_OUT.search(each.name):
            (self.calls.add_property if is_property else self.calls.add_function)(
                each, name, member
            )
        return True

    def run(self) -> list[str]:
        api = []
        claimed: set[type] = set()
        for each in self.classes:
            if not LEFT_OUT.search(each.name):
                self.add_construction(each)
            for name, member in members_of(each, claimed):
                if self.add_member(each, name, member):
                    api.append(f"{each.path}.{name}")
        self.add_casts()
        return api + self.add_op_constructors()
