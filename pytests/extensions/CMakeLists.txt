# The test libraries with planted faults. Each becomes a package in this build folder.

add_custom_target(test_extensions)
set(sources "${CMAKE_CURRENT_SOURCE_DIR}/testdata")

# Makes the package `library`: its Python files, and the module `_native` from the given sources.
function(test_extension library)
  set(package "${CMAKE_CURRENT_BINARY_DIR}/${library}")
  Python_add_library(${library} MODULE WITH_SOABI ${ARGN} "${sources}/planted.c")
  target_include_directories(${library} PRIVATE "${sources}")
  target_compile_options(${library} PRIVATE -O0)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(GLOB python_files CONFIGURE_DEPENDS "${sources}/${library}/*.py" "${sources}/${library}/*.pyi")
  foreach(file IN LISTS python_files)
    cmake_path(GET file FILENAME name)
    configure_file("${file}" "${package}/${name}" COPYONLY)
  endforeach()
  add_dependencies(test_extensions ${library})
endfunction()

# Sets `<package>_folder` to where the build's interpreter has that package.
function(find_python_package package)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import ${package}; print(${package}.__path__[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT folder)
    message(FATAL_ERROR "The tests need ${package} in ${Python_EXECUTABLE}: run ci/setup")
  endif()
  set(${package}_folder "${folder}" PARENT_SCOPE)
endfunction()

find_python_package(pybind11)
test_extension(jukebox "${sources}/jukebox/native.cpp")
target_include_directories(jukebox SYSTEM PRIVATE "${pybind11_folder}/include")

# nanobind's runtime as one unit, which compiles several times faster than its own CMake recipe.
find_python_package(nanobind)
test_extension(terrain "${sources}/terrain/native.cpp" "${nanobind_folder}/src/nb_combined.cpp")
target_include_directories(terrain SYSTEM PRIVATE
  "${nanobind_folder}/include" "${nanobind_folder}/ext/robin_map/include")
target_compile_definitions(terrain PRIVATE NDEBUG)

find_python_package(Cython)
foreach(library ledger depot)
  file(GLOB included CONFIGURE_DEPENDS "${sources}/${library}/*.pxi")
  add_custom_command(OUTPUT ${library}.c
    COMMAND Python::Interpreter -m cython --module-name ${library}._native -o ${library}.c
      "${sources}/${library}/native.pyx"
    DEPENDS "${sources}/${library}/native.pyx" ${included})
  test_extension(${library} ${library}.c)
endforeach()

test_extension(lexicon "${sources}/lexicon/native.c")
