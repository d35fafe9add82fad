# safe_mlir.bufferization.

safe_mlir_library(safe_mlir_bufferization bufferization.cpp)
target_link_libraries(safe_mlir_bufferization PUBLIC safe_mlir_passes)

target_sources(safe_mlir_python PRIVATE ../python/bufferization.cpp)
target_link_libraries(safe_mlir_python PRIVATE safe_mlir_bufferization)
