# The parser's sources are compiled again here, with coverage.
if(DANGLE_HARNESS)
  dangle_fuzzer(program_fuzzer "${PROJECT_SOURCE_DIR}/harness/program/text.cpp"
                "${PROJECT_SOURCE_DIR}/harness/program/program.cpp")
  target_link_libraries(program_fuzzer PRIVATE dangle_profiles)
endif()
