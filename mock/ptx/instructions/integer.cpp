#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

/// The integer type with twice the width and the same signedness as `T`.
template <class T>
using double_width = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, s32, std::conditional_t<sizeof(T) == 4, s64, s128>>,
    std::conditional_t<sizeof(T) == 2, u32, std::conditional_t<sizeof(T) == 4, u64, u128>>>;

template <class T>
constexpr T wrapping_add(T a, T b) noexcept {
    return static_cast<T>(to_wrapping(a) + to_wrapping(b));
}
template <class T>
constexpr T wrapping_subtract(T a, T b) noexcept {
    return static_cast<T>(to_wrapping(a) - to_wrapping(b));
}
template <class T>
constexpr T multiply_low(T a, T b) noexcept {
    return static_cast<T>(to_wrapping(a) * to_wrapping(b));
}
template <class T>
constexpr double_width<T> multiply_wide(T a, T b) noexcept {
    return double_width<T>{a} * double_width<T>{b};
}
template <class T>
constexpr T multiply_high(T a, T b) noexcept {
    return static_cast<T>(multiply_wide(a, b) >> bit_count_v<T>);
}

template <class T>
constexpr s64 multiply_24_bit(T a, T b) noexcept {
    const auto extend_24_bit = [](T value) { return s64{static_cast<T>(to_wrapping(value) << 8) >> 8}; };
    return extend_24_bit(a) * extend_24_bit(b);
}

// Division by zero returns all ones, as it does on the hardware.
template <class T>
constexpr T divide_integers(T a, T b) noexcept {
    if (b == 0) return static_cast<T>(-1);
    return std::is_signed_v<T> && b == static_cast<T>(-1) ? wrapping_subtract(T{}, a) : static_cast<T>(a / b);
}
template <class T>
constexpr T compute_remainder(T a, T b) noexcept {
    return b == 0 ? static_cast<T>(-1) : wrapping_subtract(a, multiply_low(divide_integers(a, b), b));
}

/// Returns a decode function for the .u16x2 and .s16x2 forms of the binary function `Function`.
template <class Function>
constexpr auto make_packed_rule(Function /*unused*/) noexcept {
    return +[](instruction_decoder& decoder) {
        using packed_function = decltype([]<class T>(u32 a, u32 b) {
            const auto compute_half = [&](u32 shift) {
                return u32{static_cast<u16>(
                           Function{}(static_cast<T>(a >> shift), static_cast<T>(b >> shift)))}
                       << shift;
            };
            return compute_half(0) | compute_half(16);
        });
        const bool is_unsigned = decoder.take_type({type::u16x2, type::s16x2}) == type::u16x2;
        emit_simple_op(decoder, is_unsigned
                                    ? make_typed_handler<dispatch_mode::scalar, packed_function, u16>()
                                    : make_typed_handler<dispatch_mode::scalar, packed_function, s16>());
    };
}

/// Returns `sum` plus the dot product of the elements of `a` and the bytes of `b`, starting at `first_byte`.
template <class A, class B>
u32 compute_dot_product(u32 a, u32 b, u32 sum, u32 first_byte) noexcept {
    for (u32 i = 0; i < 4 / sizeof(A); ++i)
        sum += static_cast<u32>(static_cast<A>(a >> (i * bit_count_v<A>)) *
                                static_cast<B>(b >> (8 * (first_byte + i))));
    return sum;
}

template <class Unsigned, u32 FirstByte>
void decode_dot_product(instruction_decoder& decoder) {
    constexpr auto dot = []<class A, class B>(u32 a, u32 b, u32 c) {
        return compute_dot_product<A, B>(a, b, c, FirstByte);
    };
    using dot_function = std::remove_const_t<decltype(dot)>;
    using Signed = std::make_signed_t<Unsigned>;
    const bool a_is_signed = decoder.take_type({type::u32, type::s32}) == type::s32;
    const bool b_is_signed = decoder.take_type({type::u32, type::s32}) == type::s32;
    constexpr auto scalar = dispatch_mode::scalar;
    emit_simple_op(decoder, a_is_signed
                                ? (b_is_signed ? make_typed_handler<scalar, dot_function, Signed, s8>()
                                               : make_typed_handler<scalar, dot_function, Signed, u8>())
                                : (b_is_signed ? make_typed_handler<scalar, dot_function, Unsigned, s8>()
                                               : make_typed_handler<scalar, dot_function, Unsigned, u8>()));
}

enum class carry_operation : u8 { add, subtract, multiply_add };

/// The hardware subtracts by adding the complement, so its carry flag is the inverse of a borrow. NVIDIA's
/// 128-bit division relies on that, although the ISA describes a borrow.
template <carry_operation Kind, class T>
constexpr u128 add_with_carry(T a, T b, u32 carry) noexcept {
    return u128{a} + (Kind == carry_operation::subtract ? static_cast<T>(~b) : b) + carry;
}

/// Decodes add.cc, addc and the corresponding forms of sub and mad. A mnemonic that ends in "c" reads the
/// carry flag, and .cc writes it.
template <carry_operation Kind, bool ReadsCarry>
void decode_with_carry(instruction_decoder& decoder) {
    constexpr auto compute_result = []<class T>(T a, T b, u32 carry) {
        return static_cast<T>(add_with_carry<Kind>(a, b, carry));
    };
    constexpr auto compute_carry = []<class T>(T a, T b, u32 carry) {
        return static_cast<u32>(add_with_carry<Kind>(a, b, carry) >> bit_count_v<T>) & 1;
    };
    const bool writes_carry = decoder.take_modifier("cc");
    require_match(ReadsCarry || writes_carry);
    const type value_type = decoder.take_type({type::u32, type::s32, type::u64, type::s64});
    const bool is_64_bit = get_register_width(value_type) == register_width::bits64;

    std::array<register_slot, 4> inputs{
        decoder.decode_source(1, value_type), decoder.decode_source(2, value_type),
        ReadsCarry ? decoder.builder.get_carry_slot()
                   : decoder.get_constant_slot(Kind == carry_operation::subtract ? 1 : 0)};
    if constexpr (Kind == carry_operation::multiply_add) {
        using high = decltype([]<class T>(T a, T b) { return multiply_high(a, b); });
        using low = decltype([]<class T>(T a, T b) { return multiply_low(a, b); });
        const auto multiply =
            decoder.take_modifier_from({"hi", "lo"}) == 0U
                ? integer32_64_types::select_handler<dispatch_mode::scalar, high>(value_type)
                : integer32_64_types::select_handler<dispatch_mode::scalar, low>(value_type);
        inputs[0] = decoder.emit_to_temporary(multiply.handler, get_register_width(value_type), inputs);
        inputs[1] = decoder.decode_source(3, value_type);
    }
    const register_slot result = decoder.emit_to_temporary(
        is_64_bit ? make_lanewise_handler<u64>(compute_result) : make_lanewise_handler<u32>(compute_result),
        get_register_width(value_type), inputs);
    if (writes_carry)
        decoder.emit_op(
            is_64_bit ? make_lanewise_handler<u64>(compute_carry) : make_lanewise_handler<u32>(compute_carry),
            decoder.builder.get_carry_slot(), inputs);
    decoder.emit_move(decoder.decode_destination(0, value_type), result, get_register_width(value_type));
}

constexpr auto add_integers = []<class T>(T a, T b) { return wrapping_add(a, b); };
constexpr auto minimum = []<class T>(T a, T b) -> T { return std::min(a, b); };
constexpr auto maximum = []<class T>(T a, T b) -> T { return std::max(a, b); };
constexpr auto minimum_relu = []<class T>(T a, T b) -> T { return std::max(T{}, std::min(a, b)); };
constexpr auto maximum_relu = []<class T>(T a, T b) -> T { return std::max(T{}, std::max(a, b)); };
using widenable_types = type_list<u16, u32, s16, s32>;

// clang-format off
constexpr decode_rule integer_table[] = {
    {"add", make_rule<integer_types, dispatch_mode::simd>(add_integers)},
    {"add", make_packed_rule(add_integers)},
    {"add.sat.s32", make_fixed_type_rule([](s32 a, s32 b) { return saturate<s32>(s64{a} + b); })},
    {"sub", make_rule<integer_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return wrapping_subtract(a, b);
    })},
    {"sub.sat.s32", make_fixed_type_rule([](s32 a, s32 b) { return saturate<s32>(s64{a} - b); })},
    {"mul.lo", make_rule<integer_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return multiply_low(a, b);
    })},
    {"mul.hi", make_rule<integer_types>([]<class T>(T a, T b) { return multiply_high(a, b); })},
    {"mul.wide", make_rule<widenable_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return multiply_wide(a, b);
    })},
    {"mad.lo", make_rule<integer_types, dispatch_mode::simd>([]<class T>(T a, T b, T c) {
        return wrapping_add(multiply_low(a, b), c);
    })},
    {"mad.hi", make_rule<integer_types>([]<class T>(T a, T b, T c) {
        return wrapping_add(multiply_high(a, b), c);
    })},
    {"mad.hi.sat.s32", make_fixed_type_rule([](s32 a, s32 b, s32 c) {
        return saturate<s32>(s64{multiply_high(a, b)} + c);
    })},
    {"mad.wide", make_rule<widenable_types>([]<class T>(T a, T b, double_width<T> c) {
        return wrapping_add(multiply_wide(a, b), c);
    })},
    {"mul24.lo", make_rule<integer32_types>([]<class T>(T a, T b) {
        return static_cast<T>(multiply_24_bit(a, b));
    })},
    {"mul24.hi", make_rule<integer32_types>([]<class T>(T a, T b) {
        return static_cast<T>(multiply_24_bit(a, b) >> 16);
    })},
    {"mad24.lo", make_rule<integer32_types>([]<class T>(T a, T b, T c) {
        return static_cast<T>(multiply_24_bit(a, b) + c);
    })},
    {"mad24.hi", make_rule<integer32_types>([]<class T>(T a, T b, T c) {
        return static_cast<T>((multiply_24_bit(a, b) >> 16) + c);
    })},
    {"mad24.hi.sat.s32", make_fixed_type_rule([](s32 a, s32 b, s32 c) {
        return saturate<s32>((multiply_24_bit(a, b) >> 16) + c);
    })},
    {"sad", make_rule<integer_types>([]<class T>(T a, T b, T c) {
        return wrapping_add(wrapping_subtract(std::max(a, b), std::min(a, b)), c);
    })},
    {"div", make_rule<integer_types>([]<class T>(T a, T b) { return divide_integers(a, b); })},
    {"rem", make_rule<integer_types>([]<class T>(T a, T b) { return compute_remainder(a, b); })},
    {"abs", make_rule<signed_integer_types>([]<class T>(T a) {
        return a < 0 ? wrapping_subtract(T{}, a) : a;
    })},
    {"neg", make_rule<signed_integer_types>([]<class T>(T a) { return wrapping_subtract(T{}, a); })},
    {"min", make_rule<integer_types>(minimum)},
    {"min", make_packed_rule(minimum)},
    {"min.relu", make_rule<type_list<s32>>(minimum_relu)},
    {"min.relu", make_packed_rule(minimum_relu)},
    {"max", make_rule<integer_types>(maximum)},
    {"max", make_packed_rule(maximum)},
    {"max.relu", make_rule<type_list<s32>>(maximum_relu)},
    {"max.relu", make_packed_rule(maximum_relu)},
    {"dp4a", decode_dot_product<u8, 0>},
    {"dp2a.lo", decode_dot_product<u16, 0>},
    {"dp2a.hi", decode_dot_product<u16, 2>},
    {"add", decode_with_carry<carry_operation::add, false>},
    {"addc", decode_with_carry<carry_operation::add, true>},
    {"sub", decode_with_carry<carry_operation::subtract, false>},
    {"subc", decode_with_carry<carry_operation::subtract, true>},
    {"mad", decode_with_carry<carry_operation::multiply_add, false>},
    {"madc", decode_with_carry<carry_operation::multiply_add, true>},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_integer_rules() { return integer_table; }

}  // namespace custody::mock::ptx
