find_package(nlohmann_json 3.9 REQUIRED CONFIG)

# A directory includes only from the directories listed before it.
add_library(custody_simulator OBJECT
    core/api_id.cpp
    core/call_format.cpp
    core/fault_injector.cpp
    core/finding_log.cpp
    scheduling/host_function_thread.cpp
    scheduling/operation.cpp
    scheduling/scheduler.cpp
    scheduling/timeline_recorder.cpp
    scheduling/work_queues.cpp
    memory/access_checker.cpp
    memory/address_space.cpp
    memory/allocation.cpp
    memory/backing_store.cpp
    memory/physical_memory.cpp
    memory/race_detector.cpp
    memory/transfer.cpp
    toolchain/cubin.cpp
    toolchain/elf_image.cpp
    toolchain/fatbin.cpp
    toolchain/jit_request.cpp
    toolchain/toolchain.cpp
    model/call_dispatcher.cpp
    model/device_model.cpp
    model/driver_model.cpp
    model/exit_findings.cpp
    model/kernel_runner.cpp
    model/launch_memory.cpp
    model/register_allocation.cpp
    model/thread_registry.cpp
    driver_api/array.cpp
    driver_api/capture.cpp
    driver_api/context.cpp
    driver_api/copy.cpp
    driver_api/device.cpp
    driver_api/event.cpp
    driver_api/fill.cpp
    driver_api/graph.cpp
    driver_api/graph_exec.cpp
    driver_api/kernel.cpp
    driver_api/launch.cpp
    driver_api/link.cpp
    driver_api/memory.cpp
    driver_api/module.cpp
    driver_api/pointer.cpp
    driver_api/pool.cpp
    driver_api/stream.cpp
    driver_api/stream_value.cpp
    harness/fault_sweep.cpp
    harness/fuzz.cpp
    harness/simulator.cpp
    harness/tracer.cpp)
custody_set_target_defaults(custody_simulator)
target_include_directories(custody_simulator PRIVATE .. ../include)
target_link_libraries(custody_simulator PRIVATE custody::custody PkgConfig::CustodyCompression nlohmann_json::nlohmann_json)
# A caller may pass any integer as an enumeration, and must get a driver error instead of a sanitizer report.
target_compile_options(custody_simulator PRIVATE -fno-semantic-interposition -fno-sanitize=enum)
# The files are short, so a separate compilation of each would mostly parse the same headers.
set_target_properties(custody_simulator PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
set_source_files_properties(scheduling/timeline_recorder.cpp PROPERTIES COMPILE_OPTIONS -O0)
