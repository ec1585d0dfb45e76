custody_add_library(custody custody ${PROJECT_SOURCE_DIR}/include
    error/error.cpp
    error/result.cpp
    error/status_name.cpp
    support/lock_order_checker.cpp
    support/spin_mutex.cpp
    support/thread_pool.cpp
    driver/cleanup_reporter.cpp
    driver/context_registry.cpp
    driver/driver.cpp
    driver/driver_state.cpp
    driver/loader.cpp
    driver/process_epoch.cpp
    device/architecture.cpp
    device/device.cpp
    device/device_context.cpp
    sync/access_tracker.cpp
    sync/callback_dependency_set.cpp
    sync/callback_dispatcher.cpp
    sync/completion_event_pool.cpp
    sync/stream_handle.cpp
    sync/stream_registry.cpp
    sync/stream_timeline.cpp
    sync/stream_wait.cpp
    lifetime/context_core.cpp
    lifetime/memory_reclaimer.cpp
    lifetime/release_manager.cpp
    stream/host_access.cpp
    stream/operand_validation.cpp
    stream/stream_state.cpp
    memory/allocation.cpp
    memory/array_shape.cpp
    memory/layout.cpp
    memory/memory_block.cpp
    memory/pointer_query.cpp
    memory/pool_quota.cpp
    memory/pool_state.cpp
    memory/sampler_state.cpp
    memory/resources/block_cache.cpp
    memory/resources/external_resources.cpp
    memory/resources/pool_resource.cpp
    memory/resources/quota_resource.cpp
    memory/resources/synchronous_resources.cpp
    image/binary_validator.cpp
    image/bounded_read.cpp
    image/elf.cpp
    image/image.cpp
    image/ptx_text.cpp
    jit/compiler.cpp
    jit/jit_option_validation.cpp
    jit/jit_options.cpp
    jit/jit_support.cpp
    jit/linker_state.cpp
    jit/ptx_version.cpp
    module/kernel_state.cpp
    module/module_state.cpp
    module/symbol_name.cpp
    commands/copy.cpp
    commands/copy_stager.cpp
    commands/fill.cpp
    commands/launch.cpp
    commands/pitched_region.cpp
    commands/stream_sink.cpp
    graph/graph_dependency_builder.cpp
    graph/graph_metadata.cpp
    graph/graph_state.cpp
    graph/recording_state.cpp
    context/context_state.cpp
    api/context.cpp
    api/event.cpp
    api/graph.cpp
    api/kernel.cpp
    api/linker.cpp
    api/memory.cpp
    api/module.cpp
    api/object.cpp
    api/pool.cpp
    api/reclaim.cpp
    api/stream.cpp
    api/texture.cpp
    api/unsafe.cpp
    api/work_queue.cpp)
target_link_libraries(custody
    PUBLIC Boost::headers CudaHeaders::CudaHeaders
    PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
custody_precompile_headers(custody <custody/result.hpp>)
if(CUSTODY_CHECK_LOCK_ORDER)
    # It changes the layout of internal types, so the tests that include them need it too. No public header reads it.
    target_compile_definitions(custody PUBLIC $<BUILD_INTERFACE:CUSTODY_CHECK_LOCK_ORDER>)
endif()

# The headers for kernels are built into the library, so that NVRTC needs no include path for them.
file(GLOB device_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/custody/device/*)
set(embedded)
foreach(name IN LISTS device_headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/${name})
  file(READ ${PROJECT_SOURCE_DIR}/include/${name} text)
  string(APPEND embedded "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/device_headers.inc CONTENT "@embedded@" @ONLY)
target_include_directories(custody PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
