"""Cuts a program's calls of the binding into short programs, for `dangle record`.

A form is an entry point with the types of its arguments. The first few calls of each are kept, with
the calls that made and filled their operands. All else is counted, and forgotten with its objects.
"""

from __future__ import annotations

import json
import os
from collections import Counter

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from dangle.hook.dangle_calls import Calls, Statement
    from dangle.hook.dangle_notes import setting
    from dangle.hook.dangle_spelling import CALL, GET
else:
    from dangle_calls import Calls
    from dangle_notes import setting
    from dangle_spelling import CALL, GET

KEPT_OF_A_FORM, MOST_FORMS = 3, 20000
MOST_TRAITS = 32  # Ways of making the objects that a form of change is kept for.
MOST_WAITING = 32  # Programs that have not been written yet.
MOST_CHANGES = 10  # That are kept for one object.
LONGEST_SLICE, LONGEST_PROGRAM = 120, 140
LONGEST_HISTORY = 200  # Past this, an object forgets how it was made, so that memory is bounded.
TRIES_OF_A_FORM = 40  # To find a call of it with a short enough history.


def slice_for(statement: Statement) -> set[Statement] | None:
    """It and all that it needs; None if that is too much."""
    for most_changes in (MOST_CHANGES, 2, 0):
        needed: set[Statement] = set()
        waiting = [statement]
        while waiting and len(needed) <= LONGEST_SLICE:
            if (each := waiting.pop()) not in needed:
                needed.add(each)
                waiting += [*each.operands, *each.blocks]
                # What sets up an object that came of no other is often needed by all the rest.
                changes = (
                    change
                    for at, change in enumerate(each.changes)
                    if at < most_changes or (not each.operands and change.size <= 2)
                )
                waiting += [change for change in changes if change.number < statement.number]
        if len(needed) <= LONGEST_SLICE and all(each.size <= LONGEST_HISTORY for each in needed):
            return needed
    return None


class Recorder:
    def __init__(self, library: Any, packages: set[str], suppliers: set[str]) -> None:
        self.calls = Calls(library, packages, suppliers, self, also_before=False)
        self.forms: dict[tuple[object, ...], list[int]] = {}  # Its number, calls, kept calls.
        self.traits: dict[int, set[object]] = {}  # By a form's number.
        self.reasons: Counter[str] = Counter()
        self.programs: list[set[Statement]] = []
        self.flushes = 0
        os.register_at_fork(after_in_child=self.start_counting_anew)
        leave = os._exit

        def flush_and_leave(status: int) -> NoReturn:
            self.flush()
            leave(status)

        os._exit = flush_and_leave  # As a fork of multiprocessing does.

    def start_counting_anew(self) -> None:
        self.programs.clear()
        self.reasons.clear()
        self.calls.stand_ins = 0
        for counts in self.forms.values():
            counts[1] = 0

    def began(self, statement: Statement) -> None:
        pass

    def bound(self, statement: Statement) -> None:
        pass

    def died(self, statement: Statement) -> None:
        pass

    def left_out(self, reason: str) -> None:
        self.reasons[reason] += 1

    def ended(self, statement: Statement, form: tuple[Any, ...]) -> None:
        if not form:  # It is not the program's, and matters only for what it gives.
            return
        if statement.size > LONGEST_HISTORY:
            statement.operands = statement.blocks = ()
        elif statement.operands and not statement.raised:
            self.note_change(statement, form)
        counts = self.forms.get(form)
        if counts is None:
            if len(self.forms) == MOST_FORMS:
                return self.left_out(f"over {MOST_FORMS} forms of call in one process")
            counts = self.forms[form] = [len(self.forms), 0, 0]
        counts[1] += 1
        statement.form = counts[0]
        # Later calls of a form are spread out, so that they come from other tests.
        if (
            counts[2] < KEPT_OF_A_FORM
            and (counts[1] >= 8 ** counts[2])
            and (counts[1] < TRIES_OF_A_FORM or counts[1] % 64 == 0)
        ):
            counts[2] += self.keep(statement)
        elif form[2] and not statement.raised and statement.operands:
            self.keep_if_new(statement)
        return None

    def keep_if_new(self, change: Statement) -> None:
        """What a change frees depends on how its object was made, as with growth=True."""
        seen = self.traits.setdefault(change.form, set())
        if len(seen) < MOST_TRAITS:
            makers = change.operands[:2]
            traits = {it.trait for maker in makers for it in (maker, *maker.operands[:4])}
            if not traits <= seen:
                seen |= traits
                self.keep(change)

    @staticmethod
    def note_change(statement: Statement, form: tuple[Any, ...]) -> None:
        """A call that gives nothing new, or a method that takes a second handle, is taken to change
        its first. Any other method may, and gets fewer places."""
        entry, _, acts, *_ = form
        changed = statement.operands[0]
        if (acts and not statement.gives and entry.purpose != GET) or (
            entry.has_owner and len(statement.operands) > 1 and entry.purpose == CALL
        ):
            most = MOST_CHANGES
        elif entry.has_owner and entry.is_plain_call:
            most = MOST_CHANGES // 3
        else:
            return
        # A change to a part shows in the whole that it came from.
        for _ in range(4 if most == MOST_CHANGES else 1):
            if len(changed.changes) < most:
                changed.changes.append(statement)
            if not changed.operands:
                break
            changed = changed.operands[0]

    def keep(self, statement: Statement) -> bool:
        needed = slice_for(statement)
        if needed is None:
            return False
        for program in self.programs[-4:]:
            if not program.isdisjoint(needed) and len(program | needed) <= LONGEST_PROGRAM:
                program |= needed
                return True
        if len(self.programs) == MOST_WAITING:  # A crash must not lose them all.
            self.flush()
        self.programs.append(needed)
        return True

    def flush(self) -> None:
        """Writes what has been kept since the last time, and all counts so far."""
        self.calls.bury()
        folder = os.path.join(setting("REPORTS"), "recorded")
        programs = [
            [[each.form, *each.fields()] for each in sorted(program, key=lambda it: it.number)]
            for program in self.programs
            if not any(program < other for other in self.programs)
        ]
        self.programs = []
        self.flushes += 1
        counts = {
            "forms": {number: calls for number, calls, _ in self.forms.values()},
            "left_out": self.reasons,
            "stand_ins": self.calls.stand_ins,
            "modules": sorted(self.calls.literals.modules),
        }
        try:
            os.makedirs(os.path.join(folder, "files"), exist_ok=True)
            for name, data in self.calls.literals.take_data():
                with open(os.path.join(folder, "files", name), "wb") as file:
                    file.write(data)
            for name, content in (("counts", counts), (f"{self.flushes}.programs", programs)):
                path = os.path.join(folder, f"{os.getpid()}.{name}")
                with open(path + ".draft", "w", encoding="ascii") as file:
                    file.write(json.dumps(content))
                os.replace(path + ".draft", path)
        except OSError:
            pass  # dangle has ended, and this process outlived it.
