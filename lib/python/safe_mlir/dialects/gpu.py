"""The attributes of the gpu dialect."""

from .._mlir_libs._mlirDialects.gpu import ObjectAttr

__all__ = ["ObjectAttr"]
