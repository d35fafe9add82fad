# safe_mlir_helper, the process in which risky work is tried first.

# The helper is meant to crash, and has a heap of its own, so it is never sanitized. Its code is a
# library with the flags of the release preset, so that ccache compiles it once for both presets.
set(shared diagnostics native_elements native_structure native_verify snapshot unguarded)
list(TRANSFORM shared REPLACE ".+" "../core/\\0.cpp")
add_library(safe_mlir_helper_code OBJECT allocator.cpp main.cpp tasks.cpp ${shared}
            ../passes/callback_pass.cpp)
set_source_files_properties(../core/unguarded.cpp ../passes/callback_pass.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-rtti)
set_source_files_properties(allocator.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin)
target_include_directories(safe_mlir_helper_code PRIVATE "${PROJECT_SOURCE_DIR}/lib")
target_link_libraries(safe_mlir_helper_code PUBLIC safe_mlir_capi)

add_executable(safe_mlir_helper)
target_link_libraries(safe_mlir_helper PRIVATE safe_mlir_helper_code)
if(DANGLE_INSTRUMENT MATCHES "sanitize")
  target_compile_options(safe_mlir_helper_code PRIVATE -O2)
else()
  dangle_instrument(safe_mlir_helper_code)
  dangle_instrument(safe_mlir_helper)
endif()
set_target_properties(safe_mlir_helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${DANGLE_SITE}/safe_mlir/_mlir_libs"
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS safe_mlir_helper RUNTIME DESTINATION safe_mlir/_mlir_libs)
add_dependencies(safe_mlir_core safe_mlir_helper)
