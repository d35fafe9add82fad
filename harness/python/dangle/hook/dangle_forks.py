"""The interpreter's side of worker/script_forks.cpp.

It runs while Python starts, before the script is opened. So a fork has only to go on starting.
"""

from __future__ import annotations

import gc
import os
import sys

REQUESTS, REPLIES = 8, 9


def import_for(script: str) -> None:
    with open(script, "rb") as file:
        imports = [line for line in file if line.startswith((b"import ", b"from "))]
    for line in imports:
        try:  # noqa: SIM105 - importing contextlib would change what a script starts from.
            exec(line, {})
        except Exception:
            pass  # The script meets that itself.


def serve(script: str) -> float:
    """Returns only in a fork, with its time limit."""
    is_first = True
    while request := os.read(REQUESTS, 64):
        modules = len(sys.modules)
        import_for(script)
        if is_first or len(sys.modules) > modules:
            __import__("dangle_pages").gather_into_huge_pages()
        is_first = False
        gc.freeze()  # Or a collection would copy every page of the fork.
        child = os.fork()
        if child == 0:
            os.close(REQUESTS)
            return float(request)
        while (ended := os.wait())[0] != child:
            pass
        os.write(REPLIES, f"{ended[1]} {sum(os.times()[:4]):.2f}".encode())
    os._exit(0)
