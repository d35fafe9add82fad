"""The fork server: imports the binding once, and forks a worker whenever the driver asks."""

from __future__ import annotations

import ctypes
import gc
import io
import json
import os
import struct
import sys
import threading
from typing import Any, Callable

from dangle.hook.dangle_pages import gather_into_huge_pages

from . import namespace as namespaces
from . import tapping
from .forks import wait_for

# The descriptors and the message that worker/channel.h defines.
SPAWN_REQUESTS, REPLIES = 4, 6
READY, DIED = 0, 3


def prepare(catalogue: str, warms_up: bool = True) -> Callable[[str], Any]:
    """Imports what the actions need, and returns the function that compiles and finds for them."""
    resolved = json.loads(catalogue)
    tapping.start(resolved["package"])
    namespace = namespaces.build(resolved["imports"], resolved["setup"], resolved["profiles"])
    if warms_up:
        namespaces.call_hooks(resolved["profiles"], "warm_up", resolved, namespace)
    # Text that waits to be written would pass for a leak.
    sys.stdout = io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", write_through=True)
    # A hook that prints would keep the last exception, and with it handles that were dropped.
    sys.unraisablehook = lambda error: None
    threading.excepthook = lambda error: None

    def evaluate(source: str) -> Any:
        if not source.startswith("def step("):
            return eval(source, namespace)
        exec(source, namespace)
        return namespace.pop("step")

    return evaluate


def settle() -> None:
    """Makes collection quick, and makes it happen only when a step asks."""
    gc.collect()
    gc.freeze()
    gc.disable()


def load_executor() -> Any:
    package = os.path.dirname(os.path.dirname(__file__))
    make = ctypes.PyDLL(os.path.join(package, "native", "_executor.abi3.so")).dangle_executor_module
    make.restype = ctypes.py_object
    return make()


def main(catalogue_file: str, manner: str) -> None:
    executor = load_executor()
    with open(catalogue_file, encoding="utf-8") as file:
        catalogue = file.read()
    executor.load(catalogue, prepare(catalogue, manner == "warm"))
    del catalogue
    # What a call writes or deletes must not be the catalogue or a report.
    os.makedirs("files", exist_ok=True)
    os.chdir("files")
    settle()
    executor.prepare_fork()
    gather_into_huge_pages()
    os.write(REPLIES, struct.pack("ii", READY, os.getpid()))
    while os.read(SPAWN_REQUESTS, 1):
        executor.prepare_fork()
        settle()  # Or each fork's collections would visit, and so copy, what has been compiled.
        worker = os.fork()
        if worker == 0:
            # Only a program that exits the interpreter returns, with the variables it still has.
            sys.modules["__main__"].__dict__["variables"] = executor.serve()
            return
        os.write(REPLIES, struct.pack("ii", DIED, wait_for(worker)))
