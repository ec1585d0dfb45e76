// Half-precision and bfloat16 arithmetic, scalar and packed. Each result is computed in double precision and
// rounded once.
#include "ptx/instructions/float_format.hpp"
#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

using half_function = double (*)(double, double, double);

enum half_flag : u8 { ftz_flag = 1, sat_flag = 2, relu_flag = 4, nan_flag = 8, xorsign_flag = 16 };

/// `op.target` is the type, and `op.immediate` a combination of `half_flag` values.
void execute_half(warp_state& warp, const micro_op& op) {
    const auto value_type = static_cast<type>(op.target);
    const float_format format = float_format::from_type(value_type);
    const auto has_flag = [&](half_flag flag) { return (op.immediate & flag) != 0; };
    const auto compute_element = [&](unsigned lane, u32 shift) {
        const auto read_input = [&](std::size_t index) {
            const u64 bits = warp.read_lane<u32>(op.inputs[index], lane) >> shift & 0xffff;
            return format.decode(has_flag(ftz_flag) ? format.flush_subnormal(bits) : bits);
        };
        const double a = read_input(0);
        const double b = read_input(1);
        const auto compute = op.get_inner_function<half_function>();
        double value = has_flag(xorsign_flag) ? std::copysign(compute(std::abs(a), std::abs(b), 0),
                                                              std::signbit(a) == std::signbit(b) ? 1 : -1)
                                              : compute(a, b, read_input(2));
        if (has_flag(nan_flag) && std::isunordered(a, b)) value = a + b;
        if (has_flag(sat_flag)) value = clamp_to_unit(value);
        if (has_flag(relu_flag) && value <= 0) value = 0;
        return static_cast<u32>(has_flag(ftz_flag) ? format.encode_ftz(value) : format.encode(value))
               << shift;
    };
    for (const unsigned lane : set_bit_range{warp.exec_mask})
        warp.get_lanes<u32>(op.output)[lane] =
            compute_element(lane, 0) | (is_packed(value_type) ? compute_element(lane, 16) : 0);
}

template <std::size_t OperandCount, half_function Function>
void decode_half(instruction_decoder& decoder) {
    const type value_type = decoder.take_type({type::f16, type::f16x2, type::bf16, type::bf16x2});
    decoder.ignore_modifiers({"rn", "approx", "abs"});
    u64 flags = 0;
    u64 flag = 1;
    for (const std::string_view modifier : {"ftz", "sat", "relu", "NaN", "xorsign"})
        flags |= std::exchange(flag, flag * 2) * u64{decoder.take_modifier(modifier)};
    require_match(decoder.get_operand_count() == 1 + OperandCount);
    std::array<register_slot, 4> inputs{};
    for (std::size_t i = 0; i < 3; ++i)
        inputs[i] =
            i < OperandCount ? decoder.decode_source(1 + i, value_type) : decoder.get_constant_slot(0);
    decoder.emit_op(execute_half, decoder.decode_destination(0, value_type), inputs)
        .set_immediate(flags)
        .set_inner_function(Function)
        .target = static_cast<u32>(value_type);
}

/// Returns `a + b`, rounded to an odd significand if inexact, so that rounding it again equals rounding the
/// exact sum once.
double add_rounding_to_odd(double a, double b) noexcept {
    const double sum = a + b;
    const double b_part = sum - a;
    const double rounding_error = (a - (sum - b_part)) + (b - b_part);
    if (!std::isfinite(sum) || rounding_error == 0 || (std::bit_cast<u64>(sum) & 1) != 0) return sum;
    return std::nextafter(sum, rounding_error * std::numeric_limits<double>::infinity());
}

// NOLINTBEGIN(readability-named-parameter)
double half_add(double a, double b, double) noexcept { return add_rounding_to_odd(a, b); }
double half_subtract(double a, double b, double) noexcept { return add_rounding_to_odd(a, -b); }
double half_multiply(double a, double b, double) noexcept { return a * b; }
double half_fma(double a, double b, double c) noexcept { return add_rounding_to_odd(a * b, c); }
double half_negate(double a, double, double) noexcept { return -a; }
double half_abs(double a, double, double) noexcept { return std::abs(a); }
double half_min(double a, double b, double) noexcept { return select_min_max<false>(a, b); }
double half_max(double a, double b, double) noexcept { return select_min_max<true>(a, b); }
double half_tanh(double a, double, double) noexcept { return std::tanh(a); }
double half_exp2(double a, double, double) noexcept { return std::exp2(a); }
// NOLINTEND(readability-named-parameter)

// clang-format off
constexpr decode_rule half_table[] = {
    {"add", decode_half<2, half_add>},
    {"sub", decode_half<2, half_subtract>},
    {"mul", decode_half<2, half_multiply>},
    {"fma", decode_half<3, half_fma>},
    {"neg", decode_half<1, half_negate>},
    {"abs", decode_half<1, half_abs>},
    {"min", decode_half<2, half_min>},
    {"max", decode_half<2, half_max>},
    {"tanh", decode_half<1, half_tanh>},
    {"ex2", decode_half<1, half_exp2>},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_half_rules() { return half_table; }

}  // namespace custody::mock::ptx
