# The simulator as libcuda.so.1.
include(EntryPoints.cmake)
custody_list_entry_points(${CMAKE_CURRENT_BINARY_DIR}/entry_points.def ${CudaHeaders_INCLUDE_DIR}
    ${PROJECT_SOURCE_DIR}/include/custody/driver_calls.def ${PROJECT_SOURCE_DIR}/mock/simulator/core/simulator_only_calls.def)

add_library(custody_sim_settings STATIC settings.cpp)
target_include_directories(custody_sim_settings PUBLIC ${PROJECT_SOURCE_DIR}/mock ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(custody_sim_settings PUBLIC custody::mock PRIVATE CLI11::CLI11)
# Nothing here does enough work to repay optimising.
target_compile_options(custody_sim_settings PUBLIC -O0 -fno-sanitize=enum)
set_target_properties(custody_sim_settings PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(custody_dropin SHARED exports.cpp session.cpp)
target_link_options(custody_dropin PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
set_target_properties(custody_dropin PROPERTIES OUTPUT_NAME cuda SOVERSION 1 INSTALL_RPATH $ORIGIN/..
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${dropin_relative_directory})

custody_set_target_defaults(custody_sim_settings)
custody_set_target_defaults(custody_dropin)
target_link_libraries(custody_dropin PRIVATE custody_sim_settings Threads::Threads)
install(TARGETS custody_dropin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/custody)
