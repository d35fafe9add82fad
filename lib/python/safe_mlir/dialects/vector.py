"""The operations and enums of the vector dialect."""

from .._attribute_builders import register_array_builder
from ._vector_enum_gen import *
from ._vector_ops_gen import *

register_array_builder("Vector_IteratorTypeArrayAttr", "Vector_IteratorTypeEnum")
