find_package(PkgConfig REQUIRED)
pkg_check_modules(CustodyCompression REQUIRED IMPORTED_TARGET liblz4 libzstd)

add_subdirectory(simulator)
custody_add_library(custody_mock mock ${CMAKE_CURRENT_SOURCE_DIR}/include $<TARGET_OBJECTS:custody_simulator>)
add_subdirectory(ptx)
custody_precompile_headers(custody_mock)
# The compiler must not fuse a multiplication and an addition unless the PTX requests it.
target_compile_options(custody_mock PRIVATE -ffp-contract=off -fno-fast-math -fno-math-errno)
# Unrolling speeds up the vectorized loops over the 32 lanes of a warp.
target_compile_options(custody_mock PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops --param=max-completely-peel-times=8>)
target_link_libraries(custody_mock PUBLIC custody::custody PRIVATE PkgConfig::CustodyCompression Threads::Threads)

find_package(CLI11 2.1 CONFIG)
if(CLI11_FOUND)
    # The drop-in library is installed in its own directory, which the loader does not search, so that it never
    # shadows a real driver. custody-sim finds it through a path relative to its own executable.
    cmake_path(APPEND CMAKE_INSTALL_FULL_LIBDIR custody OUTPUT_VARIABLE dropin_relative_directory)
    cmake_path(RELATIVE_PATH dropin_relative_directory BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR})
    add_subdirectory(dropin)
    add_subdirectory(cli)
else()
    message(STATUS "CLI11 was not found: custody-sim and the drop-in driver will not be built")
endif()

find_package(trompeloeil CONFIG)
if(trompeloeil_FOUND)
    custody_add_library(custody_mock_scripted mock_scripted ${CMAKE_CURRENT_SOURCE_DIR}/include scripted/scripted.cpp)
    target_link_libraries(custody_mock_scripted PUBLIC custody::custody trompeloeil::trompeloeil)
    # Optimizing the trompeloeil templates for every call would take longer than the tests spend in them.
    target_compile_options(custody_mock_scripted PRIVATE -O0)
endif()
