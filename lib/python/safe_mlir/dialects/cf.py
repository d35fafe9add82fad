"""The operations of the cf dialect."""

from ._cf_ops_gen import *
