find_package(Catch2 REQUIRED CONFIG)
if(NOT TARGET custody::mock_scripted)
    message(FATAL_ERROR "The tests need the mocks and trompeloeil. Install it, or set CUSTODY_BUILD_TESTS=OFF.")
endif()

add_library(custody_test_support STATIC
    support/assertions.cpp
    support/child_process.cpp
    support/common_kernels.cpp
    support/files.cpp
    support/fixtures.cpp
    support/scenarios.cpp)
custody_set_target_defaults(custody_test_support)
set_target_properties(custody_test_support PROPERTIES UNITY_BUILD ON)
target_include_directories(custody_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(custody_test_support PUBLIC custody::mock Threads::Threads)
if(TARGET Catch2::Catch2WithMain AND Catch2_VERSION VERSION_GREATER_EQUAL 3)
    target_link_libraries(custody_test_support PUBLIC Catch2::Catch2WithMain)
else()
    target_sources(custody_test_support PRIVATE support/main.cpp)
    set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_link_libraries(custody_test_support PUBLIC Catch2::Catch2)
endif()
# The tests take longer to compile than to run, so they are not optimized. The exception tests the lifetimes of kernel
# arguments, which only an optimized build would expose.
target_compile_options(custody_test_support PUBLIC -O0)
set_source_files_properties(integration/kernel_test.cpp PROPERTIES COMPILE_OPTIONS -O1)

function(custody_add_test name)
    custody_add_executable(custody_${name}_tests ${ARGN})
    target_link_libraries(custody_${name}_tests PRIVATE custody_test_support)
    add_dependencies(custody_${name}_tests custody_test_data)
    # Parsing Catch2 and custody's headers is more than half of the compile time of a test file.
    set_target_properties(custody_${name}_tests PROPERTIES UNITY_BUILD ON)
    add_test(NAME ${name} COMMAND custody_${name}_tests)
endfunction()

include(TestData.cmake)

# The tests of the library itself, as opposed to the mocks. Coverage and mutation testing run these.
add_custom_target(custody_core_tests)

# These run on the driver that CUSTODY_TEST_DRIVER names.
custody_add_test(integration
    integration/block_cache_test.cpp
    integration/callback_error_test.cpp
    integration/callback_test.cpp
    integration/closed_object_test.cpp
    integration/context_test.cpp
    integration/device_header_test.cpp
    integration/device_test.cpp
    integration/graph_test.cpp
    integration/host_memory_test.cpp
    integration/kernel_test.cpp
    integration/launch_attribute_test.cpp
    integration/link_options_test.cpp
    integration/link_test.cpp
    integration/managed_memory_test.cpp
    integration/memory_test.cpp
    integration/module_test.cpp
    integration/module_variable_test.cpp
    integration/multidimensional_test.cpp
    integration/order_test.cpp
    integration/pool_test.cpp
    integration/region_model_test.cpp
    integration/scenario_test.cpp
    integration/staging_test.cpp
    integration/stream_test.cpp
    integration/texture_test.cpp
    integration/unsafe_handle_test.cpp
    integration/unsafe_memory_test.cpp
    integration/value_operation_test.cpp)
add_test(NAME integration_tuned COMMAND custody_integration_tests)
add_test(NAME sweep COMMAND custody_integration_tests [sweep])
set_tests_properties(integration_tuned PROPERTIES ENVIRONMENT CUSTODY_TEST_TUNING=on)
add_test(NAME fault COMMAND custody_integration_tests [fault])
add_subdirectory(interop)
add_subdirectory(interpreter)
add_subdirectory(verification)

if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")  # these tests only compile, so sanitizer builds skip them
  add_subdirectory(docs)
endif()

# These always use the mocks.
custody_add_test(unit
    ${PROJECT_SOURCE_DIR}/examples/doubled/doubled_test.cpp
    unit/api/closed_object_test.cpp
    unit/api/type_traits_test.cpp
    unit/api/unsafe_ownership_test.cpp
    unit/api/value_type_test.cpp
    unit/commands/command_test.cpp
    unit/commands/copy_stager_test.cpp
    unit/commands/peer_copy_test.cpp
    unit/context/context_shutdown_test.cpp
    unit/device/architecture_test.cpp
    unit/device/device_context_test.cpp
    unit/driver/driver_test.cpp
    unit/driver/loader_test.cpp
    unit/driver/release_failure_test.cpp
    unit/error/error_test.cpp
    unit/error/result_test.cpp
    unit/graph/graph_dependency_test.cpp
    unit/graph/peer_recording_test.cpp
    unit/graph/recording_test.cpp
    unit/image/binary_validator_test.cpp
    unit/image/image_test.cpp
    unit/image/ptx_text_test.cpp
    unit/intercepting_fixture.cpp
    unit/jit/compiler_test.cpp
    unit/jit/link_options_test.cpp
    unit/jit/linker_test.cpp
    unit/lifetime/deferred_release_test.cpp
    unit/lifetime/memory_reclaimer_test.cpp
    unit/lifetime/object_id_test.cpp
    unit/lifetime/user_code_test.cpp
    unit/memory/block_cache_test.cpp
    unit/memory/layout_test.cpp
    unit/memory/mapping_test.cpp
    unit/memory/memory_resource_test.cpp
    unit/memory/pinned_memory_test.cpp
    unit/memory/pool_quota_test.cpp
    unit/memory/texture_test.cpp
    unit/mock/scripted_test.cpp
    unit/mock/simulator_test.cpp
    unit/module/module_test.cpp
    unit/module/signature_test.cpp
    unit/module/symbol_name_test.cpp
    unit/module/variable_tracking_test.cpp
    unit/stream/cross_context_order_test.cpp
    unit/stream/host_access_test.cpp
    unit/stream/peer_access_test.cpp
    unit/stream/stream_state_test.cpp
    unit/stream/unsafe_scope_test.cpp
    unit/support/ranked_mutex_test.cpp
    unit/sync/access_tracker_test.cpp
    unit/sync/callback_dependency_set_test.cpp
    unit/sync/callback_dispatcher_test.cpp
    unit/sync/stream_timeline_test.cpp
    unit/sync/stream_wait_test.cpp
    unit/sync/tracker_lock_set_test.cpp)
target_include_directories(custody_unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(custody_unit_tests PRIVATE custody::mock_scripted)
set_tests_properties(unit PROPERTIES
    ENVIRONMENT CUSTODY_TEST_DRIVER=simulator WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/doubled)
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=thread")  # TSan's operator new cannot be replaced
    custody_add_test(allocation unit/api/host_allocation_test.cpp)
    set_tests_properties(allocation PROPERTIES ENVIRONMENT CUSTODY_TEST_DRIVER=simulator)
endif()

foreach(version 0 12020 12040 12050)
    add_library(fake_cuda_${version} MODULE unit/driver/fake_libcuda.cpp)
    custody_set_target_defaults(fake_cuda_${version})
    target_compile_definitions(fake_cuda_${version} PRIVATE FAKE_VERSION=${version})
    target_link_libraries(fake_cuda_${version} PRIVATE CudaHeaders::CudaHeaders)
    add_dependencies(custody_unit_tests fake_cuda_${version})
endforeach()

if(CudaHeaders_NVCC AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")  # this test only compiles
    add_test(NAME nvcc_headers COMMAND ${CudaHeaders_NVCC} -std=c++20 -Werror all-warnings
        -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/mock/include
        "-I$<JOIN:$<TARGET_PROPERTY:Boost::headers,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
        -c ${CMAKE_CURRENT_SOURCE_DIR}/package/under_nvcc.cu -o under_nvcc.o
        COMMAND_EXPAND_LISTS)
endif()

add_subdirectory(simulator)

add_dependencies(custody_core_tests custody_integration_tests custody_unit_tests custody_verification_tests custody_process_exit custody_fuzzers)
set_tests_properties(integration integration_tuned sweep fault unit PROPERTIES LABELS core)
if(TARGET custody_allocation_tests)
    add_dependencies(custody_core_tests custody_allocation_tests)
    set_tests_properties(allocation PROPERTIES LABELS core)
endif()
