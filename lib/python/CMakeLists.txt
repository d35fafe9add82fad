# The extension module safe_mlir._mlir_libs._mlir, and the Python package around it.

dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/safe_mlir" safe_mlir *.py *.pyi py.typed)

safe_mlir_extension(safe_mlir_python _mlir
  affine.cpp attributes.cpp blocks.cpp context.cpp dense.cpp operations.cpp passmanager.cpp
  tables.cpp thread_exit.cpp types.cpp views.cpp wrapper.cpp)
target_link_options(safe_mlir_python PRIVATE LINKER:--wrap=__gxx_personality_v0)
target_link_libraries(safe_mlir_python PRIVATE safe_mlir_passes)
