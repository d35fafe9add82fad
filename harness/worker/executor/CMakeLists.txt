# The executor, as a library for fuzzers/ and as a module for any CPython from 3.9 on.

# The decoder is compiled again, since its library would bring fmt and the shared libstdc++.
add_library(dangle_executor STATIC executor.cpp feedback.cpp gauges.cpp relay.cpp
  ../catalogue_json.cpp)
target_compile_definitions(dangle_executor PRIVATE Py_LIMITED_API=0x03090000)
target_link_libraries(dangle_executor PUBLIC dangle_profiles nlohmann_json::nlohmann_json Python::Module)

add_library(dangle_executor_module MODULE module.cpp)
target_compile_definitions(dangle_executor_module PRIVATE Py_LIMITED_API=0x03090000)
target_link_libraries(dangle_executor_module PRIVATE dangle_executor)
# A target may bring its own libstdc++, so this module must neither load one nor export its copy.
target_link_options(dangle_executor_module PRIVATE -static-libstdc++
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(dangle_executor_module PROPERTIES
  PREFIX "" OUTPUT_NAME _executor SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
install(TARGETS dangle_executor_module DESTINATION dangle/native)
