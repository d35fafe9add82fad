# Compiles with the host's clang for glibc 2.28. DANGLE_MANYLINUX in the environment names the
# folder where ci/wheel has put that glibc and a libstdc++ which was built for it.

set(DANGLE_MANYLINUX "$ENV{DANGLE_MANYLINUX}")
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
file(GLOB CMAKE_SYSROOT "${DANGLE_MANYLINUX}/*-conda-linux-gnu/sysroot")
file(GLOB gcc "${DANGLE_MANYLINUX}/lib/gcc/*-conda-linux-gnu/12.*")
if(NOT CMAKE_SYSROOT OR NOT gcc)
  message(FATAL_ERROR "DANGLE_MANYLINUX names no toolchain: build the wheel with ci/wheel")
endif()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

set(CMAKE_C_FLAGS_INIT "\"--gcc-install-dir=${gcc}\" -ffunction-sections -fdata-sections")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
foreach(kind EXE MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
    "-fuse-ld=lld-22 -static-libstdc++ -static-libgcc -Wl,--gc-sections,--as-needed -Qunused-arguments")
endforeach()
# glibc kept these apart until 2.34.
set(CMAKE_C_STANDARD_LIBRARIES_INIT "-lpthread -ldl -lrt")
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT "${CMAKE_C_STANDARD_LIBRARIES_INIT}")
