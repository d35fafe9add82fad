# Every NAME_fuzzer.cpp here is a libFuzzer target; NAME_fuzzer.cmake says what it links.

set(DANGLE_FUZZING_ENGINE "-fsanitize=fuzzer" CACHE STRING "Link flags of the fuzzing engine")

# Defines the target `name` from name.cpp and any further sources, and a test that replays
# corpus/name.
function(dangle_fuzzer name)
  add_executable(${name} ${name}.cpp ${ARGN})
  dangle_instrument(${name})
  target_link_libraries(${name} PRIVATE ${DANGLE_FUZZING_ENGINE})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fuzzers")
  foreach(suffix dict options)
    configure_file(${name}.${suffix} "${PROJECT_BINARY_DIR}/fuzzers/${name}.${suffix}" COPYONLY)
  endforeach()
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/corpus/${name}" "${PROJECT_BINARY_DIR}/fuzzers/${name}_seeds"
       SYMBOLIC)
  add_test(NAME replay_${name} COMMAND ${name} -runs=0 "${PROJECT_SOURCE_DIR}/corpus/${name}")
endfunction()

if(DANGLE_HARNESS AND DANGLE_SAFE_MLIR)
  add_subdirectory(embedded)
endif()

file(GLOB targets CONFIGURE_DEPENDS *_fuzzer.cmake)
foreach(target IN LISTS targets)
  include("${target}")
endforeach()
