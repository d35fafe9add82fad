"""The transforms of the tensor dialect."""

from .._tensor_transform_ops_gen import *
