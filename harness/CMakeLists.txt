# The dangle command: one library a folder, in dependency order.

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

set(DANGLE_NATIVE "${DANGLE_SITE}/dangle/native")

# Makes the library dangle_<folder> from the folder's sources, linked to the further arguments.
# Its NAME_test.cpp files join harness_tests.
function(dangle_component folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cpp$")
  if(sources)
    add_library(dangle_${folder} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(dangle_${folder} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(dangle_${folder} ${scope} "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(dangle_${folder} ${scope} ${ARGN})
  if(DANGLE_TESTS)
    target_sources(harness_tests PRIVATE ${tests})
    target_link_libraries(harness_tests PRIVATE dangle_${folder})
  endif()
endfunction()

if(DANGLE_TESTS)
  add_executable(harness_tests)
  target_compile_options(harness_tests PRIVATE -O0)
  target_compile_definitions(harness_tests PRIVATE DANGLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(harness_tests PRIVATE GTest::gtest_main)
  # Beside the command, so that it finds the fence and the Python package in the same way.
  set_target_properties(harness_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
  file(CREATE_LINK "${DANGLE_NATIVE}/harness_tests" "${CMAKE_CURRENT_BINARY_DIR}/harness_tests"
    SYMBOLIC)
  add_test(NAME harness_tests COMMAND harness_tests)
endif()

dangle_component(support fmt::fmt nlohmann_json::nlohmann_json)
# These two take only error.h from support, and do not link it: they also run inside the target.
dangle_component(program)
dangle_component(model dangle_program)
dangle_component(actions dangle_program dangle_support)
dangle_component(triage dangle_model dangle_support)
dangle_component(worker dangle_actions dangle_triage)
dangle_component(campaign dangle_worker)
dangle_component(report dangle_triage)
dangle_component(stress dangle_worker)
dangle_component(repro dangle_campaign)
dangle_component(cli dangle_campaign dangle_report dangle_repro dangle_stress)
add_subdirectory(fence)
add_subdirectory(worker/executor)

# The driver runs libFuzzer as a library.
# Debian names the processor in the file's name, and LLVM's own layout in the folder's.
foreach(suffix "-${CMAKE_SYSTEM_PROCESSOR}" "")
  execute_process(
    COMMAND "${CMAKE_CXX_COMPILER}" "-print-file-name=libclang_rt.fuzzer_no_main${suffix}.a"
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(EXISTS "${libfuzzer}")
    break()
  endif()
endforeach()
if(NOT EXISTS "${libfuzzer}")
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} has no libFuzzer: use clang-22 with libclang-rt-22-dev")
endif()
target_link_libraries(dangle_campaign PUBLIC "${libfuzzer}")

set_source_files_properties(support/home.cpp PROPERTIES
  COMPILE_DEFINITIONS DANGLE_BUILD_PYTHON="${Python_EXECUTABLE}")

set_source_files_properties(report/sarif.cpp PROPERTIES
  COMPILE_DEFINITIONS DANGLE_VERSION="${PROJECT_VERSION}")

add_executable(dangle cli/main.cpp)
target_compile_options(dangle PRIVATE -O0)
target_compile_definitions(dangle PRIVATE DANGLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(dangle PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,dangle_cli>" CLI11::CLI11)
set_target_properties(dangle PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
install(TARGETS dangle DESTINATION dangle/native)
add_dependencies(dangle dangle_executor_module)
add_dependencies(runnable dangle)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(CREATE_LINK ../python/dangle/native/dangle "${PROJECT_BINARY_DIR}/bin/dangle" SYMBOLIC)

dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/python/dangle" dangle *.py py.typed)
dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/actions" dangle/actions *.toml)
dangle_package_files("${CMAKE_CURRENT_SOURCE_DIR}/report" dangle/page *.css *.js)
dangle_package_files("${PROJECT_SOURCE_DIR}/corpus/lifetime_fuzzer" dangle/seeds *)
