#include "jit_fixtures.hpp"

namespace probe {

PROBE_CASE(init, calls_before_init) {
    OBSERVE("driver_version", cuDriverGetVersion(get_scratch_output<int>()));
    OBSERVE("device_count", cuDeviceGetCount(get_scratch_output<int>()));
    OBSERVE("device_get", cuDeviceGet(get_scratch_output<CUdevice>(), 0));
    OBSERVE("get_current", cuCtxGetCurrent(get_scratch_output<CUcontext>()));
    OBSERVE("retain", cuDevicePrimaryCtxRetain(get_scratch_output<CUcontext>(), 0));
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("free_null", cuMemFree(0));
    OBSERVE("load", try_load_module(kernels_ptx));
}

PROBE_CASE(init, flags_and_repeats) {
    OBSERVE("flags_1", cuInit(1));
    OBSERVE("count_after", cuDeviceGetCount(get_scratch_output<int>()));
    OBSERVE("first", cuInit(0));
    OBSERVE("second", cuInit(0));
    OBSERVE("flags_1_later", cuInit(1));
    OBSERVE("version_null", cuDriverGetVersion(nullptr));
}

PROBE_CASE(init, no_current_context) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("current_is_null", get_current_context() == nullptr);
    OBSERVE("get_device", cuCtxGetDevice(get_scratch_output<CUdevice>()));
    OBSERVE("synchronize", cuCtxSynchronize());
    OBSERVE("pop", cuCtxPopCurrent(get_scratch_output<CUcontext>()));
    OBSERVE("alloc", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE("alloc_host", cuMemAllocHost(get_scratch_output<void*>(), 16));
    OBSERVE("free_null", cuMemFree(0));
    OBSERVE("mem_info", cuMemGetInfo(get_scratch_output<size_t>(), get_scratch_output<size_t>()));
    OBSERVE("stream", cuStreamCreate(get_scratch_output<CUstream>(), 0));
    OBSERVE("null_stream_query", cuStreamQuery(nullptr));
    OBSERVE("event", cuEventCreate(get_scratch_output<CUevent>(), 0));
    OBSERVE("load", try_load_module(kernels_ptx));
    OBSERVE("link", cuLinkCreate(0, nullptr, nullptr, get_scratch_output<CUlinkState>()));
    OBSERVE("graph", cuGraphCreate(get_scratch_output<CUgraph>(), 0));
}

PROBE_CASE(init, no_visible_device) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    OBSERVE("init", cuInit(0));
    OBSERVE("count", cuDeviceGetCount(get_scratch_output<int>()));
    OBSERVE("init_again", cuInit(0));
}

PROBE_CASE(init, fork_after_init) {
    REQUIRE_SUCCESS(cuInit(0));
    if (fork() == 0) {
        alarm(case_timeout_seconds);
        OBSERVE("count", cuDeviceGetCount(get_scratch_output<int>()));
        OBSERVE("init", cuInit(0));
        _exit(0);
    }
    wait(nullptr);
}

PROBE_CASE(init, error_names) {
    const char* name = "kept";
    OBSERVE("before_init", cuGetErrorName(CUDA_ERROR_INVALID_VALUE, &name));
    OBSERVE("name", name);
    OBSERVE("unknown", cuGetErrorName(static_cast<CUresult>(998), &name));
    OBSERVE("is_null", name == nullptr);
    for (const CUresult status : {CUDA_SUCCESS, CUDA_ERROR_NOT_READY}) {
        OBSERVE("string", cuGetErrorString(status, &name));
        OBSERVE("text", quote_string(name));
    }
    OBSERVE("unknown_string", cuGetErrorString(static_cast<CUresult>(998), &name));
    OBSERVE("is_null", name == nullptr);
}

PROBE_CASE(init, more_calls_before_init) {
    auto mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    OBSERVE("capture_mode", cuThreadExchangeStreamCaptureMode(&mode));
    OBSERVE("loading_mode", cuModuleGetLoadingMode(get_scratch_output<CUmoduleLoadingMode>()));
    OBSERVE("graph", cuGraphCreate(get_scratch_output<CUgraph>(), 0));
    OBSERVE("stream_destroy", cuStreamDestroy(nullptr));
    OBSERVE("pointer", cuPointerGetAttribute(get_scratch_output<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0));
    OBSERVE("count_null", cuDeviceGetCount(nullptr));
    OBSERVE("look_up", look_up_symbol("cuInit", 12000));
}

PROBE_CASE(init, exit_handlers) {
    static CUdeviceptr early, late;
    std::atexit([] {
        OBSERVE("early_free", cuMemFree(early));
        OBSERVE("early_current", cuCtxGetCurrent(get_scratch_output<CUcontext>()));
        OBSERVE("early_init", cuInit(0));
        OBSERVE("early_version", cuDriverGetVersion(get_scratch_output<int>()));
        OBSERVE("early_name", cuGetErrorName(CUDA_SUCCESS, get_scratch_output<const char*>()));
        OBSERVE("early_release", cuDevicePrimaryCtxRelease(0));
    });
    bind_primary_context();
    early = allocate_device();
    late = allocate_device();
    std::atexit([] { OBSERVE("late_free", cuMemFree(late)); });
    std::exit(0);
}

PROBE_CASE(init, fork_with_objects) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    if (fork() == 0) {
        alarm(case_timeout_seconds);
        OBSERVE("free", cuMemFree(memory));
        OBSERVE("current", cuCtxGetCurrent(get_scratch_output<CUcontext>()));
        OBSERVE("version", cuDriverGetVersion(get_scratch_output<int>()));
        _exit(0);
    }
    wait(nullptr);
    OBSERVE("parent_free", cuMemFree(memory));
}

PROBE_CASE(init, more_with_no_context) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("flags", cuCtxGetFlags(get_scratch_output<unsigned>()));
    OBSERVE("id", cuCtxGetId(nullptr, get_scratch_output<unsigned long long>()));
    OBSERVE("api_version", cuCtxGetApiVersion(nullptr, get_scratch_output<unsigned>()));
    OBSERVE("limit", cuCtxGetLimit(get_scratch_output<size_t>(), CU_LIMIT_STACK_SIZE));
    OBSERVE("priorities", cuCtxGetStreamPriorityRange(get_scratch_output<int>(), get_scratch_output<int>()));
    OBSERVE("managed", cuMemAllocManaged(get_scratch_output<CUdeviceptr>(), 16, CU_MEM_ATTACH_GLOBAL));
    OBSERVE("register", cuMemHostRegister(allocate_pageable(), 64, 0));
    OBSERVE("free_host_null", cuMemFreeHost(nullptr));
    OBSERVE("alloc_0", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 0));
    OBSERVE("array", try_create_array(4, 0, 0));
    OBSERVE("default_pool", cuDeviceGetDefaultMemPool(get_scratch_output<CUmemoryPool>(), 0));
    OBSERVE("pool_destroy", cuMemPoolDestroy(create_pool()));
    OBSERVE("empty_copy", cuMemcpyHtoD(0, nullptr, 0));
    OBSERVE("pointer", cuPointerGetAttribute(get_scratch_output<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                             to_device_address(allocate_pageable())));
    OBSERVE("capturing", cuStreamIsCapturing(nullptr, get_scratch_output<CUstreamCaptureStatus>()));
}

PROBE_CASE(device, invalid_arguments) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("get_negative", cuDeviceGet(get_scratch_output<CUdevice>(), -1));
    OBSERVE("get_99", cuDeviceGet(get_scratch_output<CUdevice>(), 99));
    OBSERVE("get_null", cuDeviceGet(nullptr, 0));
    OBSERVE("count_null", cuDeviceGetCount(nullptr));
    OBSERVE("total_mem_99", cuDeviceTotalMem(get_scratch_output<size_t>(), 99));
    OBSERVE("attribute_device_99",
            cuDeviceGetAttribute(get_scratch_output<int>(), CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
    OBSERVE("attribute_0",
            cuDeviceGetAttribute(get_scratch_output<int>(), static_cast<CUdevice_attribute>(0), 0));
    OBSERVE("attribute_255",
            cuDeviceGetAttribute(get_scratch_output<int>(), static_cast<CUdevice_attribute>(255), 0));
    OBSERVE("retain_99", cuDevicePrimaryCtxRetain(get_scratch_output<CUcontext>(), 99));
    OBSERVE("create_99", cuCtxCreate(get_scratch_output<CUcontext>(), nullptr, 0, 99));
}

PROBE_CASE(device, name_buffer) {
    REQUIRE_SUCCESS(cuInit(0));
    for (const int length : {4, 1, 0}) {
        log_buffer name;
        OBSERVE("length_" + format_value(length), cuDeviceGetName(name.data(), length, 0));
        OBSERVE("written", name.describe_extent());
    }
}

PROBE_CASE(device, null_outputs) {
    REQUIRE_SUCCESS(cuInit(0));
    OBSERVE("name", cuDeviceGetName(nullptr, 16, 0));
    OBSERVE("name_99", cuDeviceGetName(log_buffer{}.data(), 16, 99));
    OBSERVE("uuid", cuDeviceGetUuid(nullptr, 0));
    OBSERVE("uuid_99", cuDeviceGetUuid(get_scratch_output<CUuuid>(), 99));
    OBSERVE("total", cuDeviceTotalMem(nullptr, 0));
    OBSERVE("attribute", cuDeviceGetAttribute(nullptr, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
    OBSERVE("attribute_max", cuDeviceGetAttribute(get_scratch_output<int>(), CU_DEVICE_ATTRIBUTE_MAX, 0));
    OBSERVE("retain", cuDevicePrimaryCtxRetain(nullptr, 0));
    OBSERVE("state", cuDevicePrimaryCtxGetState(0, nullptr, nullptr));
    OBSERVE("create", cuCtxCreate(nullptr, nullptr, 0, 0));
    OBSERVE("current", cuCtxGetCurrent(nullptr));
}

PROBE_CASE(device, peers_and_bus) {
    REQUIRE_SUCCESS(cuInit(0));
    int value = 9;
    OBSERVE("self", cuDeviceCanAccessPeer(&value, 0, 0));
    OBSERVE("can_access", value);
    OBSERVE("peer_99", cuDeviceCanAccessPeer(&value, 0, 99));
    OBSERVE("p2p_self", cuDeviceGetP2PAttribute(&value, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 0, 0));
    for (const int length : {32, 13, 12, 4}) {
        log_buffer id;
        OBSERVE("bus_" + format_value(length), cuDeviceGetPCIBusId(id.data(), length, 0));
        OBSERVE("written", id.describe_extent());
    }
    log_buffer id, name;
    REQUIRE_SUCCESS(cuDeviceGetPCIBusId(id.data(), 32, 0));
    OBSERVE("by_bus", cuDeviceGetByPCIBusId(&value, id.data()));
    OBSERVE("by_other_bus", cuDeviceGetByPCIBusId(&value, "00ff:ff:1f.0"));
    OBSERVE("by_malformed_id", cuDeviceGetByPCIBusId(&value, "nonsense"));
    REQUIRE_SUCCESS(cuDeviceGetName(name.data(), 256, 0));
    OBSERVE("name_padded", name.get_written_size() == 256);
}

}  // namespace probe
