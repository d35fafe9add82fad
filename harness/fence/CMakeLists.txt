# The libraries that are preloaded into a target: the fence, and its stand-in beside ASan.
# They use no C++ runtime, because loading the system's would break targets that bring their own.

function(dangle_preloaded name)
  add_library(${name} MODULE python_lines.cpp allocator_setting.cpp collector.cpp deadline.cpp
    module_path.cpp novelty.cpp report.cpp
    ../tap/arguments.cpp ../tap/calls.cpp ../tap/entries.cpp ../tap/facts.cpp ../tap/objects.cpp
    ../tap/observer.cpp ../tap/python_api.cpp ../tap/threads.cpp ${ARGN})
  target_include_directories(${name} PRIVATE ..)
  target_compile_options(${name} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS
    -fno-sanitize=all)
  target_link_options(${name} PRIVATE -static-libgcc -fno-sanitize=all -Wl,-z,now)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
  install(TARGETS ${name} DESTINATION dangle/native)
  add_dependencies(dangle_worker ${name})
endfunction()

set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
dangle_preloaded(dangle_fence
  choice.cpp code.cpp content.cpp faults.cpp free_lists.cpp heap.cpp interpose.cpp large.cpp
  packed.cpp pool.cpp object_heap.cpp poisoned.cpp python_heap.cpp quarantine.cpp ring.cpp
  stacks.cpp unfenced.cpp)
dangle_preloaded(dangle_asan_lines asan_lines.cpp)

if(DANGLE_TESTS)
  add_executable(planted_faults planted_faults.cpp)
  target_include_directories(planted_faults PRIVATE ..)
  target_compile_options(planted_faults PRIVATE -O0 -fno-builtin)
  target_sources(harness_tests PRIVATE fence_test.cpp)
  set_target_properties(planted_faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${DANGLE_NATIVE}")
  add_dependencies(harness_tests planted_faults)
endif()
