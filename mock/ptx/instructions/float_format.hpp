#pragma once

#include "ptx/decoder/instruction_decoder.hpp"

#include <cmath>
#include <limits>

namespace custody::mock::ptx {

enum class rounding_mode : u8 { nearest_even, toward_zero, down, up, nearest_away };

/// Consumes .rn, .rz, .rm, .rp or .rna. Returns `std::nullopt` if the instruction has none of them.
inline std::optional<rounding_mode> take_rounding_mode(instruction_decoder& decoder) {
    const auto index = decoder.take_modifier_from({"rn", "rz", "rm", "rp", "rna"});
    return index ? std::optional{static_cast<rounding_mode>(*index)} : std::nullopt;
}

/// A binary floating-point format, with software conversions that round correctly in every rounding mode.
struct float_format {
    int exponent_bits;
    int fraction_bits;
    /// If false, the maximum exponent encodes finite numbers, and only an all-ones magnitude is NaN.
    bool has_infinity = true;

    /// Returns the format of a floating-point type, or of one element of a packed type.
    static float_format from_type(type value_type) noexcept;

    u32 get_bit_count() const noexcept { return static_cast<u32>(1 + exponent_bits + fraction_bits); }
    u64 get_sign_bit() const noexcept { return u64{1} << (get_bit_count() - 1); }
    /// Returns the NaN that instructions produce: all bits set except the sign.
    u64 get_canonical_nan() const noexcept { return get_sign_bit() - 1; }
    u64 flush_subnormal(u64 encoded) const noexcept {
        return (encoded & get_canonical_nan()) >> fraction_bits == 0 ? encoded & get_sign_bit() : encoded;
    }

    double decode(u64 encoded) const noexcept;
    /// Rounds `value` to this format. If `saturate_finite` is true, an overflow produces the largest finite
    /// number.
    u64 encode(double value, rounding_mode mode = rounding_mode::nearest_even,
               bool saturate_finite = false) const noexcept;
    /// Rounds `value` as .ftz does: the result is zero if it would be subnormal after rounding with an
    /// unbounded exponent.
    u64 encode_ftz(double value, rounding_mode mode = rounding_mode::nearest_even) const noexcept;
    /// Rounds `significand * 2^exponent`, negated if `is_negative`, to this format.
    u64 encode(bool is_negative, u64 significand, int exponent, rounding_mode mode,
               bool saturate_finite = false) const noexcept;
};

constexpr bool is_packed(type value_type) noexcept {
    return value_type == type::f16x2 || value_type == type::bf16x2 || value_type == type::e4m3x2 ||
           value_type == type::e5m2x2;
}

/// Implements .ftz: returns a zero of the same sign if `value` is subnormal.
template <class T>
T flush_subnormal(T value) noexcept {
    return std::abs(value) < std::numeric_limits<T>::min() ? std::copysign(T{}, value) : value;
}

/// Implements .sat: clamps `value` to [0, 1]. NaN and -0 become 0.
template <class T>
T clamp_to_unit(T value) noexcept {
    return value > 0 ? std::min(value, T{1}) : T{};
}

/// Replaces every single-precision NaN with the canonical NaN, as GPU arithmetic does. A `double` is
/// unchanged.
inline float canonicalize_nan(float value) noexcept {
    return value == value ? value : std::bit_cast<float>(0x7fffffffU);  // NOLINT(misc-redundant-expression)
}
inline double canonicalize_nan(double value) noexcept { return value; }

/// Implements min and max: a number takes precedence over NaN, and -0 is less than +0.
template <bool IsMaximum, class T>
T select_min_max(T a, T b) noexcept {
    if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
    return (a == b ? std::signbit(a) : a < b) == IsMaximum ? b : a;
}

/// Emits an op that copies the `f32` or `f64` register `source` to a temporary with subnormals flushed to
/// zero, and returns the temporary.
register_slot emit_flush_subnormal(instruction_decoder& decoder, register_slot source, type value_type);

}  // namespace custody::mock::ptx
