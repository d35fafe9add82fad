# What the targets that embed CPython share.
add_library(dangle_program_target OBJECT program_target.cpp)
target_include_directories(dangle_program_target PUBLIC ..)
target_compile_definitions(dangle_program_target PRIVATE DANGLE_BUILD_PYTHON="${Python_EXECUTABLE}")
target_link_libraries(dangle_program_target PUBLIC dangle_executor dangle_worker Python::Python)
# OSS-Fuzz takes a target with few checks for one that was built without the sanitizer. Coverage of
# this code would say nothing about the binding.
dangle_instrument(dangle_program_target)
target_compile_options(dangle_program_target PRIVATE -fno-sanitize=fuzzer-no-link)

function(dangle_program_fuzzer name)
  dangle_fuzzer(${name})
  target_link_libraries(${name} PRIVATE dangle_program_target)
  # The extension modules take the sanitizer and coverage hooks from the executable.
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  add_dependencies(${name} safe_mlir_python safe_mlir_dialects)
endfunction()
