#include "memory/array_shape.hpp"

namespace custody::detail {
namespace {

/// The device attributes that limit an array's extent, indexed by rank - 1 and then by axis. Each axis has
/// two limits, because every array must be usable as both a texture and a surface.
constexpr CUdevice_attribute array_limit_attributes[3][3][2] = {
    {{CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH}},
    {{CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH},
     {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT}},
    {{CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH},
     {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT},
     {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH}}};

}  // namespace

CUDA_ARRAY3D_DESCRIPTOR make_array_descriptor(const allocation_request& request) noexcept {
    const auto get_axis_size = [&](unsigned axis) { return axis < request.rank ? request.size[axis] : 0; };
    return {get_axis_size(0),       get_axis_size(1),        get_axis_size(2),
            request.format.channel, request.format.channels, CUDA_ARRAY3D_SURFACE_LDST};
}

result<void> validate_array_limits(const custody::device& gpu, const allocation_request& request) noexcept {
    for (unsigned axis = 0; axis < request.rank; ++axis) {
        for (const CUdevice_attribute key : array_limit_attributes[request.rank - 1][axis]) {
            CUSTODY_TRY_ASSIGN(const std::size_t limit, gpu.get(attribute::bytes{key}));
            if (request.size[axis] > limit)
                return error{errc::out_of_range,
                             "axis {} of an array has {} texels, which exceeds the device's limit of {}",
                             axis, request.size[axis], limit};
        }
    }
    return success();
}

result<void> validate_external_array(driver_state& cuda, const void* handle,
                                     const allocation_request& request) noexcept {
    if (handle == nullptr) return error{errc::invalid_argument, "the array handle is null"};
    CUSTODY_TRY_ASSIGN(const auto actual,
                       cuda.get(call::array_get_descriptor, static_cast<CUarray>(const_cast<void*>(handle))));
    const auto expected = make_array_descriptor(request);
    if (actual.Width != expected.Width || actual.Height != expected.Height || actual.Depth != expected.Depth)
        return error{errc::invalid_argument,
                     "the array's extent is {} x {} x {}, which differs from the requested extent",
                     actual.Width, actual.Height, actual.Depth};
    if (texel_format{actual.Format, actual.NumChannels} != request.format)
        return error{errc::invalid_argument,
                     "the array has {} channels of CUarray_format {}, which does not match the element type",
                     actual.NumChannels, static_cast<int>(actual.Format)};
    return success();
}

}  // namespace custody::detail
