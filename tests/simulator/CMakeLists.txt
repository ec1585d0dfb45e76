find_package(nlohmann_json REQUIRED CONFIG)

# The test directories mirror those of mock/simulator.
custody_add_test(simulator
    driver_api_fixture.cpp
    core/fault_injection_test.cpp
    core/findings_test.cpp
    scheduling/callback_test.cpp
    scheduling/order_oracle_test.cpp
    scheduling/scheduler_test.cpp
    scheduling/timeline_recorder_test.cpp
    memory/address_space_test.cpp
    memory/memory_mapping_test.cpp
    memory/race_detector_test.cpp
    memory/transfer_test.cpp
    toolchain/link_test.cpp
    model/device_test.cpp
    model/kernel_test.cpp
    driver_api/graph_test.cpp
    driver_api/stream_value_test.cpp
    harness/fault_test.cpp
    harness/tracer_test.cpp)
target_link_libraries(custody_simulator_tests PRIVATE nlohmann_json::nlohmann_json)
# No driver call maps physical memory twice, so memory_mapping_test.cpp uses the simulator's internal headers.
target_include_directories(custody_simulator_tests PRIVATE ${PROJECT_SOURCE_DIR}/mock)
set_target_properties(custody_simulator_tests PROPERTIES UNITY_BUILD ON)

if(NOT TARGET custody_sim)
    return()
endif()

# Adds a Driver API program with no RPATH, so that it loads the real driver unless it runs under custody-sim.
function(custody_add_driver_program target)
    add_executable(${target} ${ARGN})
    custody_set_target_defaults(${target})
    target_compile_options(${target} PRIVATE -O0 -fno-sanitize=enum)
    target_link_libraries(${target} PRIVATE custody_dropin CudaHeaders::CudaHeaders Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    add_dependencies(${target} custody_sim)
endfunction()

custody_add_driver_program(custody_sample_program cli/sample_program.cpp)
add_test(NAME custody_sim COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cli/check-custody-sim
    $<TARGET_FILE:custody_sim> $<TARGET_FILE:custody_sample_program>)

# The expected results come from a CUDA 13.0 driver, and TSan does not support fork in a multithreaded process.
if(CudaHeaders_VERSION MATCHES "^13\\.0" AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
    custody_add_driver_program(custody_probe
        conformance/capture_cases.cpp conformance/code_cases.cpp conformance/context_cases.cpp
        conformance/copy_cases.cpp conformance/fault_cases.cpp conformance/init_cases.cpp
        conformance/jit_cases.cpp conformance/link_cases.cpp conformance/main.cpp
        conformance/memory_cases.cpp conformance/pointer_cases.cpp conformance/stream_cases.cpp)
    # The cases deliberately misuse the driver and the process, so they are excluded from clang-tidy.
    set_target_properties(custody_probe PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(custody_probe PRIVATE -Wno-conversion -Wno-sign-conversion -fno-sanitize=undefined)
    custody_add_executable(custody_score conformance/score.cpp)
    target_compile_options(custody_score PRIVATE -O0)
    add_test(NAME conformance WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/conformance
        COMMAND sh -c [["$0" --deadlock-timeout-ms 300000 "$1" 2>/dev/null | "$2" expected_results.tsv differences.tsv]]
            $<TARGET_FILE:custody_sim> $<TARGET_FILE:custody_probe> $<TARGET_FILE:custody_score>)
endif()
