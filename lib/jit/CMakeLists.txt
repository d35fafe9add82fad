# safe_mlir.execution_engine, where MLIR has the engine.

option(DANGLE_JIT "Build safe_mlir.execution_engine, if MLIR has the engine" ON)
if(NOT DANGLE_JIT OR NOT TARGET MLIRExecutionEngine)
  message(STATUS "Leaving out safe_mlir.execution_engine: MLIR lacks it, or DANGLE_JIT is off")
  return()
endif()

# A target's file has the versioned name, which may be the only one installed.
set(runners "")
foreach(name mlir_runner_utils mlir_c_runner_utils mlir_float16_utils mlir_async_runtime)
  if(TARGET ${name})
    string(APPEND runners "{\"${name}\", R\"path($<TARGET_FILE:${name}>)path\"},\n")
  endif()
endforeach()
file(GENERATE OUTPUT runner_libraries.inc CONTENT "${runners}")

safe_mlir_library(safe_mlir_jit compiler.cpp engine.cpp libraries.cpp runtime.cpp signature.cpp)
target_include_directories(safe_mlir_jit PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(safe_mlir_jit PUBLIC safe_mlir_core ${CMAKE_DL_LIBS})
# It inlines LLVM's containers, whose instrumented copies disagree with the prebuilt ones.
set_source_files_properties(compiler.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,undefined)

target_sources(safe_mlir_python PRIVATE ../python/execution_engine.cpp)
target_link_libraries(safe_mlir_python PRIVATE safe_mlir_jit)
