"""`python start.py MODULE` is `python -P -m MODULE`, which exists only from Python 3.11 on."""

import os
import runpy
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
