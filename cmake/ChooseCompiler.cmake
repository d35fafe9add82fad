# Picks clang 22, and its linker, where the user chose no compiler. Included before project().

# When CXX is unset, scikit-build-core fills it with the compiler that built Python.
if(CMAKE_CXX_COMPILER OR CMAKE_TOOLCHAIN_FILE
   OR "$ENV{CXX}" MATCHES "clang" OR (DEFINED ENV{CXX} AND NOT SKBUILD))
  return()
endif()

find_program(DANGLE_CLANGXX NAMES clang++-22 clang++)
if(NOT DANGLE_CLANGXX)
  message(FATAL_ERROR "dangle links libFuzzer, so it needs clang, and neither clang++-22 nor "
    "clang++ is on PATH. On Debian, install clang-22, libclang-rt-22-dev and the other packages "
    "in ci/packages.txt; or name a clang in CXX.")
endif()
string(REGEX REPLACE "clang\\+\\+(-22)?$" "clang\\1" clang "${DANGLE_CLANGXX}")
set(CMAKE_CXX_COMPILER "${DANGLE_CLANGXX}" CACHE FILEPATH "C++ compiler")
set(CMAKE_C_COMPILER "${clang}" CACHE FILEPATH "C compiler")

find_program(DANGLE_LLD ld.lld-22)
if(DANGLE_LLD)
  foreach(kind EXE MODULE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld-22)
  endforeach()
endif()
