#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

constexpr u64 make_low_mask(u32 count) noexcept { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

template <class T>
constexpr T shift_left(T a, u32 count) noexcept {
    return static_cast<T>(count < bit_count_v<T> ? to_wrapping(a) << (count % bit_count_v<T>) : 0);
}
template <class T>
constexpr T shift_right(T a, u32 count) noexcept {
    return static_cast<T>(
        count < bit_count_v<T> || std::is_signed_v<T> ? a >> std::min(count, bit_count_v<T> - 1) : 0);
}

template <class T>
constexpr T reverse_bits(T a) noexcept {
    T reversed = 0;
    for (u32 i = 0; i < bit_count_v<T>; ++i) reversed = reversed << 1 | (a >> i & 1);
    return reversed;
}

/// Returns the index of the highest bit that differs from the sign, or all ones if there is none.
template <class T>
constexpr u32 find_highest_non_sign_bit(T a) noexcept {
    return bit_count_v<T> - 1 -
           static_cast<u32>(std::countl_zero(to_wrapping(std::cmp_less(a, 0) ? static_cast<T>(~a) : a)));
}

template <class T>
constexpr T extract_field(T a, u32 position, u32 length) noexcept {
    position &= 0xff;
    length &= 0xff;
    const auto field = static_cast<T>(to_wrapping(shift_right(a, position)) & make_low_mask(length));
    const u32 unused_bits = bit_count_v<T> - std::min(length, bit_count_v<T>);
    return shift_right(shift_left(field, unused_bits), unused_bits);
}

template <class T>
constexpr T insert_field(T field, T base, u32 position, u32 length) noexcept {
    const T field_mask = shift_left(static_cast<T>(make_low_mask(length & 0xff)), position & 0xff);
    return (base & ~field_mask) | (shift_left(field, position & 0xff) & field_mask);
}

template <class T>
constexpr T extend_low_bits(T a, u32 length) noexcept {
    return length >= 32 ? a : extract_field(a, 0, length);
}

constexpr u32 find_nth_set_bit(u32 mask, u32 base, s32 offset) noexcept {
    if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
    s64 remaining = offset > 0 ? s64{offset} : -s64{offset};
    const u32 direction = offset > 0 ? 1 : ~0U;
    for (u32 position = base; position < 32; position += direction) {
        if ((mask >> position & 1) != 0 && --remaining == 0) return position;
    }
    return ~0U;
}

/// Each nibble of `selectors` selects a byte of b:a. If the nibble's high bit is set, it replicates that
/// byte's sign instead.
constexpr u32 permute_bytes(u32 a, u32 b, u32 selectors) noexcept {
    u32 result = 0;
    for (u32 i = 0; i < 4; ++i, selectors >>= 4) {
        const auto byte = static_cast<s8>((u64{b} << 32 | a) >> 8 * (selectors & 7));
        result |= u32{static_cast<u8>((selectors & 8) != 0 ? byte >> 7 : byte)} << 8 * i;
    }
    return result;
}

/// A `prmt` mode is four 16-bit sets of selectors, indexed by the low two bits of c.
template <u64 SelectorSets>
constexpr auto permute_mode =
    [](u32 a, u32 b, u32 c) { return permute_bytes(a, b, static_cast<u32>(SelectorSets >> 16 * (c & 3))); };

constexpr u32 apply_truth_table(u32 a, u32 b, u32 c, u32 table) noexcept {
    u32 result = 0;
    for (u32 row = 0; row < 8; ++row) {
        if ((table >> row & 1) != 0)
            result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
}

constexpr u32 funnel_shift_left(u32 a, u32 b, u32 count) noexcept {
    return static_cast<u32>((u64{b} << 32 | a) << count >> 32);
}
constexpr u32 funnel_shift_right(u32 a, u32 b, u32 count) noexcept {
    return static_cast<u32>((u64{b} << 32 | a) >> count);
}
constexpr u32 make_bit_mask(u32 position, u32 length) noexcept {
    return shift_left(static_cast<u32>(make_low_mask(length)), position);
}

/// A predicate is one mask for the whole warp, so logic on predicates needs no loop over the lanes.
template <class Function, std::size_t OperandCount>
void decode_predicate_logic(instruction_decoder& decoder) {
    constexpr std::array<type, OperandCount> operand_types{};
    static_assert(operand_types[0] == type::pred);
    const auto handler = [](warp_state& warp, const micro_op& op) {
        if constexpr (OperandCount == 1) {
            warp.write_register(op.output, Function{}(warp.get_predicate(op.inputs[0])));
        } else {
            warp.write_register(
                op.output, Function{}(warp.get_predicate(op.inputs[0]), warp.get_predicate(op.inputs[1])));
        }
    };
    emit_simple_op(decoder, {handler, type::pred, operand_types});
}

using bit32_64_types = type_list<u32, u64>;

// clang-format off
constexpr decode_rule bit_table[] = {
    {"and.pred", decode_predicate_logic<std::bit_and<>, 2>},
    {"or.pred", decode_predicate_logic<std::bit_or<>, 2>},
    {"xor.pred", decode_predicate_logic<std::bit_xor<>, 2>},
    {"not.pred", decode_predicate_logic<std::bit_not<>, 1>},
    {"and", make_rule<bit_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return static_cast<T>(a & b);
    })},
    {"or", make_rule<bit_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return static_cast<T>(a | b);
    })},
    {"xor", make_rule<bit_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return static_cast<T>(a ^ b);
    })},
    {"not", make_rule<bit_types>([]<class T>(T a) { return static_cast<T>(~a); })},
    {"cnot", make_rule<bit_types>([]<class T>(T a) { return static_cast<T>(a == 0); })},
    {"lop3.b32", make_fixed_type_rule([](u32 a, u32 b, u32 c, u32 table) {
        return apply_truth_table(a, b, c, table);
    })},
    {"shl", make_rule<bit_types, dispatch_mode::simd>([]<class T>(T a, u32 count) {
        return shift_left(a, count);
    })},
    {"shr", make_rule<integer_types, dispatch_mode::simd>([]<class T>(T a, u32 count) {
        return shift_right(a, count);
    })},
    {"shf.l.wrap.b32", make_fixed_type_rule([](u32 a, u32 b, u32 count) {
        return funnel_shift_left(a, b, count & 31);
    })},
    {"shf.r.wrap.b32", make_fixed_type_rule([](u32 a, u32 b, u32 count) {
        return funnel_shift_right(a, b, count & 31);
    })},
    {"shf.l.clamp.b32", make_fixed_type_rule([](u32 a, u32 b, u32 count) {
        return funnel_shift_left(a, b, std::min(count, 32U));
    })},
    {"shf.r.clamp.b32", make_fixed_type_rule([](u32 a, u32 b, u32 count) {
        return funnel_shift_right(a, b, std::min(count, 32U));
    })},
    {"popc", make_rule<bit32_64_types>([]<class T>(T a) { return static_cast<u32>(std::popcount(a)); })},
    {"clz", make_rule<bit32_64_types>([]<class T>(T a) { return static_cast<u32>(std::countl_zero(a)); })},
    {"brev", make_rule<bit32_64_types>([]<class T>(T a) { return reverse_bits(a); })},
    {"bfind.shiftamt", make_rule<integer32_64_types>([]<class T>(T a) {
        return find_highest_non_sign_bit(a) == ~0U ? ~0U : bit_count_v<T> - 1 - find_highest_non_sign_bit(a);
    })},
    {"bfind", make_rule<integer32_64_types>([]<class T>(T a) { return find_highest_non_sign_bit(a); })},
    {"fns.b32", make_fixed_type_rule([](u32 mask, u32 base, s32 offset) {
        return find_nth_set_bit(mask, base, offset);
    })},
    {"bfe", make_rule<integer32_64_types>([]<class T>(T a, u32 position, u32 length) {
        return extract_field(a, position, length);
    })},
    {"bfi", make_rule<bit32_64_types>([]<class T>(T a, T b, u32 position, u32 length) {
        return insert_field(a, b, position, length);
    })},
    {"szext.clamp", make_rule<integer32_types>([]<class T>(T a, u32 length) {
        return extend_low_bits(a, length);
    })},
    {"szext.wrap", make_rule<integer32_types>([]<class T>(T a, u32 length) {
        return extend_low_bits(a, length & 31);
    })},
    {"bmsk.clamp.b32", make_fixed_type_rule([](u32 position, u32 length) {
        return make_bit_mask(position, length);
    })},
    {"bmsk.wrap.b32", make_fixed_type_rule([](u32 position, u32 length) {
        return make_bit_mask(position & 31, length & 31);
    })},
    {"prmt.b32", make_fixed_type_rule([](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); })},
    {"prmt.b32.f4e", make_fixed_type_rule(permute_mode<0x6543'5432'4321'3210>)},
    {"prmt.b32.b4e", make_fixed_type_rule(permute_mode<0x0123'7012'6701'5670>)},
    {"prmt.b32.rc8", make_fixed_type_rule(permute_mode<0x3333'2222'1111'0000>)},
    {"prmt.b32.ecl", make_fixed_type_rule(permute_mode<0x3333'3222'3211'3210>)},
    {"prmt.b32.ecr", make_fixed_type_rule(permute_mode<0x3210'2210'1110'0000>)},
    {"prmt.b32.rc16", make_fixed_type_rule(permute_mode<0x3232'1010'3232'1010>)},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_bit_rules() { return bit_table; }

}  // namespace custody::mock::ptx
