#include "fixtures.hpp"

namespace probe {

PROBE_CASE(stream, query) {
    bind_primary_context();
    const CUstream stream = create_stream();
    OBSERVE("idle", cuStreamQuery(stream));
    const stream_blocker blocker(stream);
    OBSERVE("busy", cuStreamQuery(stream));
    blocker.unblock();
    OBSERVE("synchronize", cuStreamSynchronize(stream));
    OBSERVE("drained", cuStreamQuery(stream));
    OBSERVE("unknown_flag", cuStreamCreate(get_scratch_output<CUstream>(), 2));
}

PROBE_CASE(stream, priorities) {
    bind_primary_context();
    int least, greatest, priority;
    REQUIRE_SUCCESS(cuCtxGetStreamPriorityRange(&least, &greatest));
    OBSERVE("least", least);
    OBSERVE("greatest", greatest);
    for (const int requested : {-100, -1, 100}) {
        CUstream stream;
        REQUIRE_SUCCESS(cuStreamCreateWithPriority(&stream, 0, requested));
        REQUIRE_SUCCESS(cuStreamGetPriority(stream, &priority));
        OBSERVE("requested_" + format_value(requested), priority);
    }
}

PROBE_CASE(stream, waits_for_legacy) {
    bind_primary_context();
    const CUstream blocking = create_stream(), non_blocking = create_stream(CU_STREAM_NON_BLOCKING);
    OBSERVE_WHILE_BUSY("blocking", nullptr, cuEventSynchronize(record_new_event(blocking)));
    OBSERVE_WHILE_BUSY("non_blocking", nullptr, cuEventSynchronize(record_new_event(non_blocking)));
    OBSERVE_WHILE_BUSY("per_thread", nullptr, cuEventSynchronize(record_new_event(CU_STREAM_PER_THREAD)));
    OBSERVE_WHILE_BUSY("query_idle_blocking", nullptr, cuStreamQuery(create_stream()));
}

PROBE_CASE(stream, legacy_waits_for) {
    bind_primary_context();
    const CUstream blocking = create_stream(), non_blocking = create_stream(CU_STREAM_NON_BLOCKING);
    OBSERVE_WHILE_BUSY("blocking", blocking, cuEventSynchronize(record_new_event(nullptr)));
    OBSERVE_WHILE_BUSY("non_blocking", non_blocking, cuEventSynchronize(record_new_event(nullptr)));
    OBSERVE_WHILE_BUSY("query", blocking, cuStreamQuery(nullptr));
    OBSERVE_WHILE_BUSY("context_synchronize", non_blocking, cuCtxSynchronize());
}

PROBE_CASE(stream, teardown_with_work_pending) {
    const CUcontext context = create_context();
    const CUstream stream = create_stream(CU_STREAM_NON_BLOCKING);
    const CUmodule module = load_module();
    OBSERVE_WHILE_BUSY("module_load", stream, try_load_module(make_ptx(noop_ptx)));
    OBSERVE_WHILE_BUSY("module_unload", stream, cuModuleUnload(module));
    OBSERVE_WHILE_BUSY("context_destroy", stream, cuCtxDestroy(context));
}

PROBE_CASE(stream, calls_in_host_function) {
    const CUcontext context = bind_primary_context();
    const CUstream other = create_stream(CU_STREAM_NON_BLOCKING);
    const CUevent event = create_event();
    const auto caller = std::this_thread::get_id();
    run_in_host_function(create_stream(), [&] {
        OBSERVE("same_thread", std::this_thread::get_id() == caller);
        CUcontext current = nullptr;
        OBSERVE("get_current", cuCtxGetCurrent(&current));
        OBSERVE("has_context", current != nullptr);
        OBSERVE("device_count", cuDeviceGetCount(get_scratch_output<int>()));
        OBSERVE("push", cuCtxPushCurrent(context));
        OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
        OBSERVE("stream_query", cuStreamQuery(other));
        OBSERVE("event_query", cuEventQuery(event));
        OBSERVE("event_destroy", cuEventDestroy(event));
        OBSERVE("stream_destroy", cuStreamDestroy(other));
    });
}

PROBE_CASE(stream, arguments) {
    const CUcontext context = bind_primary_context();
    unsigned flags = 9;
    CUcontext owner;
    OBSERVE("create_null", cuStreamCreate(nullptr, 0));
    OBSERVE("destroy_null", cuStreamDestroy(nullptr));
    OBSERVE("destroy_legacy", cuStreamDestroy(CU_STREAM_LEGACY));
    OBSERVE("destroy_per_thread", cuStreamDestroy(CU_STREAM_PER_THREAD));
    for (const CUstream stream : {CUstream{}, CU_STREAM_PER_THREAD, create_stream(CU_STREAM_NON_BLOCKING)}) {
        REQUIRE_SUCCESS(cuStreamGetFlags(stream, &flags));
        REQUIRE_SUCCESS(cuStreamGetCtx(stream, &owner));
        OBSERVE("flags", format_value(flags) + "/" + format_value(owner == context));
    }
    OBSERVE("priority_null", cuStreamGetPriority(nullptr, nullptr));
    OBSERVE("wait_null", cuStreamWaitEvent(nullptr, nullptr, 0));
    OBSERVE("record_null", cuEventRecord(nullptr, nullptr));
    OBSERVE("event_create_null", cuEventCreate(nullptr, 0));
    OBSERVE("event_sync_null", cuEventSynchronize(nullptr));
    OBSERVE("elapsed_null", cuEventElapsedTime(get_scratch_output<float>(), nullptr, nullptr));
    OBSERVE("record_unknown_flag", cuEventRecordWithFlags(create_event(), nullptr, 8));
    OBSERVE("wait_external", cuStreamWaitEvent(nullptr, record_new_event(nullptr), CU_EVENT_WAIT_EXTERNAL));
    OBSERVE("callback_flags", cuStreamAddCallback(
                                  nullptr, [](CUstream, CUresult, void*) {}, nullptr, 1));
    OBSERVE("callback_null", cuStreamAddCallback(nullptr, nullptr, nullptr, 0));
    OBSERVE("host_function_null", cuLaunchHostFunc(nullptr, nullptr, nullptr));
}

PROBE_CASE(stream, values) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const CUstream stream = create_stream();
    OBSERVE("write", cuStreamWriteValue32(stream, memory, 5, 0));
    OBSERVE("wait", cuStreamWaitValue32(stream, memory, 5, CU_STREAM_WAIT_VALUE_EQ));
    OBSERVE("flush",
            cuStreamWaitValue32(stream, memory, 5, CU_STREAM_WAIT_VALUE_EQ | CU_STREAM_WAIT_VALUE_FLUSH));
    OBSERVE("value", read_word(memory));
    OBSERVE("unaligned", cuStreamWriteValue32(stream, memory + 2, 5, 0));
    OBSERVE("unaligned_64", cuStreamWriteValue64(stream, memory + 4, 5, 0));
    OBSERVE("null", cuStreamWriteValue32(stream, 0, 5, 0));
    OBSERVE("pageable", cuStreamWriteValue32(stream, to_device_address(allocate_pageable()), 5, 0));
    OBSERVE("pinned", cuStreamWriteValue32(stream, to_device_address(allocate_pinned()), 5, 0));
    OBSERVE("managed", cuStreamWriteValue32(stream, allocate_managed(), 5, 0));
    OBSERVE("pooled", cuStreamWriteValue32(stream, allocate_pooled(stream), 5, 0));
    CUdeviceptr variable;
    REQUIRE_SUCCESS(cuModuleGetGlobal(&variable, nullptr, load_module(), "counter"));
    OBSERVE("variable", cuStreamWriteValue32(stream, variable, 5, 0));
    char* const registered = allocate_pageable();
    REQUIRE_SUCCESS(cuMemHostRegister(registered, 64, 0));
    OBSERVE("registered", cuStreamWriteValue32(stream, to_device_address(registered), 5, 0));
    OBSERVE("unknown_flag", cuStreamWriteValue32(stream, memory, 5, 8));
    std::vector<CUstreamBatchMemOpParams> batch(257);
    OBSERVE("unknown_operation", cuStreamBatchMemOp(stream, 1, batch.data(), 0));
    for (auto& operation : batch) operation.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, memory, {5}, 0, 0};
    for (const unsigned count : {0, 255, 256, 257})
        OBSERVE("batch_" + format_value(count), cuStreamBatchMemOp(stream, count, batch.data(), 0));
    OBSERVE("synchronize", cuStreamSynchronize(stream));
}

PROBE_CASE(stream, default_streams) {
    bind_primary_context();
    const CUstream blocking = create_stream();
    OBSERVE_WHILE_BUSY("synchronize_idle_blocking", nullptr, cuStreamSynchronize(create_stream()));
    OBSERVE_WHILE_BUSY("synchronize_legacy", blocking, cuStreamSynchronize(nullptr));
    OBSERVE_WHILE_BUSY("per_thread_and_blocking", blocking,
                       cuEventSynchronize(record_new_event(CU_STREAM_PER_THREAD)));
    OBSERVE_WHILE_BUSY("legacy_and_per_thread", CU_STREAM_PER_THREAD,
                       cuEventSynchronize(record_new_event(nullptr)));
    OBSERVE_WHILE_BUSY("destroy", blocking, cuStreamDestroy(blocking));
}

PROBE_CASE(stream, more_calls_in_host_function) {
    const CUcontext context = bind_primary_context();
    const CUstream other = create_stream(CU_STREAM_NON_BLOCKING);
    const CUevent event = record_new_event(other);
    const CUdeviceptr memory = allocate_device(), pooled = allocate_pooled(other);
    char* const pinned = allocate_pinned();
    const CUmodule module = load_module();
    const CUfunction noop = get_kernel("noop", module);
    const CUlinkState link = create_link();
    const CUmemoryPool pool = create_pool();
    CUgraph graph;
    REQUIRE_SUCCESS(cuGraphCreate(&graph, 0));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    run_in_host_function(create_stream(), [&] {
        auto mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        OBSERVE("init", cuInit(0));
        OBSERVE("version", cuDriverGetVersion(get_scratch_output<int>()));
        OBSERVE("capture_mode", cuThreadExchangeStreamCaptureMode(&mode));
        OBSERVE("id", cuCtxGetId(context, get_scratch_output<unsigned long long>()));
        OBSERVE("set_current", cuCtxSetCurrent(context));
        OBSERVE("attribute",
                cuDeviceGetAttribute(get_scratch_output<int>(), CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
        OBSERVE("pointer",
                cuPointerGetAttribute(get_scratch_output<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
        OBSERVE("stream_flags", cuStreamGetFlags(other, get_scratch_output<unsigned>()));
        OBSERVE("stream_sync", cuStreamSynchronize(other));
        OBSERVE("event_sync", cuEventSynchronize(event));
        OBSERVE("elapsed", cuEventElapsedTime(get_scratch_output<float>(), event, event));
        OBSERVE("record", cuEventRecord(event, other));
        OBSERVE("wait", cuStreamWaitEvent(other, event, 0));
        OBSERVE("memset", cuMemsetD8Async(memory, 0, 4, other));
        OBSERVE("upload", cuMemcpyHtoDAsync(memory, pinned, 4, other));
        OBSERVE("stream_create", cuStreamCreate(get_scratch_output<CUstream>(), 0));
        OBSERVE("event_create", cuEventCreate(get_scratch_output<CUevent>(), 0));
        OBSERVE("context_sync", cuCtxSynchronize());
        OBSERVE("host_function", cuLaunchHostFunc(
                                     other, [](void*) {}, nullptr));
        OBSERVE("launch", launch_kernel(noop, {}, {}, 0, other));
        OBSERVE("free_async", cuMemFreeAsync(pooled, other));
        OBSERVE("free", cuMemFree(memory));
        OBSERVE("free_host", cuMemFreeHost(pinned));
        OBSERVE("unload", cuModuleUnload(module));
        OBSERVE("link_destroy", cuLinkDestroy(link));
        OBSERVE("pool_destroy", cuMemPoolDestroy(pool));
        OBSERVE("graph_destroy", cuGraphDestroy(graph));
        OBSERVE("release", cuDevicePrimaryCtxRelease(0));
    });
}

PROBE_CASE(event, unrecorded) {
    bind_primary_context();
    const CUevent event = create_event();
    OBSERVE("query", cuEventQuery(event));
    OBSERVE("synchronize", cuEventSynchronize(event));
    OBSERVE("wait", cuStreamWaitEvent(create_stream(), event, 0));
    OBSERVE("elapsed", cuEventElapsedTime(get_scratch_output<float>(), event, record_new_event(nullptr)));
    OBSERVE("query_null", cuEventQuery(nullptr));
    OBSERVE("destroy_null", cuEventDestroy(nullptr));
}

PROBE_CASE(event, elapsed) {
    bind_primary_context();
    const CUevent start = record_new_event(nullptr),
                  untimed = record_new_event(nullptr, CU_EVENT_DISABLE_TIMING);
    REQUIRE_SUCCESS(cuCtxSynchronize());
    const stream_blocker blocker(nullptr);
    const CUevent stop = record_new_event(nullptr);
    float milliseconds;
    OBSERVE("pending", cuEventElapsedTime(&milliseconds, start, stop));
    blocker.unblock();
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE("timing_disabled", cuEventElapsedTime(&milliseconds, start, untimed));
    OBSERVE("reversed", cuEventElapsedTime(&milliseconds, stop, start));
    OBSERVE("negative", milliseconds < 0);
    OBSERVE("same_event", cuEventElapsedTime(&milliseconds, stop, stop));
    OBSERVE("zero", milliseconds == 0);
    OBSERVE("null_output", cuEventElapsedTime(nullptr, start, stop));
}

PROBE_CASE(event, flags_and_destroy) {
    bind_primary_context();
    OBSERVE("unknown_flag", cuEventCreate(get_scratch_output<CUevent>(), 1u << 20));
    OBSERVE("interprocess_timed", cuEventCreate(get_scratch_output<CUevent>(), CU_EVENT_INTERPROCESS));
    OBSERVE("wait_unknown_flag", cuStreamWaitEvent(nullptr, create_event(), 8));
    OBSERVE("external_outside_capture",
            cuEventRecordWithFlags(create_event(), nullptr, CU_EVENT_RECORD_EXTERNAL));
    const CUstream stream = create_stream();
    OBSERVE_WHILE_BUSY("destroy_pending", stream, cuEventDestroy(record_new_event(stream)));
}

PROBE_CASE(event, recorded_again) {
    bind_primary_context();
    const CUstream busy = create_stream(CU_STREAM_NON_BLOCKING),
                   waiter = create_stream(CU_STREAM_NON_BLOCKING);
    const stream_blocker blocker(busy);
    const CUevent event = record_new_event(busy);
    OBSERVE("pending", cuEventQuery(event));
    REQUIRE_SUCCESS(cuStreamWaitEvent(waiter, event, 0));
    REQUIRE_SUCCESS(cuEventRecord(event, create_stream(CU_STREAM_NON_BLOCKING)));
    OBSERVE("second_record", cuEventSynchronize(event));
    OBSERVE("waiter", cuStreamQuery(waiter));
    OBSERVE("expired", blocker.has_timed_out());
    blocker.unblock();
    OBSERVE("drained", cuStreamSynchronize(waiter));
}

}  // namespace probe
