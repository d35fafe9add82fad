"""Talks to `dangle serve`, whose messages cli/serve.cpp describes."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from typing import Any

from .__main__ import COMMAND

_FORMAT = 1
_SECONDS_TO_FINISH = 5


class SetupError(Exception):
    """The binding could not be tested. This is never a finding."""


def _environment() -> dict[str, str]:
    """Ours, without the detectors that watch this process: dangle chooses the target's own."""
    preloads = re.split("[ :]", os.environ.get("LD_PRELOAD", ""))
    if any("asan" in library for library in preloads):
        preloads = [library for library in preloads if library != "libstdc++.so.6"]
    kept = [name for name in preloads if not re.search(r"(asan|libdangle_)[^/]*$", name)]
    return {**os.environ, "LD_PRELOAD": ":".join(kept), "DANGLE_PYTHON": sys.executable}


class Client:
    """Owns a server. That ends with its input, so it cannot outlive this process."""

    def __init__(self, arguments: tuple[str, ...]) -> None:
        self.arguments = arguments
        self.is_open = True
        self._resources = contextlib.ExitStack()
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            [COMMAND, "serve", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_environment(),
            start_new_session=True,  # After Ctrl-C it must still remove its temporary files.
        )
        atexit.register(self.close)
        self.greeting = self._exchange(b"")
        if self.greeting["format"] != _FORMAT:
            self.close()
            raise SetupError(f"{COMMAND} is of another version than its package; reinstall dangle")

    def ask(self, **request: object) -> dict[str, Any]:
        if not self.is_open:
            raise SetupError("this machine's server has been stopped; make a new machine")
        return self._exchange(json.dumps(request).encode() + b"\n")

    def _exchange(self, request: bytes) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        try:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(request)
                self._process.stdin.flush()
            line = self._process.stdout.readline()
            if not line:
                raise SetupError(self._last_words())
        except BaseException:
            self.close()  # An answer may be on its way, and would pass for the next one.
            raise
        answer: dict[str, Any] = json.loads(line)
        return answer

    def _last_words(self) -> str:
        status = self._process.wait()
        self._log.seek(0)
        words = self._log.read().decode(errors="replace").strip().removeprefix("dangle: ")
        return words or f"dangle serve ended with status {status}"

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        atexit.unregister(self.close)
        with self._resources:
            try:
                self._process.communicate(timeout=_SECONDS_TO_FINISH)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.communicate()


class _Kept(threading.local):
    client: Client | None = None


_kept = _Kept()


def connect(arguments: tuple[str, ...]) -> Client:
    """Starting takes seconds and a server is large, so each thread keeps its latest one."""
    client = _kept.client
    if client is None or not client.is_open or client.arguments != arguments:
        disconnect()
        client = _kept.client = Client(arguments)
    return client


def disconnect() -> None:
    if _kept.client is not None:
        _kept.client.close()
