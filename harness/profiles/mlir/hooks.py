"""What the probe and the fork server ask of this profile."""

from __future__ import annotations

import re
from typing import Any

from dangle.inside.entries import Choice
from dangle.inside.namespace import Namespace
from dangle.inside.resolver import Advice, Resolver

from . import contexts, discovery, shapes, surface


def prepare(namespace: Namespace) -> None:
    contexts.add_helpers(namespace)


def study_choices(parameter: str, choices: list[Choice], namespace: Namespace) -> None:
    if parameter == "source" and "ir" in namespace:  # Otherwise resolve() says why it is not.
        shapes.read_shapes(shapes.survivable(choices, namespace), namespace)


def warm_up(catalogue: dict[str, Any], namespace: Namespace) -> None:
    """A binding imports a dialect's module when it first meets its ops. No fork should pay that."""
    params = (param for action in catalogue["actions"] for param in action["params"])
    sources = {c["python"]: c for param in params for c in param["choices"] if "shape" in c}
    shapes.read_shapes(list(sources.values()), namespace)


def resolve(resolver: Resolver, with_discovery: bool) -> None:
    if "ir" not in resolver.namespace:
        exec(f"from {resolver.home} import ir", {})  # Raises, with the reason.
    ir = resolver.namespace["ir"]
    resolver.watched += sorted(
        f"ir.{name}" for name, it in vars(ir).items() if isinstance(it, type)
    )
    if with_discovery:
        found = discovery.Discovery(resolver)
        resolver.api += found.run()
        resolver.advice = _advice(resolver, found)


def _advice(resolver: Resolver, found: discovery.Discovery) -> Advice:
    ir = resolver.namespace["ir"]
    is_a_copy = resolver.home != "mlir" and not resolver.promises["guarded"]
    return Advice(
        type_names={each.value: each.name for each in found.classes},
        passed_over=(ir.OpView,),
        left_out=re.compile(
            surface.LEFT_OUT.pattern.replace("|^register|", "|^register_(?!.*dialect)|"),
            re.IGNORECASE,
        ),
        inherited=lambda api: (
            is_a_copy and api.partition(".")[0] in ("", "ir", "passmanager", "execution_engine")
        ),
        effect=lambda action: (
            "unknown"
            if "changes" in action.traits
            or action.probe
            or found.calls.effect_of(action.params) == "unknown"
            else "read"
        ),
        family="object",
        imports_all=True,
    )
