# Functions shared by lib/, harness/ and fuzzers/.

# The build tree holds both Python packages here, laid out as a wheel has them.
set(DANGLE_SITE "${PROJECT_BINARY_DIR}/python")

# Compiles and links a target with the flags in DANGLE_INSTRUMENT.
function(dangle_instrument target)
  separate_arguments(flags UNIX_COMMAND "${DANGLE_INSTRUMENT}")
  target_compile_options(${target} PRIVATE ${flags})
  target_link_options(${target} PRIVATE ${flags})
endfunction()

# Links the files under `folder` that match the given patterns into DANGLE_SITE/destination,
# and installs them at the same place in a wheel.
function(dangle_package_files folder destination)
  list(TRANSFORM ARGN PREPEND "${folder}/" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${folder}" ${patterns})
  foreach(file IN LISTS files)
    get_filename_component(parent "${destination}/${file}" DIRECTORY)
    file(MAKE_DIRECTORY "${DANGLE_SITE}/${parent}")
    file(CREATE_LINK "${folder}/${file}" "${DANGLE_SITE}/${destination}/${file}" SYMBOLIC)
    install(FILES "${folder}/${file}" DESTINATION "${parent}")
  endforeach()
endfunction()
