# The parser's sources are compiled again here, with coverage.
if(DANGLE_HARNESS)
  set(sources triage/log.cpp triage/log_line.cpp triage/log_headline.cpp triage/cause.cpp
              repro/decoder.cpp)
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/harness/")
  dangle_fuzzer(log_fuzzer ${sources})
  target_link_libraries(log_fuzzer PRIVATE dangle_triage)
endif()
