"""The operations and enums of the bufferization dialect."""

from ._bufferization_enum_gen import *
from ._bufferization_ops_gen import *
