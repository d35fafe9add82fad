"""The operations of the math dialect."""

from ._math_ops_gen import *
