"""A Hypothesis state machine over dangle's catalogue of actions, for any extension module.

    class Jaxlib(BindingMachine):
        package = "jaxlib.mlir"

    TestJaxlib = Jaxlib.TestCase

The binding runs in worker processes. This process holds only the numbers of their variables.
"""

from __future__ import annotations

import bisect
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, Union

from hypothesis import strategies as st
from hypothesis.control import current_build_context, currently_in_test_context
from hypothesis.stateful import (
    Bundle,
    MultipleResults,
    RuleBasedStateMachine,
    initialize,
    multiple,
    rule,
)

from . import client
from .client import SetupError

__all__ = ["BindingFailure", "BindingMachine", "SetupError", "Statistics"]

_T = TypeVar("_T")
_Path = Union[str, "os.PathLike[str]"]

_TICKETS = 1 << 20
_STRIDE = 648_055  # Odd, and near the golden section: it spreads any run of tickets evenly.
# After each example.
_TOURS, _SWEEPS, _SWEEP_LENGTH, _PROBES, _PROBES_BESIDE_TOURS = 24, 10, 8, 40, 2


class BindingFailure(AssertionError):
    """The binding crashed, hung or broke an invariant. Each cause has a subclass of its own."""

    # A failure that Hypothesis only meets while it searches and shrinks has just the cause.
    cause = id = kind = verdict = script = program = ""

    def __init__(self, cause: str, finding: dict[str, Any] | None = None) -> None:
        super().__init__(f"{finding['description']}\n{finding['script']}" if finding else cause)
        self.cause = cause
        if finding:
            for field in ("id", "kind", "verdict", "script", "program"):
                setattr(self, field, finding[field])


def _will_be_shown() -> bool:
    return not currently_in_test_context() or current_build_context().is_final


@functools.cache
def _failure_class(cause: str) -> type[BindingFailure]:
    """Hypothesis tells failures apart by class and by the line that raised them."""
    return type(BindingFailure.__name__, (BindingFailure,), {"__doc__": cause})


@dataclass(frozen=True)
class Statistics:
    """Counts over the distinct examples that ran to their end."""

    steps: int  # That called the binding.
    skipped: int  # For lack of an operand.
    avoided: int  # Because they would trigger a known bug.
    reached: frozenset[str]  # The names of the actions that ran.
    offered: frozenset[str]  # The names of those that can be drawn.


def _each(values: Sequence[_Path] | _Path | None) -> Sequence[_Path]:
    if values is None:
        return []
    return [values] if isinstance(values, (str, os.PathLike)) else values


def _action_for(machine: BindingMachine, ticket: int) -> str:
    """Draws by the catalogue's weights, however much Hypothesis favours small numbers."""
    menu = machine._server.greeting
    point = ticket * _STRIDE % _TICKETS / _TICKETS * menu["running_total"][-1]
    name: str = menu["actions"][bisect.bisect(menu["running_total"], point)]
    return name


def _in_turn(names: list[_T], ticket: int, count: int) -> list[_T]:
    """Draws evenly, and takes the following names too."""
    first = ticket * _STRIDE % _TICKETS * len(names) // _TICKETS
    return (names[first:] + names[:first])[:count]


_tickets = st.integers(0, _TICKETS - 1)
_actions = st.tuples(st.runner(), _tickets).map(lambda pair: _action_for(*pair))


class BindingMachine(RuleBasedStateMachine):
    """Subclass it, and set the attributes below. They mean what the options of `dangle fuzz` do."""

    python: ClassVar[_Path | None] = None  # This interpreter.
    package: ClassVar[str] = "safe_mlir"
    actions: ClassVar[Sequence[_Path] | _Path] = ()
    discovery: ClassVar[bool] = True
    focus: ClassVar[Sequence[str] | str] = ()
    contract: ClassVar[str | None] = None
    known: ClassVar[_Path | None] = None
    out: ClassVar[_Path | None] = None

    handles: Bundle[int] = Bundle("handles")

    def __init__(self) -> None:
        super().__init__()
        self._server = self._connect()
        self._moves: list[dict[str, object]] = []
        self._bundled: set[int] = set()
        self._has_stopped = False
        self._variant: int | None = None  # Of `start`.

    @classmethod
    def _connect(cls) -> client.Client:
        options = ("python", "package", "actions", "focus", "contract", "known", "out")
        arguments = [
            f"--{option}={os.fspath(value)}"
            for option in options
            for value in _each(getattr(cls, option))
        ]
        return client.connect((*arguments, *([] if cls.discovery else ["--no-discovery"])))

    @classmethod
    def statistics(cls) -> Statistics:
        """What the examples have done since the workers started."""
        server = cls._connect()
        tally = server.ask(tally=True)
        tally["reached"] = frozenset(tally["reached"])
        return Statistics(**tally, offered=frozenset(server.greeting["actions"]))

    @staticmethod
    def stop_workers() -> None:
        """They also stop when a machine with other settings starts, and at exit."""
        client.disconnect()

    @initialize(target=handles, variant=st.integers(0, 255))
    def start(self, variant: int) -> MultipleResults[int]:
        """Makes a first object with something in it."""
        self._variant = variant
        return self._play(start=True, variant=variant)

    @rule(target=handles, action=_actions, variant=st.integers(0, 255))
    def call(self, action: str, variant: int) -> MultipleResults[int]:
        """Runs an action. `variant` picks its operands, which are made first if there are none."""
        return self._play(action=action, variant=variant)

    @rule(target=handles, handle=handles, variant=_tickets)
    def use(self, handle: int, variant: int) -> MultipleResults[int]:
        """Runs an action that takes the handle, whatever has become of its object."""
        return self._play(handle=handle, variant=variant)

    def teardown(self) -> None:
        """Runs the whole example under the slow detectors: address reuse, and drift on repeats."""
        if not self._has_stopped:
            self._examine(moves=self._moves, thorough=True)
            if self._variant is not None:
                self._try_out(self._variant)

    def _try_out(self, variant: int) -> None:
        """Gives some actions, however light, short programs of their own, and runs some probes.

        As a rule it would make shrinking slow, since every new draw would run them all.
        """
        menu = self._server.greeting
        swept = _in_turn(menu["discovered"], variant, _SWEEPS * _SWEEP_LENGTH)
        programs = [[name] for name in _in_turn(menu["written"], variant, _TOURS)]
        programs += [swept[at : at + _SWEEP_LENGTH] for at in range(0, len(swept), _SWEEP_LENGTH)]
        for names in programs:
            moves = [{"action": name, "variant": variant, "try_out": True} for name in names]
            self._examine(moves=moves, thorough=True)
        is_described = len(menu["written"]) > _TOURS
        probes = [] if self.focus else list(range(menu["probes"]))
        for probe in _in_turn(probes, variant, _PROBES_BESIDE_TOURS if is_described else _PROBES):
            self._examine(probe=probe)

    def _play(self, **move: object) -> MultipleResults[int]:
        answer = self._examine(moves=[*self._moves, move], thorough=False)
        if answer["excused"]:
            return multiple()  # The example goes on as if this move had not been drawn.
        self._moves.append(move)
        made = [handle for handle in answer["handles"] if handle not in self._bundled]
        self._bundled.update(made)
        return multiple(*made)

    def _examine(self, **request: object) -> dict[str, Any]:
        self._has_stopped = True  # Unless this returns.
        answer = self._server.ask(**request)
        if (cause := answer["cause"]) and not answer["excused"]:
            finding = self._server.ask(report=cause) if _will_be_shown() else None
            raise _failure_class(cause)(cause, finding)
        self._has_stopped = False
        return answer
