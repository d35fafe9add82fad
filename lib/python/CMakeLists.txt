# The extension module safe_mlir._mlir_libs._mlir, and the Python package around it.

dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/safe_mlir" safe_mlir *.py *.pyi py.typed)
