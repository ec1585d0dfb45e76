#include "jit_fixtures.hpp"

namespace probe {

// Using a handle to a destroyed object is undefined, so the `stale` results are only typical and are not
// compared.

PROBE_CASE(stale, context) {
    const CUcontext context = create_context();
    REQUIRE_SUCCESS(cuCtxDestroy(context));
    OBSERVE("api_version", cuCtxGetApiVersion(context, get_scratch_output<unsigned>()));
    OBSERVE("push", cuCtxPushCurrent(context));
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
}

PROBE_CASE(stale, memory) {
    bind_primary_context();
    const CUcontext context = create_context();
    const CUdeviceptr memory = allocate_device();
    char* const pinned = allocate_pinned();
    REQUIRE_SUCCESS(cuCtxDestroy(context));
    OBSERVE("download", cuMemcpyDtoH(get_scratch_output<int>(), memory, 4));
    OBSERVE("free", cuMemFree(memory));
    OBSERVE("free_host", cuMemFreeHost(pinned));
    OBSERVE("read_pinned", int{*static_cast<volatile char*>(pinned)});
}

PROBE_CASE(stale, stream) {
    const CUcontext context = create_context();
    const CUstream stream = create_stream();
    REQUIRE_SUCCESS(cuCtxDestroy(context));
    OBSERVE("destroy", cuStreamDestroy(stream));
}

PROBE_CASE(stale, event) {
    const CUcontext context = create_context();
    const CUevent event = create_event();
    REQUIRE_SUCCESS(cuCtxDestroy(context));
    OBSERVE("query", cuEventQuery(event));
    OBSERVE("destroy", cuEventDestroy(event));
}

PROBE_CASE(stale, array) {
    const CUcontext context = create_context();
    const CUarray array = create_array(16);
    REQUIRE_SUCCESS(cuCtxDestroy(context));
    OBSERVE("destroy", cuArrayDestroy(array));
}

PROBE_CASE(stale, stream_after_primary_reset) {
    bind_primary_context();
    const CUstream stream = create_stream();
    const CUevent event = create_event();
    REQUIRE_SUCCESS(cuDevicePrimaryCtxReset(0));
    OBSERVE("event_destroy", cuEventDestroy(event));
    OBSERVE("stream_destroy", cuStreamDestroy(stream));
}

PROBE_CASE(stale, event_destroyed_twice) {
    bind_primary_context();
    const CUevent event = create_event();
    REQUIRE_SUCCESS(cuEventDestroy(event));
    OBSERVE("destroy_again", cuEventDestroy(event));
}

PROBE_CASE(stale, function_after_unload) {
    bind_primary_context();
    const CUmodule module = load_module();
    const CUfunction noop = get_kernel("noop", module);
    REQUIRE_SUCCESS(cuModuleUnload(module));
    OBSERVE("launch", launch_kernel(noop));
    OBSERVE("unload_again", cuModuleUnload(module));
}

PROBE_CASE(sticky, later_calls) {
    const CUcontext context = bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const CUstream stream = create_stream();
    const CUevent event = create_event();
    const CUfunction noop = get_kernel("noop");
    OBSERVE("trap", run_trapping_kernel());
    OBSERVE("synchronize", cuCtxSynchronize());
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("alloc_0", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 0));
    OBSERVE("download", cuMemcpyDtoH(get_scratch_output<int>(), memory, 4));
    OBSERVE("launch", launch_kernel(noop));
    OBSERVE("stream_query", cuStreamQuery(stream));
    OBSERVE("stream_create", cuStreamCreate(get_scratch_output<CUstream>(), 0));
    OBSERVE("event_query", cuEventQuery(event));
    OBSERVE("load", try_load_module(kernels_ptx));
    OBSERVE("link", cuLinkCreate(0, nullptr, nullptr, get_scratch_output<CUlinkState>()));
    OBSERVE("mem_info", cuMemGetInfo(get_scratch_output<size_t>(), get_scratch_output<size_t>()));
    OBSERVE("pointer_attribute",
            cuPointerGetAttribute(get_scratch_output<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
    OBSERVE("device_attribute",
            cuDeviceGetAttribute(get_scratch_output<int>(), CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
    OBSERVE("get_device", cuCtxGetDevice(get_scratch_output<CUdevice>()));
    OBSERVE("push", cuCtxPushCurrent(context));
    OBSERVE("pop", cuCtxPopCurrent(get_scratch_output<CUcontext>()));
}

PROBE_CASE(sticky, releases) {
    const CUcontext context = create_context();
    const CUdeviceptr memory = allocate_device();
    char* const pinned = allocate_pinned();
    const CUstream stream = create_stream();
    const CUevent event = create_event();
    const CUmodule module = load_module();
    OBSERVE("trap", run_trapping_kernel());
    OBSERVE("memory", cuMemFree(memory));
    OBSERVE("pinned", cuMemFreeHost(pinned));
    OBSERVE("stream", cuStreamDestroy(stream));
    OBSERVE("event", cuEventDestroy(event));
    OBSERVE("module", cuModuleUnload(module));
    OBSERVE("context", cuCtxDestroy(context));
    OBSERVE("new_context", cuCtxCreate(get_scratch_output<CUcontext>(), nullptr, 0, 0));
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
}

PROBE_CASE(sticky, sibling_context) {
    bind_primary_context();
    const CUfunction noop = get_kernel("noop");
    create_context();
    OBSERVE("trap", run_trapping_kernel());
    REQUIRE_SUCCESS(cuCtxPopCurrent(get_scratch_output<CUcontext>()));
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("launch", launch_kernel(noop));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(sticky, queued_callbacks) {
    bind_primary_context();
    static std::atomic<bool> host_function_ran{false};
    static std::atomic<int> callback_status{-1};
    const CUfunction fail = get_kernel("fail");
    const stream_blocker blocker(nullptr);
    REQUIRE_SUCCESS(launch_kernel(fail));
    REQUIRE_SUCCESS(cuLaunchHostFunc(
        nullptr, [](void*) { host_function_ran = true; }, nullptr));
    REQUIRE_SUCCESS(cuStreamAddCallback(
        nullptr, [](CUstream, CUresult status, void*) { callback_status = status; }, nullptr, 0));
    blocker.unblock();
    OBSERVE("synchronize", cuCtxSynchronize());
    for (int i = 0; i < 300 && callback_status < 0; ++i) usleep(10000);
    OBSERVE("host_function_ran", host_function_ran.load());
    OBSERVE("callback",
            callback_status < 0 ? "not_called" : format_value(static_cast<CUresult>(callback_status.load())));
}

PROBE_CASE(sticky, more_calls) {
    const CUcontext context = bind_primary_context();
    const CUdeviceptr memory = allocate_device(), pooled = allocate_pooled(nullptr);
    char* const pinned = allocate_pinned();
    const CUstream stream = create_stream();
    const CUevent event = record_new_event(stream);
    const CUmodule module = load_module();
    const CUfunction noop = get_kernel("noop", module);
    const CUarray array = create_array(16);
    const CUlinkState link = create_link();
    const CUmemoryPool pool = create_pool();
    CUgraph graph;
    REQUIRE_SUCCESS(cuGraphCreate(&graph, 0));
    OBSERVE("trap", run_trapping_kernel());
    OBSERVE("init", cuInit(0));
    OBSERVE("id", cuCtxGetId(context, get_scratch_output<unsigned long long>()));
    OBSERVE("flags", cuCtxGetFlags(get_scratch_output<unsigned>()));
    OBSERVE("api_version", cuCtxGetApiVersion(context, get_scratch_output<unsigned>()));
    OBSERVE("limit", cuCtxGetLimit(get_scratch_output<size_t>(), CU_LIMIT_STACK_SIZE));
    OBSERVE("range", cuMemGetAddressRange(nullptr, nullptr, memory));
    OBSERVE("host_flags", cuMemHostGetFlags(get_scratch_output<unsigned>(), pinned));
    OBSERVE("stream_flags", cuStreamGetFlags(stream, get_scratch_output<unsigned>()));
    OBSERVE("capturing", cuStreamIsCapturing(stream, get_scratch_output<CUstreamCaptureStatus>()));
    OBSERVE("event_sync", cuEventSynchronize(event));
    OBSERVE("get_function", cuModuleGetFunction(get_scratch_output<CUfunction>(), module, "store"));
    OBSERVE("function_attribute",
            cuFuncGetAttribute(get_scratch_output<int>(), CU_FUNC_ATTRIBUTE_NUM_REGS, noop));
    OBSERVE("loading_mode", cuModuleGetLoadingMode(get_scratch_output<CUmoduleLoadingMode>()));
    OBSERVE("link_add", add_ptx(link, kernels_ptx));
    OBSERVE("link_complete", complete_link(link));
    OBSERVE("link_destroy", cuLinkDestroy(link));
    OBSERVE("free_null", cuMemFree(0));
    OBSERVE("free_async", cuMemFreeAsync(pooled, stream));
    OBSERVE("array_destroy", cuArrayDestroy(array));
    OBSERVE("pool_attribute",
            cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, get_scratch_output<cuuint64_t>()));
    OBSERVE("pool_destroy", cuMemPoolDestroy(pool));
    OBSERVE("graph_destroy", cuGraphDestroy(graph));
    OBSERVE("graph_create", cuGraphCreate(&graph, 0));
    OBSERVE("retain_active", cuDevicePrimaryCtxRetain(get_scratch_output<CUcontext>(), 0));
    observe_primary_state("state");
    OBSERVE("reset", cuDevicePrimaryCtxReset(0));
    observe_primary_state("state");
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("retain", cuDevicePrimaryCtxRetain(get_scratch_output<CUcontext>(), 0));
    OBSERVE("release", cuDevicePrimaryCtxRelease(0));
}

}  // namespace probe
