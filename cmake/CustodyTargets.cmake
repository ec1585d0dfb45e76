# Helpers for custody's own targets. Their warning options do not propagate to dependent targets.

# Applies the project's warning options and language standard to `target`.
function(custody_set_target_defaults target)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wnon-virtual-dtor -Wold-style-cast
        $<$<BOOL:${CUSTODY_WARNINGS_AS_ERRORS}>:-Werror>)
    target_compile_features(${target} PRIVATE cxx_std_20)
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

# Adds and installs a library that is exported as custody::<name>. Its public headers are in `include_directory`.
function(custody_add_library target name include_directory)
    add_library(${target} ${ARGN})
    add_library(custody::${name} ALIAS ${target})
    custody_set_target_defaults(${target})
    set_target_properties(${target} PROPERTIES
        EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON INSTALL_RPATH $ORIGIN
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    target_compile_features(${target} PUBLIC cxx_std_20)
    target_include_directories(${target}
        PUBLIC $<BUILD_INTERFACE:${include_directory}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
        PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    install(TARGETS ${target} EXPORT custody-${name}-targets)
    install(EXPORT custody-${name}-targets NAMESPACE custody:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/custody)
    install(DIRECTORY ${include_directory}/ TYPE INCLUDE)
endfunction()

# Adds an executable that runs from the build tree and finds the toolkit's NVRTC through its RPATH.
function(custody_add_executable target)
    add_executable(${target} ${ARGN})
    custody_set_target_defaults(${target})
    set_target_properties(${target} PROPERTIES
        BUILD_RPATH "${CudaHeaders_TOOLKIT_DIR}/lib64;${CudaHeaders_TOOLKIT_DIR}/lib")
    # Unlike RUNPATH, RPATH also applies to the libraries that NVRTC loads, and to a sanitizer's dlopen interceptor.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()

# Precompiles the standard and Boost headers that most of the library's sources include, which halves the compile time
# of a typical source. Users' builds are unaffected, and a unity build parses those headers rarely anyway.
function(custody_precompile_headers target)
    if(CUSTODY_BUILD_TESTS AND NOT CMAKE_UNITY_BUILD)
        target_precompile_headers(${target} PRIVATE
            <algorithm> <chrono> <filesystem> <functional> <map> <mutex> <thread> <vector> ${ARGN})
    endif()
endfunction()
