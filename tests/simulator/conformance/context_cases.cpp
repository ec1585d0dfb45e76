#include "jit_fixtures.hpp"

namespace probe {

PROBE_CASE(primary, reference_count) {
    REQUIRE_SUCCESS(cuInit(0));
    observe_primary_state("start");
    OBSERVE("release_unretained", cuDevicePrimaryCtxRelease(0));
    CUcontext first, second;
    REQUIRE_SUCCESS(cuDevicePrimaryCtxRetain(&first, 0));
    REQUIRE_SUCCESS(cuDevicePrimaryCtxRetain(&second, 0));
    OBSERVE("same_handle", first == second);
    OBSERVE("becomes_current", get_current_context() == first);
    for (int i = 0; i < 3; ++i) {
        OBSERVE("release", cuDevicePrimaryCtxRelease(0));
        observe_primary_state("state");
    }
}

PROBE_CASE(primary, flags) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("two_schedules", cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD));
    OBSERVE("unknown_bit", cuDevicePrimaryCtxSetFlags(0, 1u << 20));
    OBSERVE("map_host", cuDevicePrimaryCtxSetFlags(0, CU_CTX_MAP_HOST));
    OBSERVE("while_inactive", cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_BLOCKING_SYNC));
    bind_primary_context();
    observe_primary_state("retained");
    OBSERVE("while_active", cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
    unsigned flags;
    REQUIRE_SUCCESS(cuCtxGetFlags(&flags));
    OBSERVE("context_flags", flags);
    REQUIRE_SUCCESS(cuDevicePrimaryCtxRelease(0));
    observe_primary_state("released");
}

PROBE_CASE(primary, reset) {
    const CUcontext context = bind_primary_context();
    OBSERVE("reset", cuDevicePrimaryCtxReset(0));
    observe_primary_state("state");
    OBSERVE("still_current", get_current_context() == context);
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("release", cuDevicePrimaryCtxRelease(0));
    OBSERVE("release_again", cuDevicePrimaryCtxRelease(0));
}

PROBE_CASE(primary, destroy) {
    const CUcontext context = bind_primary_context();
    OBSERVE("destroy", cuCtxDestroy(context));
    observe_primary_state("state");
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
}

PROBE_CASE(primary, after_last_release) {
    const CUcontext first = bind_primary_context();
    unsigned long long before, after;
    REQUIRE_SUCCESS(cuCtxGetId(first, &before));
    REQUIRE_SUCCESS(cuDevicePrimaryCtxRelease(0));
    OBSERVE("still_current", get_current_context() == first);
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("device", cuCtxGetDevice(get_scratch_output<CUdevice>()));
    OBSERVE("id", cuCtxGetId(first, &after));
    OBSERVE("api_version", cuCtxGetApiVersion(first, get_scratch_output<unsigned>()));
    OBSERVE("flags", cuCtxGetFlags(get_scratch_output<unsigned>()));
    OBSERVE("synchronize", cuCtxSynchronize());
    OBSERVE("set_current", cuCtxSetCurrent(first));
    CUcontext second;
    REQUIRE_SUCCESS(cuDevicePrimaryCtxRetain(&second, 0));
    REQUIRE_SUCCESS(cuCtxGetId(second, &after));
    OBSERVE("same_handle", first == second);
    OBSERVE("same_id", before == after);
    OBSERVE("alloc_again", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
}

PROBE_CASE(primary, retain_after_reset) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("reset_unused", cuDevicePrimaryCtxReset(0));
    REQUIRE_SUCCESS(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
    bind_primary_context();
    REQUIRE_SUCCESS(cuDevicePrimaryCtxReset(0));
    observe_primary_state("reset");
    OBSERVE("reset_again", cuDevicePrimaryCtxReset(0));
    bind_primary_context();
    observe_primary_state("retained");
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("release", cuDevicePrimaryCtxRelease(0));
    observe_primary_state("released");
    OBSERVE("reset_99", cuDevicePrimaryCtxReset(99));
    OBSERVE("release_99", cuDevicePrimaryCtxRelease(99));
}

PROBE_CASE(context, stack) {
    const CUcontext outer = create_context(), inner = create_context();
    CUcontext popped;
    OBSERVE("create_pushes", get_current_context() == inner);
    OBSERVE("push_again", cuCtxPushCurrent(inner));
    OBSERVE("pop", cuCtxPopCurrent(&popped));
    OBSERVE("popped_inner", popped == inner);
    OBSERVE("set_null", cuCtxSetCurrent(nullptr));
    OBSERVE("outer_current", get_current_context() == outer);
    OBSERVE("set_inner", cuCtxSetCurrent(inner));
    OBSERVE("pop_null_output", cuCtxPopCurrent(nullptr));
    OBSERVE("empty", get_current_context() == nullptr);
    OBSERVE("pop_empty", cuCtxPopCurrent(&popped));
    OBSERVE("set_null_empty", cuCtxSetCurrent(nullptr));
    OBSERVE("push_null", cuCtxPushCurrent(nullptr));
}

PROBE_CASE(context, destroy_in_stack) {
    const CUcontext outer = create_context(), inner = create_context();
    OBSERVE("destroy_outer", cuCtxDestroy(outer));
    OBSERVE("inner_current", get_current_context() == inner);
    OBSERVE("destroy_inner", cuCtxDestroy(inner));
    OBSERVE("outer_current", get_current_context() == outer);
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("pop", cuCtxPopCurrent(get_scratch_output<CUcontext>()));
    OBSERVE("destroy_null", cuCtxDestroy(nullptr));
}

PROBE_CASE(context, use_without_current_context) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const CUstream stream = create_stream();
    const CUevent event = create_event();
    const CUmodule module = load_module();
    const CUfunction noop = get_kernel("noop", module);
    REQUIRE_SUCCESS(cuCtxSetCurrent(nullptr));
    OBSERVE("memset", cuMemsetD8(memory, 0, 4));
    OBSERVE("memset_async", cuMemsetD8Async(memory, 0, 4, stream));
    OBSERVE("download", cuMemcpyDtoH(get_scratch_output<int>(), memory, 4));
    OBSERVE("download_async", cuMemcpyDtoHAsync(get_scratch_output<int>(), memory, 4, stream));
    OBSERVE("launch", launch_kernel(noop));
    OBSERVE("launch_on_stream", launch_kernel(noop, {}, {}, 0, stream));
    OBSERVE("record", cuEventRecord(event, stream));
    OBSERVE("event_sync", cuEventSynchronize(event));
    OBSERVE("stream_sync", cuStreamSynchronize(stream));
    OBSERVE("get_function", cuModuleGetFunction(get_scratch_output<CUfunction>(), module, "store"));
    OBSERVE("get_global", cuModuleGetGlobal(get_scratch_output<CUdeviceptr>(), nullptr, module, "counter"));
    OBSERVE("function_attribute",
            cuFuncGetAttribute(get_scratch_output<int>(), CU_FUNC_ATTRIBUTE_NUM_REGS, noop));
}

PROBE_CASE(context, release_without_current_context) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    char* const pinned = allocate_pinned();
    char* const registered = allocate_pageable();
    REQUIRE_SUCCESS(cuMemHostRegister(registered, 4 * KiB, 0));
    const CUstream stream = create_stream();
    const CUevent event = create_event();
    const CUarray array = create_array(16);
    const CUmodule module = load_module();
    const CUlinkState link = create_link();
    REQUIRE_SUCCESS(cuCtxSetCurrent(nullptr));
    OBSERVE("memory", cuMemFree(memory));
    OBSERVE("pinned", cuMemFreeHost(pinned));
    OBSERVE("registered", cuMemHostUnregister(registered));
    OBSERVE("stream", cuStreamDestroy(stream));
    OBSERVE("event", cuEventDestroy(event));
    OBSERVE("array", cuArrayDestroy(array));
    OBSERVE("module", cuModuleUnload(module));
    OBSERVE("link", cuLinkDestroy(link));
}

PROBE_CASE(context, flags_and_limits) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("two_schedules", cuCtxCreate(get_scratch_output<CUcontext>(), nullptr, 3, 0));
    OBSERVE("unknown_flag", cuCtxCreate(get_scratch_output<CUcontext>(), nullptr, 1u << 20, 0));
    const CUcontext context = create_context();
    unsigned value;
    size_t stack;
    REQUIRE_SUCCESS(cuCtxGetFlags(&value));
    OBSERVE("flags", value);
    REQUIRE_SUCCESS(cuCtxGetApiVersion(context, &value));
    OBSERVE("api_version", value);
    OBSERVE("stack_1025", cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1025));
    REQUIRE_SUCCESS(cuCtxGetLimit(&stack, CU_LIMIT_STACK_SIZE));
    OBSERVE("reads_back", stack);
    OBSERVE("unknown_limit", cuCtxGetLimit(&stack, static_cast<CUlimit>(15)));
    OBSERVE("self_as_peer", cuCtxEnablePeerAccess(context, 0));
}

PROBE_CASE(context, each_flag) {
    REQUIRE_SUCCESS(cuInit(0));
    for (const unsigned requested : {4, 7, 8, 16, 128, 256}) {
        CUcontext context;
        unsigned flags = 0;
        const CUresult status = cuCtxCreate(&context, nullptr, requested, 0);
        if (status == CUDA_SUCCESS) REQUIRE_SUCCESS(cuCtxGetFlags(&flags));
        OBSERVE("flags_" + format_value(requested), format_value(status) + "/" + format_value(flags));
        if (status == CUDA_SUCCESS) REQUIRE_SUCCESS(cuCtxDestroy(context));
    }
    create_context();
    for (const unsigned requested : {2, 3, 8, 128}) {
        unsigned flags;
        OBSERVE("set_" + format_value(requested), cuCtxSetFlags(requested));
        REQUIRE_SUCCESS(cuCtxGetFlags(&flags));
        OBSERVE("flags", flags);
    }
}

PROBE_CASE(context, each_limit) {
    bind_primary_context();
    for (int limit = 0; limit < 10; ++limit) {
        for (const size_t value : {size_t{0}, size_t{100}, size_t{10000001}}) {
            size_t actual = 0;
            if (limit == CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT && value > 100) continue;
            const CUresult status = cuCtxSetLimit(static_cast<CUlimit>(limit), value);
            cuCtxGetLimit(&actual, static_cast<CUlimit>(limit));
            OBSERVE("limit_" + format_value(limit) + "_" + format_value(value),
                    format_value(status) + "/" + format_value(actual));
        }
    }
    OBSERVE("null", cuCtxGetLimit(nullptr, CU_LIMIT_STACK_SIZE));
    OBSERVE("cache_7", cuCtxSetCacheConfig(static_cast<CUfunc_cache>(7)));
    OBSERVE("priorities_null", cuCtxGetStreamPriorityRange(nullptr, nullptr));
    OBSERVE("info_null", cuMemGetInfo(nullptr, nullptr));
}

PROBE_CASE(context, other_threads) {
    const CUcontext context = create_context();
    run_on_other_thread([&] {
        OBSERVE("inherited", get_current_context() != nullptr);
        OBSERVE("set", cuCtxSetCurrent(context));
    });
    run_on_other_thread([&] {
        OBSERVE("inherited", get_current_context() != nullptr);
        OBSERVE("destroy", cuCtxDestroy(context));
    });
    OBSERVE("still_current", get_current_context() == context);
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("device", cuCtxGetDevice(get_scratch_output<CUdevice>()));
    create_context();
    OBSERVE("pop_new", cuCtxPopCurrent(nullptr));
    OBSERVE("alloc_after_create", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
}

PROBE_CASE(context, objects_of_other_context) {
    const CUcontext first = bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    char* const pinned = allocate_pinned();
    const CUstream stream = create_stream();
    const CUevent event = record_new_event(stream);
    const CUmodule module = load_module();
    const CUarray array = create_array(16);
    const CUcontext second = create_context();
    OBSERVE("memset", cuMemsetD8(memory, 0, 4));
    OBSERVE("upload", cuMemcpyHtoD(memory, pinned, 4));
    OBSERVE("device_copy", cuMemcpyDtoD(allocate_device(), memory, 4));
    OBSERVE("peer_copy", cuMemcpyPeer(allocate_device(), second, memory, first, 4));
    OBSERVE("peer_copy_swapped", cuMemcpyPeer(allocate_device(), first, memory, second, 4));
    OBSERVE("peer_copy_null", cuMemcpyPeer(allocate_device(), nullptr, memory, nullptr, 4));
    OBSERVE("array_copy", cuMemcpyHtoA(array, 0, pinned, 4));
    OBSERVE("memset_on_other_stream", cuMemsetD8Async(allocate_device(), 0, 4, stream));
    OBSERVE("record_other_event", cuEventRecord(event, nullptr));
    OBSERVE("record_on_other_stream", cuEventRecord(create_event(), stream));
    OBSERVE("wait", cuStreamWaitEvent(create_stream(), event, 0));
    const CUevent local_event = record_new_event(nullptr);
    REQUIRE_SUCCESS(cuEventSynchronize(local_event));
    REQUIRE_SUCCESS(cuEventSynchronize(event));
    OBSERVE("elapsed", cuEventElapsedTime(get_scratch_output<float>(), event, local_event));
    OBSERVE("range", cuMemGetAddressRange(nullptr, nullptr, memory));
    OBSERVE("mapped", cuMemHostGetDevicePointer(get_scratch_output<CUdeviceptr>(), pinned, 0));
    OBSERVE("enable_peer", cuCtxEnablePeerAccess(first, 0));
    OBSERVE("enable_peer_flags", cuCtxEnablePeerAccess(first, 1));
    OBSERVE("enable_null", cuCtxEnablePeerAccess(nullptr, 0));
    OBSERVE("disable_peer", cuCtxDisablePeerAccess(first));
    OBSERVE("free", cuMemFree(memory));
    OBSERVE("unload", cuModuleUnload(module));
}

}  // namespace probe
