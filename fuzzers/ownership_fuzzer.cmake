if(DANGLE_SAFE_MLIR)
  dangle_fuzzer(ownership_fuzzer)
  target_link_libraries(ownership_fuzzer PRIVATE safe_mlir_passes)
endif()
