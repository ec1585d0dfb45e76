#include "ptx/instructions/float_format.hpp"

#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

/// Returns true if rounding increments the magnitude. `remainder` is the discarded fraction of the least
/// significant bit, scaled by 2^64.
bool should_round_away(rounding_mode mode, bool is_negative, bool is_odd, u64 remainder) noexcept {
    constexpr u64 half = u64{1} << 63;
    if (mode == rounding_mode::nearest_even) return remainder > half || (remainder == half && is_odd);
    if (mode == rounding_mode::nearest_away) return remainder >= half;
    return remainder != 0 && mode == (is_negative ? rounding_mode::down : rounding_mode::up);
}

}  // namespace

float_format float_format::from_type(type value_type) noexcept {
    switch (value_type) {
        case type::f16:
        case type::f16x2: return {5, 10};
        case type::bf16:
        case type::bf16x2: return {8, 7};
        case type::tf32: return {8, 10};
        case type::f32: return {8, 23};
        case type::e4m3x2: return {4, 3, false};
        case type::e5m2x2: return {5, 2};
        default: return {11, 52};
    }
}

double float_format::decode(u64 encoded) const noexcept {
    const u64 implicit_bit = u64{1} << fraction_bits;
    const u64 fraction = encoded & (implicit_bit - 1);
    const int exponent = static_cast<int>((encoded & get_canonical_nan()) >> fraction_bits);
    const int bias = (1 << (exponent_bits - 1)) - 1;
    double magnitude = std::ldexp(static_cast<double>(exponent == 0 ? fraction : implicit_bit | fraction),
                                  std::max(exponent, 1) - bias - fraction_bits);
    if (exponent == 2 * bias + 1 && (has_infinity || fraction == implicit_bit - 1))
        magnitude = fraction == 0 ? std::numeric_limits<double>::infinity()
                                  : std::numeric_limits<double>::quiet_NaN();
    return (encoded & get_sign_bit()) != 0 ? -magnitude : magnitude;
}

u64 float_format::encode(bool is_negative, u64 significand, int exponent, rounding_mode mode,
                         bool saturate_finite) const noexcept {
    const u64 sign = is_negative ? get_sign_bit() : 0;
    if (significand == 0) return sign;
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const int leading_zeros = std::countl_zero(significand);
    const int biased_exponent = exponent + 63 - leading_zeros + bias;
    const int discarded_bits = 63 - fraction_bits + std::max(1 - biased_exponent, 0);
    significand <<= leading_zeros;
    const u64 truncated = discarded_bits >= 64 ? 0 : significand >> discarded_bits;
    const u64 remainder = discarded_bits > 64 ? 1 : significand << (64 - discarded_bits);

    // The implicit bit adds one to the exponent field, and so does a carry out of the fraction.
    const u64 magnitude =
        (static_cast<u64>(std::clamp(biased_exponent, 1, 2 * bias + 2) - 1) << fraction_bits) + truncated +
        (should_round_away(mode, is_negative, (truncated & 1) != 0, remainder) ? 1 : 0);
    const u64 overflow_threshold =
        has_infinity ? get_canonical_nan() >> fraction_bits << fraction_bits : get_canonical_nan();
    if (magnitude < overflow_threshold) return sign | magnitude;
    return sign |
           (!saturate_finite && should_round_away(mode, is_negative, true, ~u64{0}) ? overflow_threshold
                                                                                    : overflow_threshold - 1);
}

u64 float_format::encode(double value, rounding_mode mode, bool saturate_finite) const noexcept {
    if (std::isnan(value)) return get_canonical_nan();
    if (std::isinf(value)) return encode(value < 0, 1, 1 << 16, rounding_mode::nearest_even, saturate_finite);
    int exponent = 0;
    const double fraction = std::frexp(std::abs(value), &exponent);
    return encode(std::signbit(value), static_cast<u64>(fraction * 0x1p53), exponent - 53, mode,
                  saturate_finite);
}

u64 float_format::encode_ftz(double value, rounding_mode mode) const noexcept {
    const u64 rounded = encode(value, mode);
    return (encode(2 * value, mode) & get_canonical_nan()) >> fraction_bits < 2 ? rounded & get_sign_bit()
                                                                                : rounded;
}

register_slot emit_flush_subnormal(instruction_decoder& decoder, register_slot source, type value_type) {
    constexpr auto flush = []<class T>(T value) { return flush_subnormal(value); };
    return decoder.emit_to_temporary(
        value_type == type::f64 ? make_lanewise_handler<double>(flush) : make_lanewise_handler<float>(flush),
        get_register_width(value_type), {source});
}

}  // namespace custody::mock::ptx
