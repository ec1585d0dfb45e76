// cvt. Common conversions use a C++ cast. All others use one exact software routine.
#include "ptx/instructions/float_format.hpp"
#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

/// The types and modifiers of a `cvt`. It is stored in the op's `immediate`.
struct conversion_spec {
    type target_type;
    type source_type;
    rounding_mode mode;
    bool round_to_integer;
    bool flush_subnormals;
    bool saturate;
    bool apply_relu;
    bool saturate_finite;
};

s128 extend_integer(u64 bits, type value_type) noexcept {
    const u32 unused_bits = 64 - 8 * get_type_size(value_type);
    return is_signed(value_type) ? s128{static_cast<s64>(bits << unused_bits) >> unused_bits}
                                 : s128{bits << unused_bits >> unused_bits};
}

s128 clamp_to_bits(s128 value, u32 bit_count, bool is_signed_range) noexcept {
    const s128 min_value = is_signed_range ? -(s128{1} << (bit_count - 1)) : 0;
    return std::clamp(value, min_value, min_value + (s128{1} << bit_count) - 1);
}

double round_to_integral(double value, rounding_mode mode) noexcept {
    if (mode == rounding_mode::nearest_even) return std::nearbyint(value);
    return mode == rounding_mode::toward_zero ? std::trunc(value)
           : mode == rounding_mode::down      ? std::floor(value)
                                              : std::ceil(value);
}

u64 convert_from_integer(u64 bits, const conversion_spec& spec) noexcept {
    s128 value = extend_integer(bits, spec.source_type);
    if (!is_float(spec.target_type)) {
        if (spec.saturate)
            value = clamp_to_bits(value, 8 * get_type_size(spec.target_type), is_signed(spec.target_type));
        return static_cast<u64>(extend_integer(static_cast<u64>(value), spec.target_type));
    }
    if (spec.saturate) value = clamp_to_bits(value, 1, false);
    return float_format::from_type(spec.target_type)
        .encode(value < 0, static_cast<u64>(value < 0 ? -value : value), 0, spec.mode);
}

/// If either type is f64, a NaN keeps its sign and as much of its payload as fits. Otherwise it becomes the
/// canonical NaN.
u64 convert_nan(u64 bits, const conversion_spec& spec) noexcept {
    const bool is_64_bit =
        spec.source_type == type::f64 || get_register_width(spec.target_type) == register_width::bits64;
    if (!is_float(spec.target_type))
        return is_64_bit ? static_cast<u64>(extend_integer(
                               u64{1} << (8 * get_type_size(spec.target_type) - 1), spec.target_type))
                         : 0;
    const float_format source_format = float_format::from_type(spec.source_type);
    const float_format target_format = float_format::from_type(spec.target_type);
    // The hardware performs these two conversions on the raw bits, with no special case for NaN.
    if (spec.source_type == type::bf16 && spec.target_type == type::f32) return (bits & 0xffff) << 16;
    if (spec.mode == rounding_mode::nearest_away) return (bits >> 13) - (spec.saturate_finite ? 1 : 0);
    if (!is_64_bit) return target_format.get_canonical_nan();
    if (spec.flush_subnormals && spec.source_type == type::f32) bits = source_format.get_canonical_nan();
    const u64 payload = bits << (64 - source_format.fraction_bits) >> (64 - target_format.fraction_bits);
    const u64 quiet_nan = target_format.get_canonical_nan() >> (target_format.fraction_bits - 1)
                                                                   << (target_format.fraction_bits - 1);
    return ((bits & source_format.get_sign_bit()) != 0 ? target_format.get_sign_bit() : 0) | quiet_nan |
           payload;
}

u64 convert_from_float(u64 bits, const conversion_spec& spec) noexcept {
    const float_format source_format = float_format::from_type(spec.source_type);
    double value = source_format.decode(spec.flush_subnormals && spec.source_type == type::f32 &&
                                                spec.target_type != type::f16
                                            ? source_format.flush_subnormal(bits)
                                            : bits);
    if (spec.round_to_integer) value = round_to_integral(value, spec.mode);
    if (spec.saturate && is_float(spec.target_type)) value = clamp_to_unit(value);
    if (spec.apply_relu && value <= 0) value = 0;
    if (std::isnan(value)) return convert_nan(bits, spec);
    if (!is_float(spec.target_type))
        return static_cast<u64>(clamp_to_bits(static_cast<s128>(std::clamp(value, -0x1p65, 0x1p65)),
                                              8 * get_type_size(spec.target_type),
                                              is_signed(spec.target_type)));
    const float_format target_format = float_format::from_type(spec.target_type);
    return spec.flush_subnormals && spec.target_type == type::f32
               ? target_format.encode_ftz(value, spec.mode)
               : target_format.encode(value, spec.mode, spec.saturate_finite);
}

u64 convert_element(u64 bits, const conversion_spec& spec) noexcept {
    if (!is_float(spec.source_type)) return convert_from_integer(bits, spec);
    return convert_from_float(bits, spec) << (spec.target_type == type::tf32 ? 13 : 0);
}

/// A packed result is computed from one packed operand, or from two scalars of which the first supplies the
/// high half.
void execute_conversion(warp_state& warp, const micro_op& op) {
    const auto spec = std::bit_cast<conversion_spec>(op.immediate);
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const u64 first = get_register_width(spec.source_type) == register_width::bits64
                              ? warp.read_lane<u64>(op.inputs[0], lane)
                              : warp.read_lane<u32>(op.inputs[0], lane);
        u64 result = 0;
        if (is_packed(spec.target_type)) {
            const u64 high = is_packed(spec.source_type)
                                 ? first >> float_format::from_type(spec.source_type).get_bit_count()
                                 : first;
            const u64 low = is_packed(spec.source_type) ? first : warp.read_lane<u32>(op.inputs[1], lane);
            result = convert_element(high, spec)
                         << float_format::from_type(spec.target_type).get_bit_count() |
                     convert_element(low, spec);
        } else {
            result = convert_element(first, spec);
        }
        if (get_register_width(spec.target_type) == register_width::bits64) {
            warp.get_lanes<u64>(op.output)[lane] = result;
        } else {
            warp.get_lanes<u32>(op.output)[lane] = static_cast<u32>(result);
        }
    }
}

using all_integer_types = type_list<u8, u16, u32, u64, s8, s16, s32, s64>;

template <class To>
constexpr auto cast_to = []<class From>(From value) { return static_cast<To>(value); };

template <class To, class Types>
op_handler select_cast_handler(type source_type) {
    return Types::template select_handler<dispatch_mode::simd, std::remove_const_t<decltype(cast_to<To>)>>(
               source_type)
        .handler;
}

/// Returns a handler that performs a C++ cast, or null if a cast would not produce the same result.
op_handler find_native_cast(const conversion_spec& spec) {
    if (spec.saturate || spec.flush_subnormals || spec.apply_relu || spec.round_to_integer ||
        spec.mode != rounding_mode::nearest_even)
        return nullptr;
    if (spec.source_type == type::f32 && spec.target_type == type::f64)
        return select_cast_handler<double, type_list<float>>(spec.source_type);
    if (spec.source_type == type::f64 && spec.target_type == type::f32)
        return select_cast_handler<float, type_list<double>>(spec.source_type);
    if (is_float(spec.source_type)) return nullptr;
    switch (spec.target_type) {
        case type::u32: return select_cast_handler<u32, all_integer_types>(spec.source_type);
        case type::s32: return select_cast_handler<s32, all_integer_types>(spec.source_type);
        case type::u64:
        case type::s64: return select_cast_handler<u64, all_integer_types>(spec.source_type);
        case type::f32: return select_cast_handler<float, all_integer_types>(spec.source_type);
        case type::f64: return select_cast_handler<double, all_integer_types>(spec.source_type);
        default: return nullptr;
    }
}

void decode_cvt(instruction_decoder& decoder) {
    const type target_type = decoder.take_type();
    const type source_type = decoder.take_type();
    require_match(target_type != type::pred && source_type != type::pred &&
                  (is_packed(target_type) || !is_packed(source_type)));
    require_match(!is_packed(target_type) || source_type == type::f32 || is_packed(source_type));
    const auto integer_rounding = decoder.take_modifier_from({"rni", "rzi", "rmi", "rpi"});
    const rounding_mode mode = integer_rounding
                                   ? static_cast<rounding_mode>(*integer_rounding)
                                   : take_rounding_mode(decoder).value_or(rounding_mode::nearest_even);
    const conversion_spec spec{target_type,
                               source_type,
                               mode,
                               integer_rounding.has_value(),
                               decoder.take_modifier("ftz"),
                               decoder.take_modifier("sat"),
                               decoder.take_modifier("relu"),
                               decoder.take_modifier("satfinite")};

    const std::array operand_types{source_type, source_type};
    const op_handler native_cast = find_native_cast(spec);
    const std::size_t operand_count = is_packed(target_type) && !is_packed(source_type) ? 2 : 1;
    emit_simple_op(decoder, {native_cast != nullptr ? native_cast : execute_conversion, target_type,
                             std::span{operand_types}.first(operand_count)});
    decoder.builder.output.ops.back().immediate = std::bit_cast<u64>(spec);
}

/// Decodes cvt.pack, which saturates a and b to `Bits` bits each, and fills the remaining high bits from c.
template <u32 Bits, bool IsSigned>
void decode_pack(instruction_decoder& decoder) {
    constexpr auto pack = [](s32 a, s32 b, u32 c) {
        const auto saturate_field = [](s32 value) {
            return static_cast<u64>(clamp_to_bits(value, Bits, IsSigned)) & ((1U << Bits) - 1);
        };
        return static_cast<u32>((u64{c} << Bits | saturate_field(a)) << Bits | saturate_field(b));
    };
    decoder.ignore_modifiers({"b32"});
    const std::array<register_slot, 4> inputs{
        decoder.decode_source(1, type::s32), decoder.decode_source(2, type::s32),
        Bits == 16 ? decoder.get_constant_slot(0) : decoder.decode_source(3, type::b32)};
    decoder.emit_op(make_lanewise_handler(pack), decoder.decode_destination(0, type::b32), inputs);
}

// clang-format off
constexpr decode_rule conversion_table[] = {
    {"cvt.pack.sat.u16.s32", decode_pack<16, false>}, {"cvt.pack.sat.s16.s32", decode_pack<16, true>},
    {"cvt.pack.sat.u8.s32", decode_pack<8, false>},   {"cvt.pack.sat.s8.s32", decode_pack<8, true>},
    {"cvt.pack.sat.u4.s32", decode_pack<4, false>},   {"cvt.pack.sat.s4.s32", decode_pack<4, true>},
    {"cvt.pack.sat.u2.s32", decode_pack<2, false>},   {"cvt.pack.sat.s2.s32", decode_pack<2, true>},
    {"cvt", decode_cvt},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_conversion_rules() { return conversion_table; }

}  // namespace custody::mock::ptx
