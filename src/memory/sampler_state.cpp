#include "memory/sampler_state.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace custody::detail {
namespace {

template <class... Numbers>
error make_sampler_error(static_string reason, Numbers... numbers) noexcept {
    return error{errc::invalid_argument, reason, numbers...};
}

/// Encodes one channel of the border color of an integer texture. The driver reinterprets the bits of the
/// `float` field as the integer value.
result<float> encode_integer_border_color(double color, CUarray_format channel) noexcept {
    const bool is_signed = channel >= CU_AD_FORMAT_SIGNED_INT8;
    const double value_count = std::exp2(8 * get_channel_bytes(channel));
    const double min_value = is_signed ? -value_count / 2 : 0;
    if (color != std::trunc(color) || color < min_value || color >= min_value + value_count)
        return make_sampler_error("each component of border_color must be an integer that can fit in {} bits",
                                  8 * get_channel_bytes(channel));
    return std::bit_cast<float>(static_cast<std::uint32_t>(static_cast<std::int64_t>(color)));
}

/// Validates `options` and converts them to the driver's descriptor. The driver would silently change or
/// ignore most of the combinations that this function rejects. `is_linear` is true for a buffer of rank 0 or
/// 1.
result<CUDA_TEXTURE_DESC> make_texture_descriptor(const texture_options& options, texel_format format,
                                                  bool is_linear) noexcept {
    const bool is_float = format.channel == CU_AD_FORMAT_FLOAT || format.channel == CU_AD_FORMAT_HALF;
    const bool is_32_bit_integer =
        format.channel == CU_AD_FORMAT_SIGNED_INT32 || format.channel == CU_AD_FORMAT_UNSIGNED_INT32;
    const bool has_repeating_mode = std::ranges::any_of(options.addressing.axes, [](address_mode mode) {
        return mode == address_mode::wrap || mode == address_mode::mirror;
    });
    if (options.normalized_values && (is_float || is_32_bit_integer))
        return make_sampler_error("normalized_values requires integer channels of 8 or 16 bits");
    if (options.filter == filter_mode::linear && !is_float && !options.normalized_values)
        return make_sampler_error("linear filtering needs floating-point texels, or normalized_values");
    if (has_repeating_mode && !options.normalized_coordinates)
        return make_sampler_error(
            "address_mode::wrap and address_mode::mirror require normalized_coordinates");
    if (is_linear && (options.filter != filter_mode::nearest || options.normalized_coordinates ||
                      options.addressing.axes != address_modes{}.axes))
        return make_sampler_error(
            "a buffer of rank 1 is fetched by index, so filter, normalized_coordinates and addressing must "
            "have their default values");

    CUDA_TEXTURE_DESC texture_descriptor{};
    std::ranges::transform(options.addressing.axes, texture_descriptor.addressMode,
                           [](address_mode mode) { return static_cast<CUaddress_mode>(mode); });
    texture_descriptor.filterMode = static_cast<CUfilter_mode>(options.filter);
    const bool is_read_as_float = is_float || options.normalized_values;
    texture_descriptor.flags =
        (is_read_as_float ? 0U : unsigned{CU_TRSF_READ_AS_INTEGER}) |
        (options.normalized_coordinates ? unsigned{CU_TRSF_NORMALIZED_COORDINATES} : 0U);
    for (unsigned i = 0; i < format.channels; ++i) {
        const double color = options.border_color[i];
        CUSTODY_TRY_ASSIGN(texture_descriptor.borderColor[i],
                           is_read_as_float ? static_cast<float>(color)
                                            : encode_integer_border_color(color, format.channel));
    }
    return texture_descriptor;
}

result<CUDA_RESOURCE_DESC> make_array_resource_descriptor(const region& storage) noexcept {
    if (storage.shape.get_volume_bytes() != storage.memory->shape.get_volume_bytes())
        return make_sampler_error(
            "a texture or a surface must cover the whole array, but the view covers {} of its {} bytes",
            storage.shape.get_volume_bytes(), storage.memory->shape.get_volume_bytes());
    CUDA_RESOURCE_DESC descriptor{};
    descriptor.resType = CU_RESOURCE_TYPE_ARRAY;
    descriptor.res.array.hArray = std::bit_cast<CUarray>(storage.memory->address);
    return descriptor;
}

result<CUDA_RESOURCE_DESC> make_memory_resource_descriptor(const region& storage, unsigned rank,
                                                           texel_format format, std::size_t width) noexcept {
    const custody::device& gpu = storage.memory->context->device.gpu;
    // The device attribute `key` is an alignment for `value` if `is_alignment` is true, and otherwise a
    // maximum.
    const auto validate_limit = [&](CUdevice_attribute key, std::size_t value, bool is_alignment,
                                    static_string reason) -> result<void> {
        CUSTODY_TRY_ASSIGN(const std::size_t limit, gpu.get(attribute::bytes{key}));
        if (is_alignment ? value % limit == 0 : value <= limit) return success();
        return make_sampler_error(reason, value, limit);
    };
    const layout& shape = storage.shape;
    CUSTODY_TRY(validate_limit(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, storage.get_address(), true,
                               "texture address {} must be a multiple of {}"));

    CUDA_RESOURCE_DESC descriptor{};
    if (rank <= 1) {
        CUSTODY_TRY(validate_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, width, false,
                                   "texture width {} exceeds the device's limit of {} texels"));
        descriptor.resType = CU_RESOURCE_TYPE_LINEAR;
        descriptor.res.linear = {storage.get_address(), format.channel, format.channels, shape.row_bytes};
    } else {
        CUSTODY_TRY(validate_limit(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, shape.row_pitch, true,
                                   "texture row pitch {} must be a multiple of {} bytes"));
        CUSTODY_TRY(validate_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, shape.row_pitch, false,
                                   "texture row pitch {} exceeds the device's limit of {} bytes"));
        CUSTODY_TRY(validate_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, width, false,
                                   "texture width {} exceeds the device's limit of {} texels"));
        CUSTODY_TRY(validate_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, shape.row_count,
                                   false, "texture height {} exceeds the device's limit of {} rows"));
        descriptor.resType = CU_RESOURCE_TYPE_PITCH2D;
        descriptor.res.pitch2D = {storage.get_address(), format.channel, format.channels, width,
                                  shape.row_count,       shape.row_pitch};
    }
    return descriptor;
}

}  // namespace

result<void> sampler_state::open_texture(unsigned rank, texel_format format, std::size_t element_bytes,
                                         const texture_options& options) noexcept {
    if (storage.shape.empty())
        return make_sampler_error("the storage is empty, but a texture needs at least one texel");
    const bool is_array = storage.memory->space == memory_space::array;
    CUSTODY_TRY_ASSIGN(const auto texture_descriptor,
                       make_texture_descriptor(options, format, !is_array && rank <= 1));
    CUSTODY_TRY_ASSIGN(const auto resource_descriptor,
                       is_array ? make_array_resource_descriptor(storage)
                                : make_memory_resource_descriptor(storage, rank, format,
                                                                  storage.shape.row_bytes / element_bytes));
    CUSTODY_TRY_ASSIGN(const CUtexObject object_handle,
                       context->device.cuda.get(call::tex_object_create, &resource_descriptor,
                                                &texture_descriptor, nullptr));
    texture.set(object_handle);
    return success();
}

result<void> sampler_state::open_surface() noexcept {
    if (storage.shape.empty())
        return make_sampler_error("the storage is empty, but a surface needs at least one texel");
    CUSTODY_TRY_ASSIGN(const auto resource_descriptor, make_array_resource_descriptor(storage));
    CUSTODY_TRY_ASSIGN(const CUsurfObject object_handle,
                       context->device.cuda.get(call::surf_object_create, &resource_descriptor));
    surface.set(object_handle);
    return success();
}

}  // namespace custody::detail
