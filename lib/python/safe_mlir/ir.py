"""Contexts, operations, types and attributes, under the names that upstream MLIR gives them."""

from . import _attribute_builders as _attribute_builders
from ._interfaces import InferShapedTypeOpInterface as InferShapedTypeOpInterface
from ._interfaces import InferTypeOpInterface as InferTypeOpInterface
from ._interfaces import ShapedTypeComponents as ShapedTypeComponents
from ._mlir_libs._mlir.ir import *  # noqa: F403
from ._registry import AttrBuilder as AttrBuilder
from ._registry import Dialect as Dialect
from ._registry import DialectDescriptor as DialectDescriptor
from ._registry import Dialects as Dialects
from ._registry import register_attribute_builder as register_attribute_builder
from ._registry import register_type_caster as register_type_caster
from ._registry import register_value_caster as register_value_caster
