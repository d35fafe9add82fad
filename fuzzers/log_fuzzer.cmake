# The parser's sources are compiled again here, with coverage.
if(DANGLE_HARNESS)
  set(sources logs/log.cpp logs/log_line.cpp logs/log_headline.cpp
              findings/frames.cpp repro/decoder.cpp)
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/harness/")
  dangle_fuzzer(log_fuzzer ${sources})
  target_link_libraries(log_fuzzer PRIVATE dangle_logs)
endif()
