#include "fixtures.hpp"

namespace probe {

PROBE_CASE(host, register_twice) {
    bind_primary_context();
    char* const host = allocate_pageable();
    OBSERVE("first", cuMemHostRegister(host, 8 * KiB, 0));
    OBSERVE("again", cuMemHostRegister(host, 8 * KiB, 0));
    OBSERVE("overlap", cuMemHostRegister(host + 4 * KiB, 8 * KiB, 0));
    OBSERVE("adjacent", cuMemHostRegister(host + 8 * KiB, 4 * KiB, 0));
    OBSERVE("unregister_interior", cuMemHostUnregister(host + 64));
    OBSERVE("free_host", cuMemFreeHost(host));
    OBSERVE("unregister", cuMemHostUnregister(host));
    OBSERVE("unregister_again", cuMemHostUnregister(host));
}

PROBE_CASE(host, register_part_of_page) {
    bind_primary_context();
    char* const host = allocate_pageable();
    OBSERVE("unaligned", cuMemHostRegister(host + 1, 100, 0));
    OBSERVE("same_page", cuMemHostRegister(host + 200, 100, 0));
    OBSERVE("copy_inside", cuMemcpyHtoD(allocate_device(), host + 1, 100));
    OBSERVE("copy_leaving_range", cuMemcpyHtoD(allocate_device(), host + 1, 150));
    OBSERVE("copy_entering_range", cuMemcpyHtoD(allocate_device(), host, 50));
}

PROBE_CASE(host, mapped_pointers) {
    bind_primary_context();
    char* const pinned = allocate_pinned();
    char* const host = allocate_pageable();
    CUdeviceptr mapped;
    OBSERVE("without_devicemap", cuMemHostGetDevicePointer(&mapped, pinned + 8, 0));
    OBSERVE("same_address", mapped == to_device_address(pinned + 8));
    REQUIRE_SUCCESS(launch_store(get_kernel("store"), mapped, 42));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE("kernel_wrote", int{pinned[8]});
    OBSERVE("flags_1", cuMemHostGetDevicePointer(&mapped, pinned, 1));
    OBSERVE("pageable", cuMemHostGetDevicePointer(&mapped, host, 0));
    REQUIRE_SUCCESS(cuMemHostRegister(host, 4 * KiB, 0));
    OBSERVE("registered", cuMemHostGetDevicePointer(&mapped, host, 0));
    OBSERVE("same_address", mapped == to_device_address(host));
}

PROBE_CASE(host, flags_and_frees) {
    bind_primary_context();
    for (const unsigned requested : {0, 1, 2, 4, 7}) {
        unsigned flags;
        REQUIRE_SUCCESS(cuMemHostGetFlags(&flags, allocate_pinned(64, requested)));
        OBSERVE("flags_" + format_value(requested), flags);
    }
    OBSERVE("unknown_flag", cuMemHostAlloc(get_scratch_output<void*>(), 64, 1u << 20));
    char* const pinned = allocate_pinned();
    OBSERVE("free_null", cuMemFreeHost(nullptr));
    OBSERVE("free_pageable", cuMemFreeHost(allocate_pageable()));
    OBSERVE("free_interior", cuMemFreeHost(pinned + 8));
    OBSERVE("free", cuMemFreeHost(pinned));
    OBSERVE("free_again", cuMemFreeHost(pinned));
}

PROBE_CASE(host, register_arguments) {
    bind_primary_context();
    OBSERVE("null", cuMemHostRegister(nullptr, 64, 0));
    OBSERVE("unknown_flag", cuMemHostRegister(allocate_pageable(), 64, 16));
    OBSERVE("pinned", cuMemHostRegister(allocate_pinned(), 64, 0));
    OBSERVE("device", cuMemHostRegister(reinterpret_cast<void*>(allocate_device()), 64, 0));
    OBSERVE("managed", cuMemHostRegister(reinterpret_cast<void*>(allocate_managed()), 64, 0));
    const guarded_buffer inaccessible(allocate_pageable(), 4 * KiB), read_only(allocate_pageable(), 4 * KiB),
        read_only_with_flag(allocate_pageable(), 4 * KiB);
    inaccessible.make_inaccessible();
    read_only.make_read_only();
    read_only_with_flag.make_read_only();
    OBSERVE("inaccessible", cuMemHostRegister(inaccessible.data(), 4 * KiB, 0));
    OBSERVE("read_only_pages", cuMemHostRegister(read_only.data(), 4 * KiB, 0));
    OBSERVE("read_only_flag",
            cuMemHostRegister(read_only_with_flag.data(), 4 * KiB, CU_MEMHOSTREGISTER_READ_ONLY));
    char* const unmapped = allocate_pageable();
    munmap(unmapped, 64 * KiB);
    OBSERVE("unmapped", cuMemHostRegister(unmapped, 4 * KiB, 0));
    for (const unsigned requested : {0, 1, 2, 8}) {
        char* const host = allocate_pageable();
        unsigned flags = 99;
        REQUIRE_SUCCESS(cuMemHostRegister(host, 64, requested));
        const CUresult status = cuMemHostGetFlags(&flags, host);
        OBSERVE("flags_" + format_value(requested), format_value(status) + "/" + format_value(flags));
    }
    OBSERVE("flags_pageable", cuMemHostGetFlags(get_scratch_output<unsigned>(), allocate_pageable()));
    OBSERVE("flags_device",
            cuMemHostGetFlags(get_scratch_output<unsigned>(), reinterpret_cast<void*>(allocate_device())));
    OBSERVE("flags_managed",
            cuMemHostGetFlags(get_scratch_output<unsigned>(), reinterpret_cast<void*>(allocate_managed())));
    OBSERVE("mapped_managed", cuMemHostGetDevicePointer(get_scratch_output<CUdeviceptr>(),
                                                        reinterpret_cast<void*>(allocate_managed()), 0));
    OBSERVE("unregister_null", cuMemHostUnregister(nullptr));
    OBSERVE("unregister_pinned", cuMemHostUnregister(allocate_pinned()));
    OBSERVE("unregister_device", cuMemHostUnregister(reinterpret_cast<void*>(allocate_device())));
    CUdeviceptr mapped;
    char* const combined = allocate_pinned(64, CU_MEMHOSTALLOC_WRITECOMBINED);
    REQUIRE_SUCCESS(cuMemHostGetDevicePointer(&mapped, combined, 0));
    OBSERVE("combined_same_address", mapped == to_device_address(combined));
}

PROBE_CASE(pointer, kinds) {
    bind_primary_context();
    const auto describe_value = [](CUdeviceptr pointer) {
        unsigned type = 0, managed = 0;
        CUcontext owner = nullptr;
        if (const CUresult status = cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer))
            return format_value(status);
        REQUIRE_SUCCESS(cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, pointer));
        REQUIRE_SUCCESS(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, pointer));
        return "type:" + format_value(type) + "/managed:" + format_value(managed) +
               "/context:" + format_value(owner != nullptr);
    };
    OBSERVE("device", describe_value(allocate_device()));
    OBSERVE("pinned", describe_value(to_device_address(allocate_pinned())));
    OBSERVE("managed", describe_value(allocate_managed()));
    OBSERVE("pooled", describe_value(allocate_pooled(nullptr)));
    OBSERVE("pageable", describe_value(to_device_address(allocate_pageable())));
    OBSERVE("null", describe_value(0));
}

PROBE_CASE(pointer, batch_query_of_pageable) {
    bind_primary_context();
    unsigned type = 99;
    int ordinal = 99;
    CUpointer_attribute keys[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void* values[] = {&type, &ordinal};
    OBSERVE("query", cuPointerGetAttributes(2, keys, values, to_device_address(allocate_pageable())));
    OBSERVE("type", type);
    OBSERVE("ordinal", ordinal);
    OBSERVE("no_attributes", cuPointerGetAttributes(0, keys, values, allocate_device()));
}

PROBE_CASE(pointer, each_attribute) {
    const CUcontext context = bind_primary_context();
    char* const registered = allocate_pageable();
    REQUIRE_SUCCESS(cuMemHostRegister(registered, 100, 0));
    CUdeviceptr variable;
    REQUIRE_SUCCESS(cuModuleGetGlobal(&variable, nullptr, load_module(), "table"));
    const std::pair<const char*, CUdeviceptr> kinds[] = {
        {"device", allocate_device(100)},
        {"pinned", to_device_address(allocate_pinned(100))},
        {"managed", allocate_managed()},
        {"pooled", allocate_pooled(nullptr)},
        {"registered", to_device_address(registered)},
        {"variable", variable},
        {"pageable", to_device_address(allocate_pageable())}};
    for (const auto& kind : kinds) {
        const CUdeviceptr base = kind.second;
        for (const int number : {1, 2, 3, 4, 6, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 21}) {
            auto key = static_cast<CUpointer_attribute>(number);
            const auto describe_value = [&](CUresult status, const std::uint64_t& value) -> std::string {
                if (status != CUDA_SUCCESS) return format_value(status);
                if (value == slot_pattern) return "untouched";
                if (value >> 8 == slot_pattern >> 8) return "byte:" + format_value(value & 0xff);
                if (value >> 32 == slot_pattern >> 32) return "int:" + format_value(static_cast<int>(value));
                if (value - base <= 8) return "base+" + format_value(value - base);
                return value == to_device_address(context) ? "context"
                       : value > 16 * MiB                  ? "other"
                                                           : format_value(value);
            };
            std::uint64_t single_result = slot_pattern, batch_result = slot_pattern;
            void* slot = &batch_result;
            OBSERVE(kind.first + ("_" + format_value(number)),
                    describe_value(cuPointerGetAttribute(&single_result, key, base + 8), single_result) +
                        "/" + describe_value(cuPointerGetAttributes(1, &key, &slot, base + 8), batch_result));
        }
    }
}

PROBE_CASE(pointer, arguments) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(100);
    auto unknown = static_cast<CUpointer_attribute>(31);
    void* slot = get_scratch_output<std::uint64_t>();
    unsigned value = 1;
    OBSERVE("unknown", cuPointerGetAttribute(slot, unknown, memory));
    OBSERVE("unknown_batch", cuPointerGetAttributes(1, &unknown, &slot, memory));
    OBSERVE("null_output", cuPointerGetAttribute(nullptr, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
    OBSERVE("end", cuPointerGetAttribute(slot, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory + 100));
    OBSERVE("set", cuPointerSetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, memory));
    OBSERVE("set_other", cuPointerSetAttribute(&value, CU_POINTER_ATTRIBUTE_IS_MANAGED, memory));
    OBSERVE("set_pageable",
            cuPointerSetAttribute(&value, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, to_device_address(&value)));
    unsigned long long first, second;
    REQUIRE_SUCCESS(cuPointerGetAttribute(&first, CU_POINTER_ATTRIBUTE_BUFFER_ID, memory));
    REQUIRE_SUCCESS(cuMemFree(memory));
    OBSERVE("freed", cuPointerGetAttribute(slot, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory));
    REQUIRE_SUCCESS(cuPointerGetAttribute(&second, CU_POINTER_ATTRIBUTE_BUFFER_ID, allocate_device(100)));
    OBSERVE("same_id", first == second);
}

PROBE_CASE(managed, shared_with_host) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_managed();
    REQUIRE_SUCCESS(launch_store(get_kernel("store"), memory, 42));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE("host_reads", *reinterpret_cast<unsigned*>(memory));
    OBSERVE("flags_0", cuMemAllocManaged(get_scratch_output<CUdeviceptr>(), 64, 0));
    OBSERVE("attach_host", cuMemAllocManaged(get_scratch_output<CUdeviceptr>(), 64, CU_MEM_ATTACH_HOST));
    OBSERVE("attach_single", cuMemAllocManaged(get_scratch_output<CUdeviceptr>(), 64, CU_MEM_ATTACH_SINGLE));
    OBSERVE("free_host", cuMemFreeHost(reinterpret_cast<void*>(memory)));
    OBSERVE("free", cuMemFree(memory));
}

PROBE_CASE(managed, prefetch) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_managed();
    const CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
    OBSERVE("to_device", cuMemPrefetchAsync(memory, 64 * KiB, gpu, 0, nullptr));
    OBSERVE("to_host", cuMemPrefetchAsync(memory, 64, {CU_MEM_LOCATION_TYPE_HOST, 0}, 0, nullptr));
    OBSERVE("empty", cuMemPrefetchAsync(memory, 0, gpu, 0, nullptr));
    OBSERVE("one_over", cuMemPrefetchAsync(memory, 64 * KiB + 1, gpu, 0, nullptr));
    OBSERVE("device_99", cuMemPrefetchAsync(memory, 64, {CU_MEM_LOCATION_TYPE_DEVICE, 99}, 0, nullptr));
    OBSERVE("unmanaged", cuMemPrefetchAsync(allocate_device(), 64, gpu, 0, nullptr));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(managed, advice) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_managed();
    const CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0}, host{CU_MEM_LOCATION_TYPE_HOST, 0};
    const auto format_attributes = [&](size_t bytes) {
        std::string formatted;
        for (int key = 1; key <= 8; ++key) {
            int value = 99;
            REQUIRE_SUCCESS(
                cuMemRangeGetAttribute(&value, 4, static_cast<CUmem_range_attribute>(key), memory, bytes));
            formatted += format_value(value) + ",";
        }
        return formatted;
    };
    OBSERVE("initial", format_attributes(64 * KiB));
    OBSERVE("read_mostly", cuMemAdvise(memory, 100, CU_MEM_ADVISE_SET_READ_MOSTLY, {}));
    OBSERVE("read_mostly_on_gpu", cuMemAdvise(memory, 100, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    OBSERVE("preferred", cuMemAdvise(memory, 100, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, gpu));
    OBSERVE("accessed_by", cuMemAdvise(memory, 100, CU_MEM_ADVISE_SET_ACCESSED_BY, gpu));
    REQUIRE_SUCCESS(cuMemPrefetchAsync(memory, 100, gpu, 0, nullptr));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE("page", format_attributes(4 * KiB));
    OBSERVE("full_range", format_attributes(64 * KiB));
    REQUIRE_SUCCESS(cuMemAdvise(memory, 64 * KiB, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, host));
    REQUIRE_SUCCESS(cuMemPrefetchAsync(memory, 64 * KiB, host, 0, nullptr));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE("on_host", format_attributes(64 * KiB));
    OBSERVE("empty", cuMemAdvise(memory, 0, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    OBSERVE("one_over", cuMemAdvise(memory, 64 * KiB + 1, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    OBSERVE("unknown", cuMemAdvise(memory, 64, static_cast<CUmem_advise>(7), gpu));
    OBSERVE("device_99",
            cuMemAdvise(memory, 64, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, {CU_MEM_LOCATION_TYPE_DEVICE, 99}));
    OBSERVE("ignored_99",
            cuMemAdvise(memory, 64, CU_MEM_ADVISE_SET_READ_MOSTLY, {CU_MEM_LOCATION_TYPE_DEVICE, 99}));
    OBSERVE("no_location", cuMemAdvise(memory, 64, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, {}));
    OBSERVE("unmanaged", cuMemAdvise(allocate_device(), 64, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    OBSERVE("pageable",
            cuMemAdvise(to_device_address(allocate_pageable()), 64, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    OBSERVE("prefetch_pageable",
            cuMemPrefetchAsync(to_device_address(allocate_pageable()), 64, gpu, 0, nullptr));
    OBSERVE("prefetch_flags", cuMemPrefetchAsync(memory, 64, gpu, 1, nullptr));
    OBSERVE("query_size_8", cuMemRangeGetAttribute(get_scratch_output<int>(), 8,
                                                   CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, memory, 64));
    OBSERVE("query_unmanaged",
            cuMemRangeGetAttribute(get_scratch_output<int>(), 4, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY,
                                   allocate_device(), 64));
}

PROBE_CASE(managed, attach_and_contents) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_managed();
    OBSERVE("starts_zero", *reinterpret_cast<unsigned*>(memory));
    OBSERVE("single", cuStreamAttachMemAsync(create_stream(), memory, 0, CU_MEM_ATTACH_SINGLE));
    OBSERVE("single_legacy", cuStreamAttachMemAsync(nullptr, memory, 0, CU_MEM_ATTACH_SINGLE));
    OBSERVE("part", cuStreamAttachMemAsync(create_stream(), memory, 64, CU_MEM_ATTACH_GLOBAL));
    OBSERVE("interior", cuStreamAttachMemAsync(create_stream(), memory + 64, 0, CU_MEM_ATTACH_GLOBAL));

    OBSERVE("unmanaged", cuStreamAttachMemAsync(create_stream(), allocate_device(), 0, CU_MEM_ATTACH_GLOBAL));
    OBSERVE("copy_over", cuMemcpyDtoH(allocate_pageable(MiB), memory, 64 * KiB + 1));
}

}  // namespace probe
