# An extension that knows safe_mlir only as an installed CMake package.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(safe_mlir 0.1 REQUIRED CONFIG)
Python_add_library(outside MODULE WITH_SOABI outside.cpp)
target_link_libraries(outside PRIVATE safe_mlir::adaptors)
set_target_properties(outside PROPERTIES CXX_VISIBILITY_PRESET hidden)
