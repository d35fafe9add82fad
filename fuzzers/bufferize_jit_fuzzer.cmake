if(NOT TARGET safe_mlir_jit)
  message(STATUS "Skipping bufferize_jit_fuzzer: it needs safe_mlir and MLIR's execution engine")
  return()
endif()

add_library(bufferize_jit OBJECT bufferize_jit/evaluate.cpp bufferize_jit/generate.cpp
            bufferize_jit/oracles.cpp bufferize_jit/print.cpp)
dangle_instrument(bufferize_jit)
target_link_libraries(bufferize_jit PUBLIC safe_mlir_bufferization safe_mlir_jit)

dangle_fuzzer(bufferize_jit_fuzzer)
target_link_libraries(bufferize_jit_fuzzer PRIVATE bufferize_jit)

if(DANGLE_TESTS)
  add_executable(bufferize_jit_oracles_test bufferize_jit/oracles_test.cpp)
  dangle_instrument(bufferize_jit_oracles_test)
  target_link_libraries(bufferize_jit_oracles_test PRIVATE bufferize_jit GTest::gtest_main)
  add_test(NAME bufferize_jit_oracles COMMAND bufferize_jit_oracles_test)
endif()
