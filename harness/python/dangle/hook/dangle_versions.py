"""REFUSAL says why dangle cannot check this interpreter, and is empty if it can.

This file runs on any Python, so that an old one can be named. To add a version, give it a layout
in fence/python_lines.cpp and a place in ci/python-matrix.
"""

import sys

OLDEST, NEWEST = (3, 9), (3, 15)
FREE_THREADED = (3, 14)

_name = "Python " + ".".join(map(str, sys.version_info[:3]))
if not OLDEST <= sys.version_info[:2] <= NEWEST:
    REFUSAL = _name + "; dangle needs CPython {}.{} to {}.{}".format(*OLDEST + NEWEST)
elif sys.implementation.name != "cpython":
    REFUSAL = _name + " as " + sys.implementation.name + " implements it; dangle needs CPython"
elif "t" in sys.abiflags and sys.version_info[:2] != FREE_THREADED:
    REFUSAL = "a free-threaded build of " + _name + "; dangle needs the GIL, or "
    REFUSAL += "Python {}.{}".format(*FREE_THREADED)
elif object.__basicsize__ != (32 if "t" in sys.abiflags else 16):
    REFUSAL = "a 32-bit or trace-refs build of " + _name + "; dangle needs an ordinary 64-bit one"
else:
    REFUSAL = ""
