# Installs the package files that find_package needs, and configures the archives that `cpack` creates.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/custody)
configure_package_config_file(cmake/custody-config.cmake.in custody-config.cmake
    INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(custody-config-version.cmake COMPATIBILITY SameMinorVersion)

install(FILES
    ${PROJECT_BINARY_DIR}/custody-config.cmake
    ${PROJECT_BINARY_DIR}/custody-config-version.cmake
    cmake/CustodyKernels.cmake
    cmake/FindCudaHeaders.cmake
    cmake/kernels.cpp.in
    cmake/kernels.hpp.in
    DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME custody-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_SOURCE_GENERATOR TGZ)
    set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "^${PROJECT_SOURCE_DIR}/build/")
    include(CPack)
endif()
