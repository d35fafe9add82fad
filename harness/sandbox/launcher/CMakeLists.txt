# dangle-confine, which starts every confined interpreter. Its C++ runtime is linked in, because it
# runs with the target's LD_LIBRARY_PATH.

add_executable(dangle-confine call_filter.cpp landlock.cpp main.cpp)
target_include_directories(dangle-confine PRIVATE ../..)
target_compile_options(dangle-confine PRIVATE -fno-sanitize=all)
target_link_options(dangle-confine PRIVATE -static-libstdc++ -static-libgcc -fno-sanitize=all
  LINKER:--gc-sections,--as-needed)
set_target_properties(dangle-confine PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
install(TARGETS dangle-confine DESTINATION dangle/native)
add_dependencies(dangle_sandbox dangle-confine)
