"""What dangle tells the hook through the environment, and the files in which the hook answers."""

from __future__ import annotations

import os


def setting(name: str, environment: dict[str, str] = dict(os.environ)) -> str:  # noqa: B006
    """Reads from a copy, since the program may change its environment."""
    return environment.get("DANGLE_" + name, "")


def leave_note(name: str, text: str = "", mode: str = "wb") -> None:
    try:
        with open(os.path.join(setting("REPORTS"), name), mode) as file:
            file.write(text.encode(errors="replace"))
    except OSError:
        pass  # dangle has ended, and this process outlived it.


def add_to_note(name: str, line: str) -> None:
    """Several processes may add to one note."""
    leave_note(name, line + "\n", "ab")


def chosen_tests() -> set[str]:
    """Empty unless only some tests are to run."""
    try:
        with open(os.path.join(setting("REPORTS"), "only-tests"), "rb") as file:
            return set(file.read().decode(errors="replace").splitlines())
    except OSError:
        return set(setting("TESTS").splitlines())
