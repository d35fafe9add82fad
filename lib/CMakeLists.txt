# safe_mlir: the ownership core, one library per feature, and the Python extension over them.

find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "safe_mlir needs MLIR 22. Install libmlir-22-dev, llvm-22-dev and "
    "mlir-22-tools, or set MLIR_DIR. To build dangle alone, pass -DDANGLE_SAFE_MLIR=OFF (to pip: "
    "--config-settings cmake.define.DANGLE_SAFE_MLIR=OFF).")
endif()
execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 3 REQUIRED CONFIG HINTS "${pybind11_hint}")

if(NOT DANGLE_INSTRUMENT)
  add_compile_options(-O2)
endif()

# The archives are named as files: as targets they would bring a static copy of all of MLIR.
add_library(safe_mlir_capi INTERFACE)
target_include_directories(safe_mlir_capi SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_definitions(safe_mlir_capi INTERFACE MLIR_PYTHON_PACKAGE_PREFIX=safe_mlir.)
target_link_libraries(safe_mlir_capi INTERFACE
  $<TARGET_FILE:MLIRCAPIRegisterEverything> $<TARGET_FILE:MLIRCAPILinalg>
  $<TARGET_FILE:MLIRCAPITransformDialectTransforms> $<TARGET_FILE:MLIRCAPIIR> MLIR LLVM)

# Defines an instrumented static library whose headers are included as "folder/name.h".
function(safe_mlir_library name)
  add_library(${name} STATIC ${ARGN})
  dangle_instrument(${name})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}/lib")
  target_link_libraries(${name} PUBLIC safe_mlir_capi)
endfunction()

# Defines the extension module safe_mlir._mlir_libs.`module`.
function(safe_mlir_extension name module)
  Python_add_library(${name} MODULE WITH_SOABI ${ARGN})
  dangle_instrument(${name})
  target_link_libraries(${name} PRIVATE pybind11::headers safe_mlir_capi)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  if(NOT DANGLE_INSTRUMENT)
    # The check takes a tenth of the time of a call. The sanitized build keeps it.
    target_compile_definitions(${name} PRIVATE PYBIND11_NO_ASSERT_GIL_HELD_INCREF_DECREF)
  endif()
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${module}
    LIBRARY_OUTPUT_DIRECTORY "${DANGLE_SITE}/safe_mlir/_mlir_libs"
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} LIBRARY DESTINATION safe_mlir/_mlir_libs)
  add_dependencies(runnable ${name})
endfunction()

file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "_test\\.cpp$")
safe_mlir_library(safe_mlir_core ${core_sources})

safe_mlir_library(safe_mlir_passes
  passes/callback_pass.cpp passes/names.cpp passes/pass_manager.cpp passes/rewriting.cpp)
# These derive from classes of MLIR's, which has no RTTI.
set_source_files_properties(core/unguarded.cpp passes/callback_pass.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-rtti)
target_link_libraries(safe_mlir_passes PUBLIC safe_mlir_core)

# Only where a sanitizer would see a tree that is freed too soon, or never.
if(DANGLE_TESTS AND DANGLE_INSTRUMENT)
  add_executable(safe_mlir_core_tests core/core_test.cpp)
  dangle_instrument(safe_mlir_core_tests)
  target_compile_options(safe_mlir_core_tests PRIVATE -O0)
  target_link_libraries(safe_mlir_core_tests PRIVATE safe_mlir_core GTest::gtest_main)
  add_test(NAME safe_mlir_core_tests COMMAND safe_mlir_core_tests)
endif()

add_subdirectory(helper)
add_subdirectory(python)

# Each of these adds its own sources and libraries to safe_mlir_python.
add_subdirectory(bufferization)
add_subdirectory(jit)
add_subdirectory(dialects)
