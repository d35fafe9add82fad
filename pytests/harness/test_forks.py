"""A process that forks workers in the sandbox also reaps the orphans that it has adopted."""

import subprocess
import sys

SCRIPT = """
import ctypes, os, time
from dangle.inside.forks import wait_for

SET_CHILD_SUBREAPER = 36
assert ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
reader, writer = os.pipe()
worker = os.fork()
if worker == 0:
    if os.fork() == 0:
        if orphan := os.fork():
            os.write(writer, str(orphan).encode())
        os._exit(0)
    os.wait()
    orphan = int(os.read(reader, 16))
    for _ in range(6000):
        if not os.path.exists(f"/proc/{orphan}"):
            os._exit(7)
        time.sleep(0.01)
    os._exit(1)
print(os.waitstatus_to_exitcode(wait_for(worker)))
"""


def test_an_orphan_is_reaped_while_the_worker_runs():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("7\n", "")
