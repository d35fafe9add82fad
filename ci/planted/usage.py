"""What a running process and all its descendants have used."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float  # Of CPU, with that of the descendants that have ended.
    memory: int  # Resident bytes.


def tree_usage(root: int) -> Usage:
    stats = {}
    children = defaultdict(list)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb", 0) as file:
            # From field 3 of proc(5) on: the name before it may hold anything.
            fields = stats[int(name)] = file.read().rpartition(b")")[2].split()
            children[int(fields[1])].append(int(name))
    tree = [root] if root in stats else []
    for process in tree:
        tree += children[process]
    ticks = sum(int(field) for process in tree for field in stats[process][11:15])
    pages = sum(int(stats[process][21]) for process in tree)
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE"))
