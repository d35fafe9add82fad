"""Adds what an exploration has learned to the catalogue: types, actions and their examples."""

from __future__ import annotations

import builtins
import keyword
import re
import zlib

from dangle.hook.dangle_limits import IS_FREE_THREADED
from dangle.inside.entries import Action, Param, choices
from dangle.inside.resolver import Resolver

from . import cycles, hostile, instances, races, states
from .knowledge import Example, Knowledge
from .scenes import Call, Scene
from .trials import has_asan
from .varier import ENLARGING, Variant, made_afresh

MOST_ACTIONS = 30000
MOST_OF_AN_ENTRY = 8  # Calls that differ only in their arguments.
PROBE_WEIGHT = 0.05
WEIGHTS = {"": 0.5, "re-enter": 0.3, "refuse": 0.0, "construct": 0.0, "race": 0.0}  # By probe.
# Names that a script needs for other things.
TAKEN = {
    *dir(builtins), "error", "kept", "items", "callback", "number", "refuse", "given", "item",
    "hook", "override", "calls", "method", "name", "holder", "cycle", "member", "entered",
}  # fmt: skip


class Writer:
    def __init__(self, resolver: Resolver, known: Knowledge) -> None:
        self.resolver, self.known, self.advice = resolver, known, resolver.advice
        self.numbers: dict[tuple[Call, object], int] = {}
        self.nodes: dict[tuple[int, ...], int] = {}
        self.modules = {name.partition(".")[0] for name in resolver.imports}

    def type_number(self, key: str) -> int:
        types = self.resolver.types
        if key not in types:
            described = self.known.types.get(key)
            base = "".join(self.known.lineage(key)[1:2])
            if base:
                self.type_number(base)
            family = described.family if described else "method" if key == "method" else "object"
            word = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key.rpartition(".")[2]).lower()
            word = re.sub(r"\W+", "_", word).strip("_").rstrip("0123456789_") or "handle"
            is_taken = (
                word in TAKEN
                or word in self.modules
                or keyword.iskeyword(word)
                or not word.isidentifier()
            )
            inherits = bool(base and self.advice.family)
            types.add(
                key,
                base,
                "" if inherits else self.advice.family or family,
                f"a_{word}" if is_taken else word,
            )
        return types[key]

    def add_bases_of_declared(self) -> None:
        """A type from an action file that names no base still takes its base's methods."""
        types, of_a_profile = self.resolver.types, set(self.advice.type_names.values())
        for key, described in self.known.types.items():
            declared = types.all[types[key]]
            if described.bases and declared.base < 0 and key not in of_a_profile:
                declared.base = self.type_number(described.bases[0])

    def number(self, call: Call, listed: tuple[tuple[str, tuple[str, ...]], ...] = ()) -> int:
        if call.written >= 0:
            return call.written
        if (call, listed) not in self.numbers:
            params = [Param(name, [self.type_number(key)]) for name, key in call.operands]
            params += [
                Param(name, choices=choices(*((str(at), it) for at, it in enumerate(values))))
                for name, values in listed
            ]
            digest = zlib.crc32(repr((call.python, call.operands, call.result, listed)).encode())
            name = re.sub(r"[\s=#]", "_", f"{call.api}/{digest:08x}")
            python = made_afresh(call.python) if call.api in self.known.keepers else call.python
            action = Action(
                name, python, params, self.type_number(call.result) if call.result else -1
            )
            action.api, action.traits = (
                [call.api],
                ["discovered"] + ["new"] * (call.api in self.advice.new),
            )
            self.numbers[call, listed] = len(self.resolver.actions)
            self.resolver.actions.append(action)
        return self.numbers[call, listed]

    def node(self, scene: Scene, listed: tuple[tuple[str, tuple[str, ...]], ...] = ()) -> int:
        """Scenes begin alike, so they are stored as a tree."""
        node = -1
        for at, step in enumerate(scene):
            number = self.number(step.call, listed if at == len(scene) - 1 else ())
            operands, picks = iter(step.operands), iter(step.call.choices)
            params = self.resolver.actions[number].params
            key = (node, number, *(next(picks, 0) if p.choices else next(operands) for p in params))
            if key not in self.nodes:
                self.nodes[key] = len(self.resolver.nodes)
                self.resolver.nodes.append(list(key))
            node = self.nodes[key]
        return node

    def add(
        self, scene: Scene, traits: list[str], listed: tuple[tuple[str, tuple[str, ...]], ...] = ()
    ) -> Action:
        node = self.node(scene, listed)
        action = self.resolver.actions[self.resolver.nodes[node][1]]
        if action.example < 0 or "frees" in traits:
            action.example = node
        action.traits += [trait for trait in traits if trait not in action.traits]
        return action

    def add_example(self, example: Example) -> None:
        outcome = example.outcome
        traits = {
            "changes": example.changes,
            "frees": outcome.frees,
            "slow": self.known.is_slow(example.scene[-1].call),
            # Plain Python can wait, like what the package only copied.
            "inherited": example.attempt is not None
            and not (example.attempt.entry.is_native or outcome.reaches_binding),
            "lends": bool(outcome.in_callback),
            "fails": outcome.ending in ("crashed", "hung"),
        }
        action = self.add(example.scene, [trait for trait, holds in traits.items() if holds])
        if traits["fails"]:
            action.weight = 0.0 if outcome.ending == "hung" else PROBE_WEIGHT

    def add_variant(self, variant: Variant) -> None:
        call = variant.scene[-1].call
        if ("$out" in call.python) != bool(call.result):
            return
        if len(self.resolver.actions) < MOST_ACTIONS and (
            variant.probe != "refuse" or not has_asan()
        ):
            action = self.add(variant.scene, list(variant.traits), variant.choices)
            action.probe = variant.probe
            action.weight = WEIGHTS.get(variant.probe, PROBE_WEIGHT)

    def chosen_examples(self) -> list[Example]:
        by_entry: dict[tuple[str, bool], list[Example]] = {}
        for call, example in self.known.examples.items():
            by_entry.setdefault(
                (call.api if call.written < 0 else str(call), bool(call.operands)), []
            ).append(example)
        chosen = []
        for examples in by_entry.values():
            # One for each type of result and of operands, before a second of any.
            kinds = [
                (call.result, call.operands, it.outcome.ending, "lambda" in call.python)
                for it in examples
                for call in [it.scene[-1].call]
            ]
            order = sorted(
                range(len(examples)),
                key=lambda at: (kinds[:at].count(kinds[at]), -examples[at].outcome.fullness),
            )
            chosen += [examples[at] for at in order[:MOST_OF_AN_ENTRY]]
            chosen += [
                examples[at]
                for at in order[MOST_OF_AN_ENTRY:]
                if examples[at].scene[-1].call in self.known.movers
            ]
        return chosen

    def write(self) -> None:
        first, examples = len(self.resolver.actions), self.chosen_examples()
        for example in examples:
            self.add_example(example)
        for key in self.known.types:
            self.type_number(key)
        self.add_bases_of_declared()
        for specimen in dict.fromkeys(
            each for kept in (self.known.fragile, *self.known.specimens.values()) for each in kept
        ):
            self.resolver.specimens.append((self.node(specimen.scene), specimen.variable))
        own = [each for each in examples if not self.known.is_slow(each.scene[-1].call)]
        own.sort(key=lambda each: self.advice.inherited(each.scene[-1].call.api))
        varied: set[object] = set()
        for example in own:
            call = example.scene[-1].call
            kinds = (
                call.api,
                call.operands,
                example.attempt and tuple(option.kind for _, option in example.attempt.arguments),
            )
            if kinds not in varied:
                varied.add(kinds)
                for variant in hostile.variants_of(example, call.api in self.known.keyed):
                    self.add_variant(variant)
                for vary in (cycles.ties_of, instances.started):
                    for variant in vary(example, self.known):
                        self.add_variant(variant)
            if call.result not in varied and example.attempt and example.attempt.entry.builds:
                varied.add(call.result)
                for variant in instances.overrides_of(example, self.known):
                    self.add_variant(variant)
        for attempt in (it for each in self.known.rejections.values() for it in each.values()):
            variant = hostile.rejected(attempt)
            if (variant.scene[-1].call, ()) not in self.numbers:
                self.add_variant(variant)
        for described in self.known.types.values():
            for make in (
                instances.constructions_of,
                states.restorings,
                cycles.hanging_from_a_cycle,
            ):
                for variant in make(described, self.known):
                    self.add_variant(variant)
        if races.runs_in_parallel():
            for variant in races.races_among(own, self.known):
                self.add_variant(variant)
        elif IS_FREE_THREADED:
            self.resolver.notes.append("the GIL was turned on, so no races are looked for")
        for call in hostile.changes_of_plain_values():
            self.resolver.actions[self.number(call)].traits += (
                ENLARGING if hostile.HUGE in call.python else ("changes", "frees")
            )
        self.number(Call("method.call", "$self()", (("self", "method"),)))
        self.number(Call("weakref.call", "repr($self())", (("self", "weakref"),)))
        for action in self.resolver.actions:
            if self.advice.inherited(action.api[0] if action.api else ""):
                action.traits.append("inherited")
        for action in self.resolver.actions[first:]:
            action.effect = self.advice.effect(action)
            if "$body" in action.python:
                action.traits.append("calls back")
