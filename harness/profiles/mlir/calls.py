"""Actions that call one member of a class: rightly, with None, and with wrong arguments."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from dangle.inside.entries import Action, Param, choices
from dangle.inside.resolver import Resolver
from dangle.inside.signatures import Signature, alternatives, signatures_of

from .arguments import LISTS, LITERALS, POSITIONS, Argument, Supplier
from .dialects import loaders_for
from .surface import Class

IR_FAMILIES = {"Module", "Operation", "Region", "Block", "Value", "InsertionPoint", "SymbolTable"}
VIEW_FAMILIES = {"list", "iterator"}
LEAVES_IR_ALONE = re.compile(r"is|get|has|keys|values|items|maybe_|print|__(?!setitem|delitem)")
WRONG_ARGUMENTS = choices(
    ("missing", ""), ("number", "7"), ("two", "7, 8"), ("none", "None"), ("handle", "$value")
)


def text_of(arguments: list[Argument]) -> str:
    return ", ".join(argument.python for argument in arguments)


def params_of(arguments: list[Argument]) -> list[Param]:
    return [param for argument in arguments for param in argument.params]


class Calls:
    def __init__(self, resolver: Resolver, classes: list[Class]) -> None:
        self.actions = resolver.actions
        self.types = resolver.types
        self.supplier = Supplier(self.types)
        self.paths = {each.value: each.path for each in classes}
        modules = {each.path.partition(".")[0] for each in classes if each.in_dialect}
        self.loaders = loaders_for(resolver, modules)
        self.written = {name for action in self.actions for name in action.api}
        self.names: Counter[str] = Counter()

    def param(self, name: str, *types: str) -> Param:
        return Param(name, [self.types[each] for each in types])

    def families(self, params: list[Param]) -> set[str]:
        return {self.types.all[each].family for param in params for each in param.types}

    def add(self, api: str, variant: str, python: str, params: list[Param], **rest: Any) -> None:
        name = f"{api}/{variant}"
        self.names[name] += 1
        name += str(self.names[name]) if self.names[name] > 1 else ""
        action = Action(name, self.loading(api, params) + python, params, api=[api], **rest)
        action.traits.append("discovered")
        self.actions.append(action)

    def loading(self, api: str, params: list[Param]) -> str:
        """The lines that load the callee's dialect, unless an instance shows that it is loaded."""
        loader = self.loaders.get(api.partition(".")[0])
        is_cast = api.endswith("__init__")
        if not loader or is_cast or any(param.name == "self" for param in params):
            return ""
        contexts = [f"${p.name}" for p in params if "Context" in self.families([p])]
        contexts += [f"${p.name}.context" for p in params if "Location" in self.families([p])]
        typed = [f"${p.name}.context" for p in params if self.families([p]) & {"Type", "Attribute"}]
        return "".join(loader.format(context=each) + "\n" for each in contexts or typed[:1])

    def effect_of(self, params: list[Param], reads: bool = False) -> str:
        takes_any = any(not param.types and not param.choices for param in params)
        takes_ir = takes_any or self.families(params) & (IR_FAMILIES | VIEW_FAMILIES)
        return "unknown" if takes_ir and not reads else "read"

    def shared_cause(self, each: Class, name: str, params: list[Param]) -> str:
        """A dialect's classes are written from one pattern, so they lack the same checks."""
        if name == "__init__" and any(not param.types and not param.choices for param in params):
            return "constructor given wrong arguments"
        if not each.in_dialect or any(param.name == "self" for param in params):
            # A subclass that defines a method again has the fault of its base's.
            bases = [base for base in each.value.__mro__[1:] if base in self.paths]
            given = [param.choices for param in params if param.name != "self"]
            if given and all(values in (LITERALS["int"], POSITIONS) for values in given):
                family = self.types.family(each.name)
                indexed = name == "__getitem__" and family != "object"
                return f"{family if indexed else each.path} given an unsuitable number"
            if bases and name == "__init__":
                return f"cast to a subclass of {self.paths[bases[-1]]}"
            inherited = [base for base in bases if name in vars(base) and name[0] != "_"]
            return f"call of {self.paths[inherited[-1]]}.{name}" if inherited else ""
        module = each.path.partition(".")[0]
        if module not in self.loaders:
            return "dialect class used before its dialect is loaded"
        given = [param.choices for param in params]
        if LITERALS["str"] in given or LISTS["str"] in given:
            unchecked = "string"
        elif self.families(params) & {"Type", "Attribute"}:
            unchecked = "Type or Attribute"
        else:
            unchecked = "number"
        return f"{module.removesuffix('_dialect')} class given an unsuitable {unchecked}"

    def add_call(
        self, api: str, variant: str, call: str, params: list[Param], returns: str, **rest: Any
    ) -> None:
        """A result joins the pool unless the model would have to guess which IR it names."""
        family = self.types.family(returns) if returns in self.types else ""
        source = self.families([param for param in params if not param.choices][:1])
        from_ir = bool(source) and source <= IR_FAMILIES | VIEW_FAMILIES
        if family in VIEW_FAMILIES and from_ir and rest["effect"] == "read":
            rest["effect"] = "view"
        elif family in {"", "Context", *IR_FAMILIES, *VIEW_FAMILIES}:
            self.add(api, variant, f"repr({call})", params, **rest)
            return
        # Printed at once, so that a broken result is blamed on the call that made it.
        python = f"$out = {call}\nrepr($out)"
        self.add(api, variant, python, params, result=self.types[returns], **rest)

    def returned(self, signature: Signature, default: str = "") -> str:
        names = [self.supplier.type_named(name) for name, _ in alternatives(signature.returns)]
        return names[0] if len(names) == 1 and names[0] in self.types else default

    def add_function(self, each: Class, name: str, member: Any) -> None:
        api = f"{each.path}.{name}"
        is_static = isinstance(member, staticmethod) or type(member).__name__ == "nb_func"
        is_factory = is_static or isinstance(member, classmethod) or name == "__init__"
        receiver = [] if is_factory else [self.param("self", each.name)]
        callee = f"$self.{name}" if receiver else each.path if name == "__init__" else api
        makes = is_factory and name.startswith(("get", "__init__"))
        reads = bool(LEAVES_IR_ALONE.match(name))

        for signature in signatures_of(getattr(each.value, name)):
            parameters = signature.parameters[0 if is_static else 1 :]
            returns = self.returned(signature, each.name if makes else "")
            if makes and returns in ("Type", "Attribute"):
                returns = each.name
            required = self.supplier.call(parameters, everything=False)
            if required is None:
                continue
            self.add_none_calls(each, name, callee, receiver, required)
            everything = self.supplier.call(parameters, everything=True) or []
            variants = {"call": required}
            if len(everything) > len(required):
                variants["all"] = everything
            for variant, arguments in variants.items() if api not in self.written else ():
                params = receiver + params_of(arguments)
                self.add_call(
                    api,
                    variant,
                    f"{callee}({text_of(arguments)})",
                    params,
                    returns,
                    effect=self.effect_of(params, reads),
                    cause=self.shared_cause(each, name, params),
                )
            if makes and each.in_dialect and [p.name for p in parameters] in (["context"], ["ctx"]):
                python = f"repr({callee}(ir.Context()))"
                cause = "dialect class used before its dialect is loaded"
                self.add(api, "unloaded", python, [], cause=cause, traits=["slow"], weight=0.1)
        if makes and name != "__init__":
            self.add_wrong_arguments(api, api, "get")

    def add_none_calls(
        self, each: Class, name: str, callee: str, receiver: list[Param], arguments: list[Argument]
    ) -> None:
        """None reaches C++ as a null pointer, unless the binding says that it may not."""
        api = f"{each.path}.{name}"
        if receiver:
            python = f"{api}({text_of([Argument('None'), *arguments])})"
            cause = "None passed as self"
            self.add(api, "no-self", python, params_of(arguments), cause=cause, weight=0.1)
        for i, replaced in enumerate(arguments):
            if not replaced.type_name:
                continue
            others = list(arguments)
            others[i] = Argument(replaced.python.replace(f"${replaced.params[0].name}", "None"))
            params = receiver + params_of(others)
            # A dialect's other arguments are as likely to be the trouble.
            cause = self.shared_cause(each, name, params) if each.in_dialect else ""
            self.add(
                api,
                "none",
                f"repr({callee}({text_of(others)}))",
                params,
                effect=self.effect_of(params),
                cause=cause or "None passed as an argument",
                weight=0.15,
            )

    def add_wrong_arguments(self, api: str, callee: str, what: str) -> None:
        params = [
            self.param("value", "Type", "Attribute", "Location"),
            Param("given", choices=WRONG_ARGUMENTS),
        ]
        cause = f"{what} given wrong arguments"
        self.add(api, "wrong", f"repr({callee}($given))", params, cause=cause, weight=0.7)

    def add_property(self, each: Class, name: str, member: Any) -> None:
        api = f"{each.path}.{name}"
        if api in self.written:
            return
        if type(member) is not property:  # It is static.
            self.add(api, "read", f"repr({api})", [], weight=0.2)
            return
        receiver = [self.param("self", each.name)]
        returns = [self.returned(signature) for signature in signatures_of(member.fget)]
        call, cause = f"$self.{name}", f"property of {each.path}"
        self.add_call(api, "read", call, receiver, "".join(returns[:1]), effect="read", cause=cause)
        for signature in signatures_of(member.fset) if member.fset else []:
            for value in self.supplier.call(signature.parameters[1:], everything=False) or []:
                params = receiver + value.params
                python = f"$self.{name} = {value.python}"
                self.add(api, "assign", python, params, effect=self.effect_of(params))
