# The harness's libraries for the manylinux wheel: the host's headers, and none of its binaries.

# Only these are borrowed, because the rest of /usr/include describes a newer glibc. The kernel's
# headers are among them for Landlock, which is newer than the sysroot.
set(borrowed "${PROJECT_BINARY_DIR}/borrowed")
file(MAKE_DIRECTORY "${borrowed}")
foreach(name CLI fmt kainjow nlohmann toml++ linux asm asm-generic)
  file(GLOB folder "/usr/include/${name}" "/usr/include/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu/${name}")
  if(NOT folder)
    message(FATAL_ERROR "/usr/include/${name} is missing: install the packages in ci/packages.txt")
  endif()
  file(CREATE_LINK "${folder}" "${borrowed}/${name}" SYMBOLIC)
endforeach()
include_directories(SYSTEM "${borrowed}" "${CMAKE_CURRENT_LIST_DIR}/include")
set(MUSTACHE_INCLUDE_DIR "${borrowed}")
add_compile_options("SHELL:-include newer_glibc.h")
# The archives of the C++ runtime bring more debug data than the rest of the wheel weighs.
add_link_options(LINKER:--strip-debug)

foreach(name CLI11 nlohmann_json)
  add_library(${name}::${name} INTERFACE IMPORTED)
endforeach()
add_library(fmt STATIC "${CMAKE_CURRENT_LIST_DIR}/fmt.cpp")
add_library(fmt::fmt ALIAS fmt)

# No compiler cache helps this build, and these headers are a third of its time.
target_precompile_headers(fmt PRIVATE <algorithm> <filesystem> <functional> <map> <optional>
  <ranges> <set> <fmt/format.h> <nlohmann/json.hpp>)
