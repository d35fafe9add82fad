"""What dangle tells the hook through the environment, and the files in which the hook answers."""

from __future__ import annotations

import os


def setting(name: str, environment: dict[str, str] = dict(os.environ)) -> str:  # noqa: B006
    """Reads from a copy, since the program may change its environment."""
    return environment.get("DANGLE_" + name, "")


def leave_note(name: str, text: str = "") -> None:
    try:
        with open(os.path.join(setting("REPORTS"), name), "wb") as file:
            file.write(text.encode(errors="replace"))
    except OSError:
        pass  # dangle has ended, and this process outlived it.
