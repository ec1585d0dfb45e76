#include "fixtures.hpp"

namespace probe {

PROBE_CASE(copy, out_of_range) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(100), large = allocate_device(KiB);
    char* const host = allocate_pageable();
    OBSERVE("upload_exact", cuMemcpyHtoD(memory, host, 100));
    OBSERVE("upload_one_over", cuMemcpyHtoD(memory, host, 101));
    OBSERVE("download_one_over", cuMemcpyDtoH(host, memory + 1, 100));
    OBSERVE("device_one_over", cuMemcpyDtoD(large, memory, 101));
    OBSERVE("async_one_over", cuMemcpyHtoDAsync(memory, host, 101, nullptr));
    OBSERVE("pinned_one_over", cuMemcpyHtoD(large, allocate_pinned(100), 101));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(copy, null_and_empty) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    OBSERVE("empty_null_null", cuMemcpyHtoD(0, nullptr, 0));
    OBSERVE("empty_device", cuMemcpyDtoD(0, 0, 0));
    OBSERVE("null_device", cuMemcpyHtoD(0, get_scratch_output<int>(), 4));
    OBSERVE("null_source", cuMemcpyHtoD(memory, nullptr, 4));
    OBSERVE("null_target", cuMemcpyDtoH(nullptr, memory, 4));
}

PROBE_CASE(copy, wrong_direction) {
    bind_primary_context();
    const CUdeviceptr a = allocate_device(), b = allocate_device();
    char* const host = allocate_pageable();
    OBSERVE("generic_host_to_host", cuMemcpy(to_device_address(host), to_device_address(host + 64), 4));
    OBSERVE("dtod_from_pinned", cuMemcpyDtoD(a, to_device_address(allocate_pinned()), 4));
    OBSERVE("dtod_from_pageable", cuMemcpyDtoD(a, to_device_address(host), 4));
    OBSERVE("htod_to_pageable", cuMemcpyHtoD(to_device_address(host), host + 64, 4));
    OBSERVE("htod_from_device", cuMemcpyHtoD(a, reinterpret_cast<void*>(b), 4));
    OBSERVE("dtoh_to_device", cuMemcpyDtoH(reinterpret_cast<void*>(a), b, 4));
}

PROBE_CASE(copy, freed_memory) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    REQUIRE_SUCCESS(cuMemFree(memory));
    OBSERVE("upload", cuMemcpyHtoD(memory, get_scratch_output<int>(), 4));
    OBSERVE("memset", cuMemsetD8(memory, 0, 4));
    OBSERVE("generic", cuMemcpy(memory, to_device_address(get_scratch_output<int>()), 4));
}

PROBE_CASE(copy, pitch_2d) {
    bind_primary_context();
    const auto try_copy = [](CUDA_MEMCPY2D copy) { return cuMemcpy2D(&copy); };
    OBSERVE("packed", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 16, 16)));
    OBSERVE("odd_pitch", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 17, 19)));
    OBSERVE("source_pitch_small", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 8, 16)));
    OBSERVE("target_pitch_small", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 16, 8)));
    OBSERVE("pitch_0", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 0, 0)));
    OBSERVE("pitch_small_one_row", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 1, 8, 8)));
    OBSERVE("width_0", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(0, 4, 16, 16)));
    OBSERVE("height_0", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 0, 16, 16)));
    OBSERVE("last_row_unpadded", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 2, 16, 4080)));
    OBSERVE("past_end", try_copy(make_upload_descriptor<CUDA_MEMCPY2D>(16, 2, 16, 4081)));
}

PROBE_CASE(copy, descriptor_2d) {
    bind_primary_context();
    auto copy = make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 16, 32);
    copy.dstXInBytes = 17;
    OBSERVE("offset_past_pitch", cuMemcpy2D(&copy));
    copy = make_upload_descriptor<CUDA_MEMCPY2D>(16, 4, 17, 19);
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = allocate_device();
    OBSERVE("device_odd_pitch", cuMemcpy2D(&copy));
    OBSERVE("unaligned_variant", cuMemcpy2DUnaligned(&copy));
    copy.srcMemoryType = {};
    OBSERVE("no_memory_type", cuMemcpy2D(&copy));
    copy = {};
    OBSERVE("all_zero", cuMemcpy2D(&copy));
    OBSERVE("null", cuMemcpy2D(nullptr));
}

PROBE_CASE(copy, pitch_0_layout) {
    bind_primary_context();
    const unsigned rows[] = {1, 2, 3};
    auto copy = make_upload_descriptor<CUDA_MEMCPY2D>(4, 3, 0, 0);
    copy.srcHost = rows;
    REQUIRE_SUCCESS(cuMemsetD32(copy.dstDevice, 0, 3));
    OBSERVE("copy", cuMemcpy2D(&copy));
    for (int row = 0; row < 3; ++row)
        OBSERVE("word_" + format_value(row), read_word(copy.dstDevice + 4 * row));
}

PROBE_CASE(copy, shapes_3d) {
    bind_primary_context();
    const auto try_copy = [](auto modify) {
        auto copy = make_upload_descriptor<CUDA_MEMCPY3D>(16, 4, 16, 32);
        copy.Depth = 2;
        copy.srcHeight = copy.dstHeight = 4;
        modify(copy);
        return cuMemcpy3D(&copy);
    };
    OBSERVE("valid", try_copy([](auto&) {}));
    OBSERVE("depth_0", try_copy([](auto& copy) { copy.Depth = 0; }));
    OBSERVE("pitch_0", try_copy([](auto& copy) { copy.srcPitch = copy.dstPitch = 0; }));
    OBSERVE("pitch_small", try_copy([](auto& copy) { copy.dstPitch = 8; }));
    OBSERVE("height_0", try_copy([](auto& copy) { copy.srcHeight = copy.dstHeight = 0; }));
    OBSERVE("height_small", try_copy([](auto& copy) { copy.dstHeight = 3; }));
    OBSERVE("source_height_small", try_copy([](auto& copy) { copy.srcHeight = 3; }));
    OBSERVE("height_small_one_slice", try_copy([](auto& copy) { copy.dstHeight = 3, copy.Depth = 1; }));
    OBSERVE("height_0_one_slice",
            try_copy([](auto& copy) { copy.dstHeight = 0, copy.dstY = copy.Depth = 1; }));
    OBSERVE("y_past_height", try_copy([](auto& copy) { copy.dstY = 1; }));
    OBSERVE("x_past_pitch", try_copy([](auto& copy) { copy.dstXInBytes = 17; }));
    OBSERVE("x_with_pitch_0", try_copy([](auto& copy) { copy.dstXInBytes = 4, copy.dstPitch = 0; }));
    OBSERVE("x_past_pitch_one_row",
            try_copy([](auto& copy) { copy.dstXInBytes = 17, copy.Height = copy.Depth = 1; }));
    OBSERVE("x_with_pitch_0_one_row", try_copy([](auto& copy) {
                copy.dstXInBytes = 4, copy.dstPitch = 0, copy.Height = copy.Depth = 1;
            }));
    OBSERVE("last_slice", try_copy([](auto& copy) { copy.dstZ = 30; }));
    OBSERVE("past_end", try_copy([](auto& copy) { copy.dstZ = 31; }));
    OBSERVE("level", try_copy([](auto& copy) { copy.srcLOD = 1; }));
    OBSERVE("reserved", try_copy([](auto& copy) { copy.reserved0 = &copy; }));
    OBSERVE("huge_pitch_one_row",
            try_copy([](auto& copy) { copy.dstPitch = size_t{1} << 32, copy.Height = copy.Depth = 1; }));
    OBSERVE("unified", try_copy([](auto& copy) {
                copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
                copy.srcDevice = to_device_address(copy.srcHost);
            }));
    OBSERVE("host_as_device", try_copy([](auto& copy) {
                copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
                copy.srcDevice = to_device_address(copy.srcHost);
            }));
    OBSERVE("device_as_host",
            try_copy([](auto& copy) { copy.srcHost = reinterpret_cast<void*>(allocate_device()); }));
    OBSERVE("null_host", try_copy([](auto& copy) { copy.srcHost = nullptr; }));
    OBSERVE("null_array", try_copy([](auto& copy) { copy.dstMemoryType = CU_MEMORYTYPE_ARRAY; }));
    OBSERVE("all_zero", try_copy([](auto& copy) { copy = {}; }));
    OBSERVE("null", cuMemcpy3D(nullptr));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(copy, overlap_and_generic) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(100);
    char* const host = allocate_pageable();
    OBSERVE("overlap", cuMemcpyDtoD(memory, memory + 4, 32));
    OBSERVE("same", cuMemcpyDtoD(memory, memory, 32));
    OBSERVE("generic_over", cuMemcpy(memory, to_device_address(host), 101));
    OBSERVE("generic_null", cuMemcpy(memory, 0, 4));
    OBSERVE("generic_empty", cuMemcpy(0, 0, 0));
    OBSERVE("htod_to_pinned", cuMemcpyHtoD(to_device_address(allocate_pinned()), host, 4));
    OBSERVE("dtoh_from_pageable", cuMemcpyDtoH(host, to_device_address(host + 64), 4));
    OBSERVE("huge", cuMemcpyHtoD(memory, host, SIZE_MAX));
}

PROBE_CASE(array, shapes) {
    bind_primary_context();
    OBSERVE("width_0", try_create_array(0, 4, 0));
    OBSERVE("depth_without_height", try_create_array(4, 0, 4));
    OBSERVE("layered_1d", try_create_array(4, 0, 4, 1, CUDA_ARRAY3D_LAYERED));
    OBSERVE("cubemap", try_create_array(4, 4, 6, 1, CUDA_ARRAY3D_CUBEMAP));
    OBSERVE("cubemap_depth_5", try_create_array(4, 4, 5, 1, CUDA_ARRAY3D_CUBEMAP));
    OBSERVE("widest_1d", try_create_array(131072, 0, 0));
    OBSERVE("too_wide_1d", try_create_array(131073, 0, 0));
    OBSERVE("too_tall_2d", try_create_array(4, 65537, 0));
    for (const unsigned channels : {0, 2, 3, 4, 5})
        OBSERVE("channels_" + format_value(channels), try_create_array(4, 4, 0, channels));
}

PROBE_CASE(array, linear_copies) {
    bind_primary_context();
    const CUarray array = create_array(16);
    unsigned words[32] = {1, 2, 3};
    OBSERVE("upload", cuMemcpyHtoA(array, 0, words, 64));
    OBSERVE("download", cuMemcpyAtoH(words, array, 8, 4));
    OBSERVE("value", words[0]);
    OBSERVE("past_end", cuMemcpyHtoA(array, 4, words, 64));
    OBSERVE("partial_element", cuMemcpyHtoA(array, 0, words, 3));
    OBSERVE("unaligned_offset", cuMemcpyHtoA(array, 1, words, 4));
    OBSERVE("destroy_null", cuArrayDestroy(nullptr));
}

PROBE_CASE(array, more_shapes) {
    bind_primary_context();
    OBSERVE("layered_depth_0", try_create_array(4, 4, 0, 1, CUDA_ARRAY3D_LAYERED));
    OBSERVE("cubemap_not_square", try_create_array(4, 8, 6, 1, CUDA_ARRAY3D_CUBEMAP));
    OBSERVE("cubemap_12", try_create_array(4, 4, 12, 1, CUDA_ARRAY3D_CUBEMAP));
    OBSERVE("cubemap_layered", try_create_array(4, 4, 12, 1, CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_LAYERED));
    OBSERVE("gather_1d", try_create_array(4, 0, 0, 1, CUDA_ARRAY3D_TEXTURE_GATHER));
    OBSERVE("gather_3d", try_create_array(4, 4, 4, 1, CUDA_ARRAY3D_TEXTURE_GATHER));
    OBSERVE("wide_surface", try_create_array(32769, 0, 0, 1, CUDA_ARRAY3D_SURFACE_LDST));
    OBSERVE("deep", try_create_array(4, 4, 32768));
    OBSERVE("too_deep", try_create_array(4, 4, 32769));
    OBSERVE("unknown_flag", try_create_array(4, 4, 0, 1, 1u << 20));
    OBSERVE("too_large", try_create_array(16384, 16384, 16384, 4));
    CUDA_ARRAY3D_DESCRIPTOR shape{4, 0, 0, static_cast<CUarray_format>(7), 1, 0};
    OBSERVE("unknown_format", cuArray3DCreate(get_scratch_output<CUarray>(), &shape));
    OBSERVE("null", cuArray3DCreate(get_scratch_output<CUarray>(), nullptr));
    CUarray array_3d;
    REQUIRE_SUCCESS(try_create_array(4, 3, 2, 1, 0, &array_3d));
    OBSERVE("descriptor_2d", cuArrayGetDescriptor(get_scratch_output<CUDA_ARRAY_DESCRIPTOR>(), array_3d));
    OBSERVE("null_descriptor", cuArray3DGetDescriptor(&shape, nullptr));
    REQUIRE_SUCCESS(cuArray3DGetDescriptor(&shape, create_array(16)));
    OBSERVE("height", shape.Height);
}

PROBE_CASE(array, more_copies) {
    bind_primary_context();
    const CUarray array_2d = create_array(16, 4);
    char* const host = allocate_pageable();
    OBSERVE("linear_one_row", cuMemcpyHtoA(array_2d, 0, host, 64));
    OBSERVE("linear_two_rows", cuMemcpyHtoA(array_2d, 0, host, 128));
    OBSERVE("linear_second_row", cuMemcpyHtoA(array_2d, 64, host, 64));
    OBSERVE("linear_past_end", cuMemcpyHtoA(array_2d, 0, host, 260));
    OBSERVE("null_array", cuMemcpyHtoA(nullptr, 0, host, 4));
    OBSERVE("from_device", cuMemcpyDtoA(create_array(16), 0, allocate_device(), 64));
    OBSERVE("array_to_array", cuMemcpyAtoA(create_array(16), 0, create_array(16), 4, 60));
    const auto try_copy = [&](size_t width, size_t height, size_t x, size_t y) {
        auto copy = make_upload_descriptor<CUDA_MEMCPY2D>(width, height, 128, 0);
        copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        copy.dstArray = array_2d;
        copy.dstXInBytes = x;
        copy.dstY = y;
        return cuMemcpy2D(&copy);
    };
    OBSERVE("full_range", try_copy(64, 4, 0, 0));
    OBSERVE("too_wide", try_copy(68, 1, 0, 0));
    OBSERVE("too_tall", try_copy(64, 4, 0, 1));
    OBSERVE("partial_element", try_copy(3, 2, 0, 0));
    OBSERVE("unaligned_offset", try_copy(4, 2, 1, 0));
}

PROBE_CASE(array, textures_and_surfaces) {
    bind_primary_context();
    const auto try_create_texture = [](CUDA_RESOURCE_DESC resource,
                                       CUfilter_mode filter = CU_TR_FILTER_MODE_POINT) {
        CUDA_TEXTURE_DESC sampling{};
        sampling.filterMode = filter;
        return cuTexObjectCreate(get_scratch_output<CUtexObject>(), &resource, &sampling, nullptr);
    };
    CUDA_RESOURCE_DESC resource{};
    OBSERVE("null_array", try_create_texture(resource));
    resource.res.array.hArray = create_array(16);
    OBSERVE("array", try_create_texture(resource));
    OBSERVE("filtered_integers", try_create_texture(resource, CU_TR_FILTER_MODE_LINEAR));
    OBSERVE("surface_without_flag", cuSurfObjectCreate(get_scratch_output<CUsurfObject>(), &resource));
    OBSERVE("null_sampling",
            cuTexObjectCreate(get_scratch_output<CUtexObject>(), &resource, nullptr, nullptr));
    resource.resType = CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear = {allocate_device(KiB), CU_AD_FORMAT_FLOAT, 1, KiB};
    OBSERVE("linear", try_create_texture(resource));
    OBSERVE("linear_surface", cuSurfObjectCreate(get_scratch_output<CUsurfObject>(), &resource));
    resource.res.linear.sizeInBytes = 2 * KiB;
    OBSERVE("linear_over", try_create_texture(resource));
    resource.res.linear.sizeInBytes = 0;
    OBSERVE("linear_empty", try_create_texture(resource));
    resource.res.linear.sizeInBytes = 64;
    resource.res.linear.devPtr += 4;
    OBSERVE("linear_unaligned", try_create_texture(resource));
    resource.resType = CU_RESOURCE_TYPE_PITCH2D;
    resource.res.pitch2D = {allocate_device(KiB), CU_AD_FORMAT_FLOAT, 1, 4, 4, 48};
    OBSERVE("pitch_48", try_create_texture(resource));
    OBSERVE("destroy_null", cuTexObjectDestroy(0));
    OBSERVE("destroy_null_surface", cuSurfObjectDestroy(0));
}

PROBE_CASE(async, pageable_upload) {
    bind_primary_context();
    const CUstream stream = create_stream();
    const CUdeviceptr memory = allocate_device(32 * MiB);
    char* const host = allocate_pageable(32 * MiB);
    for (const size_t bytes : {size_t{4}, 64 * KiB, MiB, 32 * MiB})
        OBSERVE_WHILE_BUSY("bytes_" + format_value(bytes), stream,
                           cuMemcpyHtoDAsync(memory, host, bytes, stream));
}

PROBE_CASE(async, pageable_download) {
    bind_primary_context();
    const CUstream stream = create_stream();
    const CUdeviceptr memory = allocate_device(MiB);
    char* const host = allocate_pageable(MiB);
    for (const size_t bytes : {size_t{4}, MiB})
        OBSERVE_WHILE_BUSY("bytes_" + format_value(bytes), stream,
                           cuMemcpyDtoHAsync(host, memory, bytes, stream));
    OBSERVE_WHILE_BUSY("host_to_host", stream,
                       cuMemcpyAsync(to_device_address(host), to_device_address(host + 64), 4, stream));
}

PROBE_CASE(async, source_read_time) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const auto get_read_time = [&](char* source) {
        const stream_blocker blocker(nullptr);
        *source = 1;
        REQUIRE_SUCCESS(cuMemcpyHtoDAsync(memory, source, 4, nullptr));
        *source = 2;
        blocker.unblock();
        return (read_word(memory) & 0xff) == 1 ? "at_call" : "at_execution";
    };
    OBSERVE("pageable", get_read_time(allocate_pageable()));
    OBSERVE("pinned", get_read_time(allocate_pinned()));
}

PROBE_CASE(async, calls_without_async_suffix) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    char* const pinned = allocate_pinned();
    OBSERVE_WHILE_BUSY("memset", nullptr, cuMemsetD8(memory, 0, 4));
    OBSERVE_WHILE_BUSY("device_copy", nullptr, cuMemcpyDtoD(memory, memory + 64, 4));
    OBSERVE_WHILE_BUSY("pageable_upload", nullptr, cuMemcpyHtoD(memory, get_scratch_output<int>(), 4));
    OBSERVE_WHILE_BUSY("pinned_upload", nullptr, cuMemcpyHtoD(memory, pinned, 4));
}

PROBE_CASE(async, staging_limit) {
    bind_primary_context();
    const CUstream stream = create_stream();
    const CUdeviceptr memory = allocate_device(16 * MiB);
    char* const host = allocate_pageable(16 * MiB);
    for (const size_t bytes : {MiB + 1, 2 * MiB, 4 * MiB, 16 * MiB})
        OBSERVE_WHILE_BUSY("bytes_" + format_value(bytes), stream,
                           cuMemcpyHtoDAsync(memory, host, bytes, stream));
}

PROBE_CASE(async, pinned_and_managed) {
    bind_primary_context();
    const CUstream stream = create_stream();
    const CUdeviceptr memory = allocate_device(), managed = allocate_managed();
    char *const pinned = allocate_pinned(), *const host = allocate_pageable();
    OBSERVE_WHILE_BUSY("upload", stream, cuMemcpyHtoDAsync(memory, pinned, 4, stream));
    OBSERVE_WHILE_BUSY("download", stream, cuMemcpyDtoHAsync(pinned, memory, 4, stream));
    OBSERVE_WHILE_BUSY("pinned_to_pinned", stream,
                       cuMemcpyAsync(to_device_address(pinned), to_device_address(pinned + 64), 4, stream));
    OBSERVE_WHILE_BUSY(
        "pinned_as_device", stream,
        cuMemcpyDtoDAsync(to_device_address(pinned), to_device_address(pinned + 64), 4, stream));
    OBSERVE_WHILE_BUSY("to_managed", stream, cuMemcpyAsync(managed, memory, 4, stream));
    OBSERVE_WHILE_BUSY("pinned_to_managed", stream,
                       cuMemcpyAsync(managed, to_device_address(pinned), 4, stream));
    OBSERVE_WHILE_BUSY("pageable_to_managed", stream,
                       cuMemcpyAsync(managed, to_device_address(host), 4, stream));
    OBSERVE_WHILE_BUSY("memset_pinned", stream, cuMemsetD8Async(to_device_address(pinned), 0, 4, stream));
}

PROBE_CASE(async, more_without_async_suffix) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(), managed = allocate_managed();
    char* const pinned = allocate_pinned();
    OBSERVE_WHILE_BUSY("memset_pinned", nullptr, cuMemsetD8(to_device_address(pinned), 0, 4));
    OBSERVE_WHILE_BUSY("memset_managed", nullptr, cuMemsetD8(managed, 0, 4));
    OBSERVE_WHILE_BUSY("to_managed", nullptr, cuMemcpyDtoD(managed, memory, 4));
    OBSERVE_WHILE_BUSY("generic_device", nullptr, cuMemcpy(memory, memory + 64, 4));
    OBSERVE_WHILE_BUSY("empty_download", nullptr, cuMemcpyDtoH(pinned, memory, 0));
}

}  // namespace probe
