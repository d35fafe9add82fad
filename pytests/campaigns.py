"""Starts, watches and ends runs of `dangle fuzz`."""

import contextlib
import json
import os
import subprocess
import time
import uuid
from pathlib import Path

import builds


def findings_in(out):
    """By cause."""
    files = (Path(out) / "findings").glob("[!.]*/finding.json")
    loaded = [json.loads(file.read_text()) for file in files]
    return {finding["cause"]: finding for finding in loaded}


def summary_of(out):
    return json.loads((out / "summary.json").read_text())


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Run:
    """A campaign that lasts until it is signalled. Its processes carry a mark to find them by."""

    def __init__(self, out, *arguments, seconds=900):
        self.mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [builds.command(), "fuzz", f"--time={seconds}", "--out", out, *map(str, arguments)],
            env={**builds.environment(), "CAMPAIGN_MARK": self.mark},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def wait_until(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.communicate()

    def end(self, signal):
        self.process.send_signal(signal)
        self.out, self.err = self.process.communicate(timeout=240)
        return self.process.returncode

    def survivors(self):
        alive = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if self.mark.encode() in Path("/proc", name, "environ").read_bytes():
                    alive.append(int(name))
        return alive
