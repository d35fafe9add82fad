# The extension behind safe_mlir.dialects, and the CMake package for extensions built elsewhere.

include(generated.cmake)

safe_mlir_extension(safe_mlir_dialects _mlirDialects module.cpp)
target_include_directories(safe_mlir_dialects PRIVATE ../include)
target_link_libraries(safe_mlir_dialects PRIVATE $<TARGET_FILE:MLIRCAPIPDL> $<TARGET_FILE:MLIRCAPIGPU>)

include(CMakePackageConfigHelpers)
configure_file(../include/safe_mlir-config.cmake.in safe_mlir-config.cmake @ONLY)
write_basic_package_version_file(safe_mlir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ../include/safe_mlir/adaptors.h ../include/safe_mlir/casters.h
        DESTINATION safe_mlir/include/safe_mlir COMPONENT adaptors)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/safe_mlir-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/safe_mlir-config-version.cmake"
        DESTINATION safe_mlir/cmake COMPONENT adaptors)
