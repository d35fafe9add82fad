"""The transforms of the bufferization dialect."""

from .._bufferization_transform_ops_gen import *
