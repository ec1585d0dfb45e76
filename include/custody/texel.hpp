#pragma once

#include <custody/device_copyable.hpp>

#include <cuda.h>

namespace custody {

/// The format in which a CUDA array or a texture stores one element.
struct texel_format {
    /// The type of each channel.
    CUarray_format channel{};
    /// The number of channels, or 0 for a type that cannot be a texel.
    unsigned channels = 0;

    /// Compares all fields.
    friend constexpr bool operator==(const texel_format&, const texel_format&) = default;
};

namespace detail {

/// Returns the size of one channel, or 0 if `channel` is not a scalar integer or floating-point format.
constexpr unsigned get_channel_bytes(CUarray_format channel) noexcept {
    switch (channel) {
        case CU_AD_FORMAT_UNSIGNED_INT8:
        case CU_AD_FORMAT_SIGNED_INT8: return 1;
        case CU_AD_FORMAT_UNSIGNED_INT16:
        case CU_AD_FORMAT_SIGNED_INT16:
        case CU_AD_FORMAT_HALF: return 2;
        case CU_AD_FORMAT_UNSIGNED_INT32:
        case CU_AD_FORMAT_SIGNED_INT32:
        case CU_AD_FORMAT_FLOAT: return 4;
        default: return 0;
    }
}

/// Returns true if `format` has at most four channels, and their total size is `element_bytes`.
constexpr bool matches_element_size(texel_format format, std::size_t element_bytes) noexcept {
    return std::size_t{get_channel_bytes(format.channel)} * format.channels == element_bytes &&
           format.channels <= 4;
}

/// Returns the default value of `texel_format_of<T>`.
template <class T>
constexpr texel_format deduce_texel_format() noexcept {
    const auto make_vector_format = [](texel_format component, std::size_t count) {
        const bool is_supported = component.channels == 1 && (count == 1 || count == 2 || count == 4);
        return is_supported ? texel_format{component.channel, static_cast<unsigned>(count)} : texel_format{};
    };
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, __half>) {
        return {std::is_same_v<T, float> ? CU_AD_FORMAT_FLOAT : CU_AD_FORMAT_HALF, 1};
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 4) {
        constexpr auto int8_format =
            std::is_signed_v<T> ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT8;
        // The 16-bit and 32-bit formats directly follow the 8-bit format.
        return {static_cast<CUarray_format>(int8_format + sizeof(T) / 2), 1};
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
        return make_vector_format(deduce_texel_format<typename T::value_type>(), std::tuple_size_v<T>);
    } else if constexpr (is_cuda_vector<T>) {
        return make_vector_format(deduce_texel_format<decltype(T::x)>(), sizeof(T) / sizeof(T::x));
    } else {
        return {};
    }
}

}  // namespace detail

/// The texel format of `T`. It is predefined for integers of up to 32 bits, `float` and `__half`, for CUDA
/// vector types of two or four of those, and for `std::array`s of one, two or four. Specialize it for a
/// custom pixel type; the sizes of the channels must add up to `sizeof(T)`.
template <class T>
inline constexpr texel_format texel_format_of = detail::deduce_texel_format<T>();

/// A type that can be the element type of a CUDA array or a texture. See `texel_format_of`.
template <class T>
concept texel = device_copyable<T> && detail::matches_element_size(texel_format_of<T>, sizeof(T));

}  // namespace custody
