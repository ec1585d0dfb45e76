#include "fixtures.hpp"

namespace probe {

PROBE_CASE(memory, zero_size) {
    bind_primary_context();
    CUdeviceptr memory = 1;
    void* host = &memory;
    OBSERVE("alloc", cuMemAlloc(&memory, 0));
    OBSERVE("pointer", memory);
    OBSERVE("pitch", cuMemAllocPitch(&memory, get_scratch_output<size_t>(), 0, 4, 4));
    OBSERVE("managed", cuMemAllocManaged(&memory, 0, CU_MEM_ATTACH_GLOBAL));
    OBSERVE("alloc_host", cuMemAllocHost(&host, 0));
    OBSERVE("host_is_null", host == nullptr);
    OBSERVE("host_alloc", cuMemHostAlloc(&host, 0, 0));
    memory = 1;
    OBSERVE("async", cuMemAllocAsync(&memory, 0, nullptr));
    OBSERVE("async_pointer", memory);
    OBSERVE("register", cuMemHostRegister(allocate_pageable(), 0, 0));
}

PROBE_CASE(memory, invalid_frees) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(KiB);
    OBSERVE("null", cuMemFree(0));
    OBSERVE("interior", cuMemFree(memory + 512));
    OBSERVE("pageable", cuMemFree(to_device_address(allocate_pageable())));
    OBSERVE("pinned", cuMemFree(to_device_address(allocate_pinned())));
    OBSERVE("as_host", cuMemFreeHost(reinterpret_cast<void*>(memory)));
    OBSERVE("first", cuMemFree(memory));
    OBSERVE("second", cuMemFree(memory));
}

PROBE_CASE(memory, alignment_and_range) {
    bind_primary_context();
    CUdeviceptr bits = 0, base;
    for (const size_t bytes : {1, 1, 3, 100, 257, 513, 5000}) bits |= allocate_device(bytes);
    OBSERVE("alignment", bits & -bits);
    const CUdeviceptr memory = allocate_device(100);
    size_t size;
    OBSERVE("range_of_interior", cuMemGetAddressRange(&base, &size, memory + 99));
    OBSERVE("base_matches", base == memory);
    OBSERVE("size", size);
    OBSERVE("range_of_end", cuMemGetAddressRange(&base, &size, memory + 100));
    OBSERVE("range_of_null", cuMemGetAddressRange(&base, &size, 0));
    REQUIRE_SUCCESS(cuMemFree(memory));
    OBSERVE("address_reused", allocate_device(100) == memory);
}

PROBE_CASE(memory, pitch) {
    bind_primary_context();
    size_t pitch;
    for (const size_t width : {1, 512, 513, 5000}) {
        REQUIRE_SUCCESS(cuMemAllocPitch(get_scratch_output<CUdeviceptr>(), &pitch, width, 3, 4));
        OBSERVE("width_" + format_value(width), pitch);
    }
    for (const unsigned element : {0, 1, 2, 3, 8, 16, 32})
        OBSERVE("element_" + format_value(element),
                cuMemAllocPitch(get_scratch_output<CUdeviceptr>(), &pitch, 64, 3, element));
    OBSERVE("height_0", cuMemAllocPitch(get_scratch_output<CUdeviceptr>(), &pitch, 64, 0, 4));
}

PROBE_CASE(memory, memset_range) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(100);
    OBSERVE("exact", cuMemsetD8(memory, 0, 100));
    OBSERVE("one_over", cuMemsetD8(memory, 0, 101));
    OBSERVE("d32_one_over", cuMemsetD32(memory, 0, 26));
    OBSERVE("null_count_0", cuMemsetD8(0, 0, 0));
    OBSERVE("null", cuMemsetD8(0, 0, 1));
    OBSERVE("pinned", cuMemsetD8(to_device_address(allocate_pinned()), 0, 4));
    OBSERVE("pageable", cuMemsetD8(to_device_address(allocate_pageable()), 0, 4));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(memory, release_while_busy) {
    bind_primary_context();
    const CUstream stream = create_stream(CU_STREAM_NON_BLOCKING);
    const CUdeviceptr memory = allocate_device();
    char* const pinned = allocate_pinned();
    OBSERVE_WHILE_BUSY("alloc", stream, cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE_WHILE_BUSY("free", stream, cuMemFree(memory));
    OBSERVE_WHILE_BUSY("free_host", stream, cuMemFreeHost(pinned));
}

PROBE_CASE(memory, too_large) {
    bind_primary_context();
    CUdeviceptr memory = 1;
    for (const size_t bytes : {size_t{1} << 40, size_t{1} << 62, SIZE_MAX - 4096, SIZE_MAX}) {
        OBSERVE("alloc", cuMemAlloc(&memory, bytes));
        OBSERVE("pointer", memory);
        OBSERVE("async", cuMemAllocAsync(&memory, bytes, nullptr));
    }
    OBSERVE("host", cuMemAllocHost(get_scratch_output<void*>(), size_t{1} << 62));
    OBSERVE("host_max", cuMemAllocHost(get_scratch_output<void*>(), SIZE_MAX));
    size_t pitch, size;
    OBSERVE("pitch_wraps", cuMemAllocPitch(&memory, &pitch, 512, (size_t{1} << 55) + 1, 4));
    REQUIRE_SUCCESS(cuMemGetAddressRange(nullptr, &size, memory));
    OBSERVE("size", size);
    OBSERVE("wide_pitch", cuMemAllocPitch(&memory, &pitch, size_t{1} << 32, 1, 4));
    OBSERVE("widest_pitch", cuMemAllocPitch(&memory, &pitch, SIZE_MAX, 1, 4));
    OBSERVE("afterwards", cuMemAlloc(&memory, 16));
    OBSERVE("null_output", cuMemAlloc(nullptr, 16));
    OBSERVE("null_pitch", cuMemAllocPitch(&memory, nullptr, 16, 1, 4));
    OBSERVE("null_host_output", cuMemAllocHost(nullptr, 16));
    OBSERVE("null_async_output", cuMemAllocAsync(nullptr, 16, nullptr));
}

PROBE_CASE(memory, memset_shapes) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(KiB);
    OBSERVE("d16_odd", cuMemsetD16(memory + 1, 0, 1));
    OBSERVE("d32_even", cuMemsetD32(memory + 2, 0, 1));
    OBSERVE("d32_odd_empty", cuMemsetD32(memory + 1, 0, 0));
    OBSERVE("count_wraps", cuMemsetD32(memory, 0, (size_t{1} << 62) + 1));
    OBSERVE("pitch_small", cuMemsetD2D8(memory, 8, 0, 16, 2));
    OBSERVE("pitch_small_one_row", cuMemsetD2D8(memory, 8, 0, 16, 1));
    OBSERVE("pitch_0", cuMemsetD2D8(memory, 0, 0, 16, 2));
    OBSERVE("pitch_odd", cuMemsetD2D32(memory, 18, 0, 4, 2));
    OBSERVE("pitch_odd_one_row", cuMemsetD2D32(memory, 18, 0, 4, 1));
    OBSERVE("pitch_small_d32", cuMemsetD2D32(memory, 8, 0, 4, 2));
    OBSERVE("last_row_unpadded", cuMemsetD2D8(memory, 1008, 0, 16, 2));
    OBSERVE("past_end", cuMemsetD2D8(memory, 1009, 0, 16, 2));
    OBSERVE("width_0", cuMemsetD2D8(memory, 16, 0, 0, 2));
    OBSERVE("height_0", cuMemsetD2D8(0, 16, 0, 4, 0));
    REQUIRE_SUCCESS(cuMemsetD16(memory, 0x1234, 2));
    OBSERVE("word", read_word(memory));
}

PROBE_CASE(memory, more_ranges_and_frees) {
    bind_primary_context();
    size_t size = 0;
    char* const host = allocate_pageable();
    const auto get_range_size = [&](CUdeviceptr pointer) {
        const CUresult status = cuMemGetAddressRange(nullptr, &size, pointer);
        return status == CUDA_SUCCESS ? format_value(size) : format_value(status);
    };
    OBSERVE("pinned", get_range_size(to_device_address(allocate_pinned(100))));
    OBSERVE("managed", get_range_size(allocate_managed()));
    OBSERVE("pooled", get_range_size(allocate_pooled(nullptr)));
    OBSERVE("pageable", get_range_size(to_device_address(host)));
    REQUIRE_SUCCESS(cuMemHostRegister(host, 100, 0));
    OBSERVE("registered", get_range_size(to_device_address(host)));
    CUdeviceptr variable;
    REQUIRE_SUCCESS(cuModuleGetGlobal(&variable, nullptr, load_module(), "counter"));
    OBSERVE("variable", get_range_size(variable));
    OBSERVE("free_variable", cuMemFree(variable));
    OBSERVE("free_registered", cuMemFree(to_device_address(host)));
    OBSERVE("async_free_pinned", cuMemFreeAsync(to_device_address(allocate_pinned()), nullptr));
    OBSERVE("async_free_pageable", cuMemFreeAsync(to_device_address(allocate_pageable()), nullptr));
}

PROBE_CASE(memory, more_while_busy) {
    bind_primary_context();
    const CUstream stream = create_stream(CU_STREAM_NON_BLOCKING);
    const CUdeviceptr pooled = allocate_pooled(nullptr), managed = allocate_managed();
    const CUarray array = create_array(16);
    char* const host = allocate_pageable();
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE_WHILE_BUSY("alloc_host", stream, cuMemAllocHost(get_scratch_output<void*>(), 16));
    OBSERVE_WHILE_BUSY("register", stream, cuMemHostRegister(host, 64, 0));
    OBSERVE_WHILE_BUSY("unregister", stream, cuMemHostUnregister(host));
    OBSERVE_WHILE_BUSY("free_pooled", stream, cuMemFree(pooled));
    OBSERVE_WHILE_BUSY("free_managed", stream, cuMemFree(managed));
    OBSERVE_WHILE_BUSY("free_null", stream, cuMemFree(0));
    OBSERVE_WHILE_BUSY("array_create", stream, try_create_array(16, 0, 0));
    OBSERVE_WHILE_BUSY("array_destroy", stream, cuArrayDestroy(array));
    OBSERVE_WHILE_BUSY("set_limit", stream, cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048));
}

PROBE_CASE(pool, frees) {
    bind_primary_context();
    const CUstream stream = create_stream();
    const CUdeviceptr memory = allocate_pooled(stream);
    OBSERVE("null", cuMemFreeAsync(0, stream));
    OBSERVE("interior", cuMemFreeAsync(memory + 8, stream));
    OBSERVE("first", cuMemFreeAsync(memory, stream));
    OBSERVE("second", cuMemFreeAsync(memory, stream));
    OBSERVE("address_reused", allocate_pooled(stream) == memory);
    OBSERVE("sync_free_of_pooled", cuMemFree(allocate_pooled(stream)));
    OBSERVE("async_free_of_unpooled", cuMemFreeAsync(allocate_device(), stream));
    OBSERVE("async_free_of_managed", cuMemFreeAsync(allocate_managed(), stream));
    OBSERVE("synchronize", cuStreamSynchronize(stream));
}

PROBE_CASE(pool, accounting) {
    bind_primary_context();
    const CUmemoryPool pool = create_pool();
    CUdeviceptr memory;
    OBSERVE("threshold", get_pool_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
    REQUIRE_SUCCESS(cuMemAllocFromPoolAsync(&memory, 100, pool, nullptr));
    OBSERVE("used", get_pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT));
    OBSERVE("reserved", get_pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT));
    OBSERVE("memset_one_over", cuMemsetD8Async(memory, 0, 101, nullptr));
    REQUIRE_SUCCESS(cuMemFreeAsync(memory, nullptr));
    REQUIRE_SUCCESS(cuStreamSynchronize(nullptr));
    OBSERVE("used_after", get_pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT));
    OBSERVE("reserved_after", get_pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT));
}

PROBE_CASE(pool, max_size) {
    bind_primary_context();
    const CUmemoryPool pool = create_pool(2 * MiB);
    for (const size_t mebibytes : {1, 4, 64})
        OBSERVE("mib_" + format_value(mebibytes),
                cuMemAllocFromPoolAsync(get_scratch_output<CUdeviceptr>(), mebibytes * MiB, pool, nullptr));
    const CUmemPoolProps empty{};
    OBSERVE("zeroed_properties", cuMemPoolCreate(get_scratch_output<CUmemoryPool>(), &empty));
}

PROBE_CASE(pool, outlives_context) {
    bind_primary_context();
    const CUcontext context = create_context();
    const CUdeviceptr memory = allocate_pooled(nullptr);
    REQUIRE_SUCCESS(cuMemsetD32(memory, 42, 1));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    REQUIRE_SUCCESS(cuCtxDestroy(context));
    OBSERVE("value", read_word(memory));
    OBSERVE("free", cuMemFree(memory));
}

PROBE_CASE(pool, trim_and_statistics) {
    bind_primary_context();
    const CUmemoryPool pool = create_pool();
    const auto format_statistics = [&] {
        std::string formatted;
        for (int key = 5; key <= 8; ++key)
            formatted += format_value(get_pool_attribute(pool, static_cast<CUmemPool_attribute>(key))) + ",";
        return formatted;
    };
    cuuint64_t value = UINT64_MAX;
    CUdeviceptr small, large;
    OBSERVE("initial", format_statistics());
    REQUIRE_SUCCESS(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &value));
    REQUIRE_SUCCESS(cuMemAllocFromPoolAsync(&small, 100, pool, nullptr));
    REQUIRE_SUCCESS(cuMemAllocFromPoolAsync(&large, 40 * MiB, pool, nullptr));
    OBSERVE("both", format_statistics());
    REQUIRE_SUCCESS(cuMemFreeAsync(large, nullptr));
    OBSERVE("freed", format_statistics());
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE("synchronized", format_statistics());
    OBSERVE("trim", cuMemPoolTrimTo(pool, 0));
    OBSERVE("trimmed", format_statistics());
    OBSERVE("high_nonzero", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &value));
    value = 0;
    OBSERVE("set_current", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &value));
    OBSERVE("high_zero", cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &value));
    REQUIRE_SUCCESS(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &value));
    OBSERVE("reset", format_statistics());
    OBSERVE("reuse", get_pool_attribute(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC));
    OBSERVE("unknown", cuMemPoolGetAttribute(pool, static_cast<CUmemPool_attribute>(15), &value));
    OBSERVE("destroy_in_use", cuMemPoolDestroy(pool));
    OBSERVE("still_usable", cuMemsetD8(small, 0, 100));
    OBSERVE("free", cuMemFreeAsync(small, nullptr));
}

PROBE_CASE(pool, defaults_and_access) {
    bind_primary_context();
    CUmemoryPool default_pool, current;
    const CUmemoryPool custom_pool = create_pool();
    REQUIRE_SUCCESS(cuDeviceGetDefaultMemPool(&default_pool, 0));
    OBSERVE("destroy_default", cuMemPoolDestroy(default_pool));
    OBSERVE("destroy_null", cuMemPoolDestroy(nullptr));
    OBSERVE("from_null", cuMemAllocFromPoolAsync(get_scratch_output<CUdeviceptr>(), 16, nullptr, nullptr));
    OBSERVE("set_null", cuDeviceSetMemPool(0, nullptr));
    OBSERVE("default_99", cuDeviceGetDefaultMemPool(&current, 99));
    for (const int flags : {0, 1, 3}) {
        const CUmemAccessDesc grant{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, static_cast<CUmemAccess_flags>(flags)};
        OBSERVE("owner_access_" + format_value(flags), cuMemPoolSetAccess(custom_pool, &grant, 1));
    }
    const CUmemAccessDesc invalid_grant{{CU_MEM_LOCATION_TYPE_DEVICE, 99},
                                        CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OBSERVE("access_99", cuMemPoolSetAccess(custom_pool, &invalid_grant, 1));
    OBSERVE("no_grants", cuMemPoolSetAccess(custom_pool, &invalid_grant, 0));
    REQUIRE_SUCCESS(cuDeviceSetMemPool(0, custom_pool));
    REQUIRE_SUCCESS(cuMemFreeAsync(allocate_pooled(nullptr), nullptr));
    OBSERVE("used_custom", get_pool_attribute(custom_pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH));
    REQUIRE_SUCCESS(cuMemPoolDestroy(custom_pool));
    REQUIRE_SUCCESS(cuDeviceGetMemPool(&current, 0));
    OBSERVE("back_to_default", current == default_pool);
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = invalid_grant.location;
    OBSERVE("create_99", cuMemPoolCreate(&current, &properties));
    const CUstream first = create_stream(), second = create_stream();
    const CUdeviceptr memory = allocate_pooled(first);
    REQUIRE_SUCCESS(cuStreamSynchronize(first));
    OBSERVE("free_on_other_stream", cuMemFreeAsync(memory, second));
    OBSERVE("use_after_free", cuMemsetD8Async(memory, 0, 4, second));
}

}  // namespace probe
