"""Reads an exception's message for what to try next."""

from __future__ import annotations

import re

NO_USE = re.compile(
    r"no constructor|cannot create .* instances|cannot be instantiated|instantiate abstract"
    r"|is not writable|read-?only attribute|can't set attribute|has no setter",
    re.IGNORECASE,
)
WRONG_COUNT = re.compile(
    r"takes (no|exactly|at least|at most|from|\d+) .*argument|missing .*required .*argument"
    r"|expected (at least |at most |exactly )?\d+ arguments?"
)


def suits_no_arguments(message: str) -> bool:
    return message.startswith(("TypeError", "AttributeError")) and bool(NO_USE.search(message))


def wants_another_count(message: str) -> bool:
    return message.startswith("TypeError") and bool(WRONG_COUNT.search(message))


def is_about_state(message: str) -> bool:
    return not message.startswith(
        ("TypeError", "NotImplementedError", "NameError")
    ) and not NO_USE.search(message)


def gist_of(message: str) -> str:
    """Its start, up to where it may quote the argument."""
    return " ".join(re.split(r"""['"\d]|: """, message)[:2])[:60]


def words_offered(message: str) -> list[str]:
    """An error often lists the words that would have been right."""
    is_about_value = message.startswith(("ValueError", "KeyError", "RuntimeError"))
    return re.findall(r"""(?<!\w)['"]([^'"\s]{1,30})['"]""", message)[:4] if is_about_value else []


def classes_asked_for(message: str) -> list[str]:
    """Words that may name the right type: those before the part that says what was given."""
    if not message.startswith(("TypeError", "ValueError")):
        return []
    wanted = re.split(r"\b(?:not|got|Invoked with)\b", message.partition(": ")[2])[0]
    return re.findall(r"\b[A-Z]\w+", wanted)
