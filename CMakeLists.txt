cmake_minimum_required(VERSION 3.25)
include(cmake/ChooseCompiler.cmake)
project(dangle VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "dangle links libFuzzer, so it needs clang, not ${CMAKE_CXX_COMPILER}. "
    "Unset CXX and configure a new build folder, or set CXX=clang++-22.")
endif()

option(DANGLE_SAFE_MLIR "Build the safe_mlir binding, which needs MLIR" ON)
option(DANGLE_HARNESS "Build the dangle command" ON)
option(DANGLE_TESTS "Build the unit tests" OFF)
option(DANGLE_FUZZERS "Build the libFuzzer targets in fuzzers/" OFF)
set(DANGLE_INSTRUMENT "" CACHE STRING "Sanitizer and coverage flags for safe_mlir and fuzzers/")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.Embed)
if(DANGLE_SAFE_MLIR AND Python_VERSION VERSION_LESS 3.11)
  message(FATAL_ERROR "safe_mlir needs Python 3.11 or later, not ${Python_VERSION}. "
    "Set DANGLE_SAFE_MLIR=OFF to build dangle alone.")
endif()
include(cmake/Helpers.cmake)

# All that the command and the packages need, without the tests and the fuzz targets.
add_custom_target(runnable)

if(DANGLE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()
if(DANGLE_SAFE_MLIR)
  add_subdirectory(lib)
endif()
if(DANGLE_HARNESS)
  add_subdirectory(harness)
endif()
if(DANGLE_FUZZERS)
  add_subdirectory(fuzzers)
endif()
if(DANGLE_TESTS AND NOT DANGLE_INSTRUMENT)
  add_subdirectory(pytests/extensions extensions)
endif()
