"""Runs what may crash in a fork."""

import os
from typing import Callable


def wait_for(child: int) -> int:
    """Its wait status. In the sandbox this process adopts what its forks leave behind, and those
    that have ended would count against the cap on processes until they were reaped."""
    while (ended := os.wait())[0] != child:
        pass
    return ended[1]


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
    wait_for(child)
    return written
