"""Derives actions from a binding's classes and signatures."""

from __future__ import annotations

import contextlib
import inspect
import os
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from .arguments import Argument, Supplier
from .entries import Action, Param, choices
from .signatures import Signature, alternatives, signatures_of
from .surface import LEFT_OUT, Class, classes_of, in_fork, members_of

if TYPE_CHECKING:
    from .probe import Resolver

IR_FAMILIES = {"Module", "Operation", "Region", "Block", "Value", "InsertionPoint", "SymbolTable"}
VIEW_FAMILIES = {"list", "iterator"}
WRONG_ARGUMENTS = choices(
    ("missing", ""), ("number", "7"), ("two", "7, 8"), ("none", "None"), ("handle", "$value")
)
HARMLESS = ("__str__", "__repr__", "__len__", "__eq__", "__hash__", "__getitem__", "__iter__")


class Discovery:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.types = resolver.types
        self.ir = resolver.namespace["ir"]
        self.written = {name for action in resolver.actions for name in action.api}
        self.api: list[str] = []
        self.names: dict[str, int] = defaultdict(int)

        found = classes_of(resolver)
        self.generated = [c for c in found if c.in_dialect and self.is_generated(c.value)]
        self.classes = [c for c in found if not (c.in_dialect and self.is_generated(c.value))]
        self.classes = [c for c in self.classes if not c.in_dialect or self.is_native(c.value)]
        by_value = {each.value: each for each in self.classes}
        for each in self.classes:
            if each.name not in self.types:
                bases = [by_value[base].name for base in each.value.__mro__[1:] if base in by_value]
                is_view = each.name.endswith(("List", "Sequence", "Iterator", "Map", "Operands"))
                is_view = is_view and each.name.startswith(("Op", "Block", "Region"))
                is_view = is_view or each.name in ("OpOperand", "OpSuccessors", "AsmState")
                self.types.add(each.name, bases[0] if bases else "", "list" if is_view else "")
        self.supplier = Supplier(self.types)

    def is_generated(self, value: type) -> bool:
        bases = (getattr(self.ir, name, self.ir.OpView) for name in ("OpView", "OpAdaptor", "Dialect"))
        return issubclass(value, tuple(bases))

    def is_native(self, value: type) -> bool:
        return type(value) is not type and type(value).__module__ not in ("abc", "typing")

    def add(self, api: str, variant: str, python: str, params: list[Param], **rest: Any) -> None:
        name = f"{api}/{variant}"
        self.names[name] += 1
        name += str(self.names[name]) if self.names[name] > 1 else ""
        rest.setdefault("weight", 1)
        action = Action(name, python, params, api=[api], **rest)
        action.traits.append("discovered")
        self.resolver.actions.append(action)

    def touches_ir(self, params: list[Param]) -> bool:
        families = {self.types.all[t].family for param in params for t in param.types}
        takes_any = any(not param.types and not param.choices for param in params)
        return takes_any or bool(families & (IR_FAMILIES | VIEW_FAMILIES))

    def add_call(
        self, api: str, variant: str, call: str, params: list[Param], returns: str, pure: bool
    ) -> None:
        """A result joins the pool unless the model would have to guess which IR it names."""
        edits = self.touches_ir(params) and not pure
        effect = "unknown" if edits else "read"
        family = self.types.family(returns) if returns in self.types else ""
        handles = [param for param in params if not param.choices]
        from_ir = bool(handles and handles[0].types) and all(
            self.types.all[t].family in IR_FAMILIES | VIEW_FAMILIES for t in handles[0].types
        )
        if family in VIEW_FAMILIES and from_ir and not edits:
            effect = "view"
        elif family in {"", "Context", *IR_FAMILIES, *VIEW_FAMILIES}:
            self.add(api, variant, f"repr({call})", params, effect=effect)
            return
        python = f"$out = {call}\nrepr($out)"
        self.add(api, variant, python, params, effect=effect, result=self.types[returns])

    def returned(self, signature: Signature, default: str = "") -> str:
        names = [self.supplier.type_named(name) for name, _ in alternatives(signature.returns)]
        return names[0] if len(names) == 1 and names[0] in self.types else default

    def add_function(self, each: Class, name: str, member: Any) -> None:
        api = f"{each.path}.{name}"
        is_static = isinstance(member, staticmethod) or type(member).__name__ == "nb_func"
        for signature in signatures_of(getattr(each.value, name)):
            parameters = signature.parameters
            first = parameters[0].name if parameters else ""
            receiver: list[Param] = []
            callee = each.path if name == "__init__" else api
            if not is_static:
                parameters = parameters[1:]
                if name != "__init__" and first != "cls" and not isinstance(member, classmethod):
                    receiver, callee = [Param("self", [self.types[each.name]])], f"$self.{name}"
            makes = name == "__init__" or (not receiver and name.startswith("get"))
            returns = self.returned(signature, each.name if makes else "")
            if makes and returns in ("Type", "Attribute"):
                returns = each.name

            seen = set()
            for variant, everything in (("call", False), ("all", True)):
                arguments = self.supplier.call(parameters, everything)
                if arguments is None or text_of(arguments) in seen:
                    continue
                seen.add(text_of(arguments))
                params = receiver + [param for argument in arguments for param in argument.params]
                pure = name in HARMLESS or name.startswith(("is", "get", "has", "__contains"))
                if api not in self.written:
                    call = f"{callee}({text_of(arguments)})"
                    self.add_call(api, variant, call, params, returns, pure or name == "__init__")
                if variant == "call":
                    self.add_none_calls(api, callee, receiver, arguments)
        if (is_static or isinstance(member, classmethod)) and name.startswith("get"):
            self.add_wrong_arguments(api, api, "get")

    def add_none_calls(
        self, api: str, callee: str, receiver: list[Param], arguments: list[Argument]
    ) -> None:
        """None reaches C++ as a null pointer, unless the binding says that it may not."""
        if receiver:
            params = [param for argument in arguments for param in argument.params]
            python = f"{api}({text_of([Argument('None'), *arguments])})"
            self.add(api, "no-self", python, params, cause="None passed as self", weight=0.1)
        for i, replaced in enumerate(arguments):
            if not replaced.type_name:
                continue
            others = list(arguments)
            others[i] = Argument(replaced.python.replace(f"${replaced.params[0].name}", "None"))
            params = receiver + [param for argument in others for param in argument.params]
            self.add(
                api,
                "none",
                f"repr({callee}({text_of(others)}))",
                params,
                effect="unknown" if self.touches_ir(params) else "read",
                cause=f"None passed as {self.types.family(replaced.type_name)}",
                weight=0.15,
            )

    def add_wrong_arguments(self, api: str, callee: str, what: str) -> None:
        params = [Param("value", [self.types[t] for t in ("Type", "Attribute", "Location")])]
        params.append(Param("given", choices=WRONG_ARGUMENTS))
        cause = f"{what} given wrong arguments"
        self.add(api, "wrong", f"repr({callee}($given))", params, cause=cause, weight=0.7)

    def add_property(self, each: Class, name: str, member: Any) -> None:
        api = f"{each.path}.{name}"
        if api in self.written:
            return
        if type(member) is not property:
            self.add(api, "read", f"repr({api})", [], weight=0.2)
            return
        receiver = [Param("self", [self.types[each.name]])]
        returns = [self.returned(signature) for signature in signatures_of(member.fget)]
        self.add_call(api, "read", f"$self.{name}", receiver, "".join(returns[:1]), pure=True)
        for signature in signatures_of(member.fset) if member.fset else []:
            for value in self.supplier.call(signature.parameters[1:], everything=False) or []:
                params = receiver + value.params
                effect = "unknown" if self.touches_ir(params) else "read"
                self.add(api, "assign", f"$self.{name} = {value.python}", params, effect=effect)

    def add_construction(self, each: Class) -> None:
        """The ways to get an instance whose constructor did not run, or not to its end."""
        api = f"{each.path}.__init__"
        self.add_wrong_arguments(api, each.path, "constructor")
        uses = [
            ("repr", "repr(unbuilt)"),
            ("context", "unbuilt.context"),
            ("hash", "hash(unbuilt)"),
        ]
        use = Param("use", choices=choices(*uses))
        python = f"unbuilt = {each.path}.__new__({each.path})\n$use"
        cause = "instance made by __new__ alone"
        self.add(api, "new", python, [use], cause=cause, traits=["private"], weight=0.15)
        python = f"class Sub({each.path}):\n    def __init__(unbuilt):\n        $use\nSub()"
        cause = "subclass instance used before super().__init__"
        self.add(api, "early", python, [use], cause=cause, weight=0.05)
        if self.types.family(each.name) in ("Type", "Attribute"):
            python = f"class Sub({each.path}):\n    pass\n$out = Sub($self)"
            params = [Param("self", [self.types[each.name]])]
            self.add(api, "subclass", python, params, result=self.types[each.name], weight=0.1)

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
            context = self.resolver.context()
            for i, (each, base, sample) in enumerate(pairs):
                with contextlib.suppress(Exception):
                    value = getattr(self.ir, base).parse(eval(sample["python"]), context)
                    test = getattr(each.value, "isinstance", lambda value: True)
                    if test(value) and each.value(value) is not None:
                        os.write(out, b"%d " % i)

        accepted = defaultdict(list)
        for i in in_fork(try_casts).split():
            each, base, sample = pairs[int(i)]
            accepted[each, base].append(sample)
        for (each, base), samples in accepted.items():
            python = f"$out = {each.path}(ir.{base}.parse($text, $context))"
            params = [Param("context", [self.types["Context"]]), Param("text", choices=samples)]
            self.add(
                f"{each.path}.__init__",
                "cast",
                python,
                params,
                result=self.types[each.name],
                weight=3,
            )

    def add_generated_constructors(self) -> None:
        """A dialect has hundreds of op classes, all alike, so they share one action."""
        by_module = defaultdict(list)
        for each in self.generated:
            if issubclass(each.value, self.ir.OpView):
                module, _, name = each.path.partition(".")
                by_module[module].append((name, each.path))
        given = ["", "7", "None", "$value", "$value, $value", "$type, $value", "[$type], [$value]"]
        arguments = choices(*((str(i), text + "," * bool(text)) for i, text in enumerate(given)))
        for module, classes in by_module.items():
            params = [Param(name, [self.types[name.title()]]) for name in ("value", "type")]
            params.append(Param("location", [self.types["Location"]]))
            params += [Param("op", choices=choices(*classes)), Param("given", choices=arguments)]
            self.api.append(f"{module}.*Op.__init__")
            python = "with $location.context:\n    $op($given loc=$location)"
            cause = "generated op constructor given wrong arguments"
            self.add(self.api[-1], "wrong", python, params, cause=cause)

    def run(self) -> list[str]:
        claimed: set[type] = set()
        for each in self.classes:
            if LEFT_OUT.search(each.name):
                continue
            self.add_construction(each)
            for name, member in members_of(each, claimed):
                is_property = inspect.isdatadescriptor(member)
                if isinstance(member, type) or not (
                    is_property or callable(getattr(each.value, name, None))
                ):
                    continue
                self.api.append(f"{each.path}.{name}")
                if not LEFT_OUT.search(name):
                    (self.add_property if is_property else self.add_function)(each, name, member)
        self.add_casts()
        self.add_generated_constructors()
        return self.api


def text_of(arguments: list[Argument]) -> str:
    return ", ".join(argument.python for argument in arguments)


def discover(resolver: Resolver) -> list[str]:
    """Adds actions and types to the resolver, and returns every entry point that it saw."""
    return Discovery(resolver).run()
