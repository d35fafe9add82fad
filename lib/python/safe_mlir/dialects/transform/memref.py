"""The transforms of the memref dialect."""

from .._memref_transform_ops_gen import *
