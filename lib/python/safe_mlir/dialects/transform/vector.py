"""The transforms of the vector dialect."""

from .._vector_transform_enum_gen import *
from .._vector_transform_ops_gen import *
