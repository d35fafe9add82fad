"""Runs what may crash in a fork."""

import os
from typing import Callable


def in_fork(task: Callable[[int], None]) -> bytes:
    """What `task` writes to the descriptor that it is given, in a fork that may crash."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            task(writer)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        written = pipe.read()
    os.waitpid(child, 0)
    return written
