"""Tries calls in a fork, which may crash or hang, and says what each did."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import itertools
import mmap
import os
import pickle
import resource
import signal
import string
import sys
import textwrap
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Callable

from dangle.inside.forks import wait_for

from .members import Described
from .results import Found, Results, size_of
from .scenes import Scene, Step
from .surface import Surface

CPU_SECONDS, WALL_SECONDS, EXTRA_BYTES = 0.4, 3.0, 8 << 30
REPEATS, QUICK_SECONDS = 5, 0.001  # A quick call is repeated, since a container grows by leaps.
MOST_TEXT, RUNS_IN_A_FORK = 8 << 10, 2000
LONGEST_SPARED = 100
OUTPUT_FILE = "output"
Names = tuple[tuple[str, str], ...]  # As in Call.operands.
Code = tuple[str, Names, tuple[int, ...], bool]  # Python, names, operands, has a result


@dataclass
class Outcome:
    ending: str  # "returned", "raised", "crashed", "hung", or "lacked" if it had no operands.
    message: str = ""
    handles: list[Found] = field(default_factory=list)  # In the result, or in the exception.
    in_callback: list[Found] = field(default_factory=list)
    text: str | bytes = ""  # Its result, if that is such.
    file: bytes = b""  # What it wrote to OUTPUT_FILE.
    is_empty: bool = False  # Its result is None, or has no items.
    gives_none: bool = False  # Or, as `+=` does, its own receiver.
    size: int = -1  # The length of its receiver afterwards.
    content: int = 0  # Of its receiver afterwards; see fence/content.h.
    held: int = 0  # Bytes that the binding holds for the whole scene.
    fills: bool = False  # Its receiver can be seen to hold more.
    grows: bool = False  # Or at least the binding does.
    frees: bool = False
    reaches_binding: bool = False
    calls_back: bool = False
    seconds: float = 0
    new_types: list[Described] = field(default_factory=list)

    @property
    def fullness(self) -> int:
        """Of its receiver; under ASan, of the whole scene."""
        return self.content or self.held


def _code_of(step: Step) -> Code:
    call = step.call
    return call.python, call.operands, step.operands, bool(call.result)


class _Heard(list[Any]):
    """What callbacks were given."""

    was_called = False

    def extend(self, given: Iterable[Any]) -> None:
        self.was_called = True
        super().extend(given)

    def clear(self) -> None:
        self.was_called = False
        super().clear()


class _Fork:
    """The side that makes the calls."""

    def __init__(self, surface: Surface, library: Any) -> None:
        self.library, self.results = library, Results(surface, library.dangle_fence_content)
        self.namespace = {**surface.resolver.namespace, "_given": _Heard()}
        self.functions: dict[tuple[str, Names], Callable[..., Any]] = {}
        self.step = 0
        self.spared: list[object] = []

    def function_for(self, python: str, names: Names) -> Callable[..., Any]:
        if (python, names) not in self.functions:
            values = {"out": "_out", "body": "pass", **{name: f"_{name}" for name, _ in names}}
            body = textwrap.indent(string.Template(python).safe_substitute(values), " ")
            head = f"def _step({', '.join(values[name] for name, _ in names)}):\n _out = None\n"
            exec(f"{head}{body}\n return _out", self.namespace)
            self.functions[python, names] = self.namespace.pop("_step")
        return self.functions[python, names]

    def next_step(self) -> None:
        self.step += 1
        self.library.dangle_fence_step(self.step % 30000)

    def run(self, codes: list[Code], variables: list[Any]) -> bool:
        for python, names, operands, has_result in codes:
            self.next_step()
            try:
                result = self.function_for(python, names)(*(variables[each] for each in operands))
            except BaseException:
                return False
            if has_result:
                variables.append(result)
        return True

    def spare(self, result: object) -> None:
        """A text may lack its reference, which a sweep finds only if the call is seen to work."""
        if isinstance(result, (str, bytes)) and len(result) <= LONGEST_SPARED:
            self.spared.append(result)

    def attempt(self, code: Code, variables: list[Any], api: str, start: int) -> Outcome:
        python, names, numbers, _ = code
        library, operands = self.library, [variables[each] for each in numbers]
        function = self.function_for(python, names)
        has_receiver = bool(operands)
        size = size_of(operands[0]) if has_receiver else -1
        content = library.dangle_fence_content(operands[0]) if has_receiver else 0
        references = [sys.getrefcount(each) for each in operands[1:]]
        heard = self.namespace["_given"]
        heard.clear()
        self.next_step()
        calls, freed = library.dangle_tap_calls(), library.dangle_fence_older_blocks_freed()
        before, began = library.dangle_fence_held_bytes(), time.process_time()
        try:
            result = function(*operands)
        except BaseException as error:
            seconds = time.process_time() - began
            outcome = Outcome("raised", type(error).__name__ + ": ", seconds=seconds)
            with contextlib.suppress(Exception):
                outcome.message += str(error)[:300]
            outcome.handles = self.results.in_exception(error, api)
            return outcome
        outcome = Outcome("returned", seconds=time.process_time() - began)
        outcome.gives_none = result is None or (len(operands) > 1 and result is operands[0])
        outcome.reaches_binding = library.dangle_tap_calls() > calls
        outcome.held = library.dangle_fence_held_bytes() - start
        outcome.calls_back = heard.was_called
        outcome.in_callback = self.results.handles_in(heard[:3], api, operands)
        heard.clear()
        outcome.handles = self.results.handles_in(result, api, operands)
        outcome.is_empty = (
            result is None
            or size_of(result) == 0
            or (type(result) in (list, tuple, dict) and not result)
        )
        if isinstance(result, (str, bytes)) and len(result) <= MOST_TEXT:
            outcome.text = str(result) if isinstance(result, str) else bytes(result)
        gives_something = result is not None and not (operands and result is operands[0])
        self.spare(result)
        del result
        if OUTPUT_FILE in python and os.path.isfile(OUTPUT_FILE):
            with contextlib.suppress(OSError), open(OUTPUT_FILE, "rb") as file:
                outcome.file = file.read(MOST_TEXT + 1)
                os.remove(OUTPUT_FILE)
        if not has_receiver:
            return outcome
        outcome.size = size_of(operands[0])
        outcome.content = library.dangle_fence_content(operands[0])
        outcome.fills = outcome.size > size or outcome.content > content
        keeps = [sys.getrefcount(each) for each in operands[1:]] > references
        is_plain_read = gives_something and len(names) == 1 and "(" not in python
        # A first read may fill a cache, or grow the framework's table of instances.
        if is_plain_read:
            freed = library.dangle_fence_older_blocks_freed()
        for _ in range((1 if is_plain_read else REPEATS) if outcome.seconds < QUICK_SECONDS else 0):
            self.next_step()
            with contextlib.suppress(Exception):
                self.spare(function(*operands))
        heard.clear()
        outcome.frees = outcome.size < size or library.dangle_fence_older_blocks_freed() > freed
        holds_more = library.dangle_fence_held_bytes() > before and not (
            gives_something and content
        )
        outcome.grows = keeps or holds_more or (outcome.fills and not is_plain_read)
        return outcome

    def serve(self, requests: BinaryIO, replies: BinaryIO, progress: mmap.mmap) -> None:
        for _ in range(RUNS_IN_A_FORK):
            shared, candidates, api = pickle.load(requests)
            self.library.dangle_fence_begin(2)
            start, outcomes = self.library.dangle_fence_held_bytes(), []
            variables: list[Any] = []
            progress[0] = 0
            _start_clocks()
            is_ready = self.run(shared, variables)
            for number, codes in enumerate(candidates):
                progress[0] = number + 1
                _start_clocks()
                own = list(variables)
                is_supplied = is_ready and self.run(codes[:-1], own)
                outcomes.append(
                    self.attempt(codes[-1], own, api, start) if is_supplied else Outcome("lacked")
                )
                outcomes[-1].new_types = self.results.take_new_types()
                if outcomes[-1].ending == "returned":
                    break
            own = variables = []
            signal.setitimer(signal.ITIMER_REAL, 0)
            self.library.dangle_fence_end()
            pickle.dump((outcomes, self.library.dangle_fence_worn()), replies)
            replies.flush()


def _start_clocks() -> None:
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS * (4 if has_asan() else 1))
    signal.setitimer(signal.ITIMER_REAL, WALL_SECONDS)


def has_asan() -> bool:
    return "asan" in os.path.basename(os.environ["DANGLE_LIBRARY"])


def _prepare_fork() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    if not has_asan():
        with open("/proc/self/statm") as file:
            limit = int(file.read().split()[0]) * mmap.PAGESIZE + EXTRA_BYTES
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for number in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda error: None
    gc.freeze()
    gc.disable()


class Trials:
    """The side that asks. It never calls the binding."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.library = ctypes.PyDLL(os.environ["DANGLE_LIBRARY"], mode=os.RTLD_NOLOAD)
        self.library.dangle_fence_content.argtypes = [ctypes.py_object]
        self.library.dangle_fence_held_bytes.restype = ctypes.c_long
        self.progress = mmap.mmap(-1, 1)
        self.child = self.runs = 0

    def start(self) -> None:
        (requests, ours), (theirs, replies) = os.pipe(), os.pipe()
        self.child, self.runs = os.fork(), 0
        if self.child == 0:
            try:
                os.close(ours)
                _prepare_fork()
                with open(requests, "rb") as incoming, open(replies, "wb") as outgoing:
                    _Fork(self.surface, self.library).serve(incoming, outgoing, self.progress)
            finally:
                os._exit(0)
        os.close(requests)
        os.close(replies)
        self.requests, self.replies = open(ours, "wb", buffering=0), open(theirs, "rb")  # noqa: SIM115

    def stop(self) -> int:
        """Returns the signal that ended the fork."""
        child, self.child = self.child, 0
        if not child:
            return 0
        os.kill(child, signal.SIGKILL)
        self.requests.close()
        self.replies.close()
        status = wait_for(child)
        return os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0

    def seconds(self) -> float:
        """The CPU time of this process and of all its forks so far."""
        times = os.times()
        running = 0.0
        with contextlib.suppress(OSError), open(f"/proc/{self.child}/stat", "rb") as file:
            running = sum(map(int, file.read().rpartition(b")")[2].split()[11:13])) / os.sysconf(
                "SC_CLK_TCK"
            )
        return sum(times[:4]) + running

    def first_to_return(self, scenes: list[Scene]) -> list[Outcome]:
        """Tries the last step of each in turn, up to the first that returns or ends the fork."""
        common = sum(
            1
            for _ in itertools.takewhile(
                lambda steps: len(set(steps)) == 1, zip(*(s[:-1] for s in scenes))
            )
        )
        shared = list(map(_code_of, scenes[0][:common]))
        candidates = [list(map(_code_of, scene[common:])) for scene in scenes[:250]]
        if not self.child:
            self.start()
        self.runs += 1
        try:
            self.requests.write(pickle.dumps((shared, candidates, scenes[0][-1].call.api)))
            outcomes, is_worn = pickle.load(self.replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            ended_by, number = self.stop(), self.progress[0]
            ending = "hung" if ended_by in (signal.SIGALRM, signal.SIGPROF) else "crashed"
            return [Outcome("lacked")] * max(number - 1, 0) + [
                Outcome(ending if ended_by not in (0, signal.SIGKILL) else "lacked")
            ]
        if is_worn or self.runs == RUNS_IN_A_FORK:
            self.stop()
        return list(outcomes)
