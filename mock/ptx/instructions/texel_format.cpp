#include "ptx/instructions/texel_format.hpp"

#include "ptx/instructions/float_format.hpp"

#include <cstring>

namespace custody::mock::ptx {
namespace {

constexpr float_format binary16{5, 10};
constexpr float_format binary32{8, 23};

/// Converts `encoded` as a texture unit does. Unlike `cvt`, it preserves a NaN's sign and the high bits of
/// its payload.
u32 convert_preserving_nan(u32 encoded, float_format source_format, float_format target_format) noexcept {
    const double value = source_format.decode(encoded);
    if (!std::isnan(value)) return static_cast<u32>(target_format.encode(value, rounding_mode::toward_zero));
    const u64 payload = (encoded & ((u64{1} << source_format.fraction_bits) - 1))
                            << target_format.fraction_bits >>
                        source_format.fraction_bits;
    return static_cast<u32>(target_format.encode(std::copysign(HUGE_VAL, value)) | std::max<u64>(payload, 1));
}

/// Maps the integer `value` to a float in [0, 1], or in [-1, 1] if `is_signed`, and returns the float's bits.
u32 normalize_integer(s32 value, u32 channel_bits, bool is_signed) noexcept {
    const auto max_value = static_cast<float>((1 << (is_signed ? channel_bits - 1 : channel_bits)) - 1);
    return to_storage(std::max(static_cast<float>(value) / max_value, -1.0F));
}

/// Rounds `value` to a multiple of 2^`exponent`, using the function `round`.
template <class Round>
double round_to_exponent(int exponent, double value, Round round) noexcept {
    return std::ldexp(round(std::ldexp(value, -exponent)), exponent);
}

}  // namespace

std::optional<texel_format> texel_format::from_descriptor(const texture_descriptor& texture) noexcept {
    switch (texture.format) {
        case CU_AD_FORMAT_UNSIGNED_INT8: return texel_format{texture, 8, false, false};
        case CU_AD_FORMAT_UNSIGNED_INT16: return texel_format{texture, 16, false, false};
        case CU_AD_FORMAT_UNSIGNED_INT32: return texel_format{texture, 32, false, false};
        case CU_AD_FORMAT_SIGNED_INT8: return texel_format{texture, 8, true, false};
        case CU_AD_FORMAT_SIGNED_INT16: return texel_format{texture, 16, true, false};
        case CU_AD_FORMAT_SIGNED_INT32: return texel_format{texture, 32, true, false};
        case CU_AD_FORMAT_HALF: return texel_format{texture, 16, false, true};
        case CU_AD_FORMAT_FLOAT: return texel_format{texture, 32, false, true};
        default: return std::nullopt;
    }
}

texel_format::texel_format(const texture_descriptor& texture, u32 channel_bits, bool is_signed,
                           bool is_float) noexcept
    : channel_count_(texture.channels),
      channel_bits_(channel_bits),
      is_signed_(is_signed),
      is_float_(is_float),
      is_normalized_(!is_float && channel_bits < 32 &&
                     (texture.sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0) {}

template <class Compute>
texel texel_format::compute_channels(Compute compute) const noexcept {
    texel channels{};
    for (unsigned channel = 0; channel < channel_count_; ++channel) channels[channel] = compute(channel);
    return channels;
}

texel texel_format::load_texel(const std::byte* source) const noexcept {
    return compute_channels([&](unsigned channel) {
        u32 raw = 0;
        std::memcpy(&raw, source + channel * channel_bits_ / 8, channel_bits_ / 8);
        return raw;
    });
}

texel texel_format::get_border_texel(const CUDA_TEXTURE_DESC& sampling) const noexcept {
    return compute_channels([&](unsigned channel) {
        return encode_border_channel(sampling.borderColor[channel]) & ~0U >> (32 - channel_bits_);
    });
}

texel texel_format::convert_texel(const texel& raw) const noexcept {
    return compute_channels([&](unsigned channel) { return convert_channel(raw[channel]); });
}

texel texel_format::blend_texels(std::span<const weighted_texel> taps) const noexcept {
    return compute_channels([&](unsigned channel) {
        return is_float_ ? convert_channel(blend_floats(taps, channel)) : blend_normalized(taps, channel);
    });
}

s32 texel_format::decode_integer(u32 raw) const noexcept {
    const u32 unused_bits = is_signed_ ? 32 - channel_bits_ : 0;
    return static_cast<s32>(raw << unused_bits) >> unused_bits;
}

u32 texel_format::encode_border_channel(float color) const noexcept {
    if (is_float_ && channel_bits_ == 16)
        return convert_preserving_nan(to_storage(color), binary32, binary16);
    if (!is_normalized_) return to_storage(color);  // An integer texture reinterprets the float's bits.
    // The color is truncated to four more bits than the channel has, then scaled. A tie rounds toward zero.
    const u32 magnitude_bits = is_signed_ ? channel_bits_ - 1 : channel_bits_;
    const auto fixed_point = static_cast<u32>(clamp_to_unit(is_signed_ ? std::abs(color) : color) *
                                              static_cast<float>(16 << magnitude_bits));
    const u32 magnitude = (fixed_point - (fixed_point >> magnitude_bits) + 7) >> 4;
    return color < 0 ? 0 - magnitude : magnitude;
}

u32 texel_format::convert_channel(u32 raw) const noexcept {
    if (is_normalized_) return normalize_integer(decode_integer(raw), channel_bits_, is_signed_);
    if (is_float_ && channel_bits_ == 16) return convert_preserving_nan(raw, binary16, binary32);
    return to_storage(decode_integer(raw));
}

// The blended value has 16 bits of precision, regardless of the channel size.
u32 texel_format::blend_normalized(std::span<const weighted_texel> taps, unsigned channel) const noexcept {
    s32 sum = 0;
    for (const weighted_texel& tap : taps) sum += tap.weight * decode_integer(tap.raw[channel]);
    // The scale of a signed byte, 32767 / (127 * 256), is approximated as 1 + 2^-7 + 2^-15, with truncated
    // terms.
    if (channel_bits_ == 8 && is_signed_)
        return normalize_integer(sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), 16, true);
    if (channel_bits_ == 8) sum *= 0x101;
    return normalize_integer((sum + unit_weight / 2) >> weight_bits, 16, is_signed_);
}

// The sum is computed in fixed point. Within a slice, each texel is truncated four bits below the least
// significant bit of the largest. Each slice's sum is then truncated at an exponent that changes in steps of
// four. The result has the format of the texels.
u32 texel_format::blend_floats(std::span<const weighted_texel> taps, unsigned channel) const noexcept {
    const float_format format = channel_bits_ == 16 ? binary16 : binary32;
    const auto decode_tap = [&](const weighted_texel& tap) {
        return format.decode(channel_bits_ == 16 ? tap.raw[channel]
                                                 : format.flush_subnormal(tap.raw[channel]));
    };
    const int min_exponent = 2 - (1 << (format.exponent_bits - 1));
    std::array exponents{min_exponent, min_exponent};
    double unweighted_sum = -0.0;
    bool are_all_zero = true;
    for (const weighted_texel& tap : taps) {
        const double value = decode_tap(tap);
        unweighted_sum += value;
        are_all_zero = are_all_zero && value == 0;
        if (tap.weight != 0 && value != 0)
            exponents[tap.slice] = std::max(exponents[tap.slice], std::ilogb(value));
    }
    if (are_all_zero || !std::isfinite(unweighted_sum))
        return static_cast<u32>(format.encode(unweighted_sum));

    std::array<double, 2> slice_sums{};
    for (const weighted_texel& tap : taps) {
        const int exponent = exponents[tap.slice] - format.fraction_bits - 4;
        slice_sums[tap.slice] +=
            round_to_exponent(exponent, decode_tap(tap), [](double x) { return std::trunc(x); }) *
            tap.weight / unit_weight;
    }
    const int coarse_exponent = ((std::max(exponents[0], exponents[1]) + 3) & ~3) - 3;
    double total = 0;
    for (const double sum : slice_sums)
        total += round_to_exponent(coarse_exponent - format.fraction_bits - 4 - weight_bits, sum,
                                   [](double x) { return std::floor(x); });
    return static_cast<u32>(channel_bits_ == 16 ? format.encode(total, rounding_mode::nearest_away)
                                                : format.encode_ftz(total, rounding_mode::nearest_away));
}

}  // namespace custody::mock::ptx
