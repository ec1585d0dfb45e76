// Single- and double-precision arithmetic, using the host's IEEE operations. The approximate instructions
// return the correctly rounded result, which differs from a GPU's by no more than the ISA's error bound.
#include "ptx/instructions/float_format.hpp"
#include "ptx/instructions/lanewise.hpp"

#include <cfenv>

namespace custody::mock::ptx {
namespace {

/// Runs the op's inner handler in the host rounding mode `op.immediate`.
void execute_with_rounding(warp_state& warp, const micro_op& op) {
    std::fesetround(static_cast<int>(op.immediate));
    op.get_inner_function<op_handler>()(warp, op);
    std::fesetround(FE_TONEAREST);
}

/// Emits an instruction of the form `d, a, b, ...` that accepts a rounding mode, .ftz and .sat.
void emit_arithmetic(instruction_decoder& decoder, const typed_handler& selected) {
    constexpr std::array host_modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    constexpr auto clamp = []<class T>(T value) { return clamp_to_unit(value); };
    const unsigned mode = decoder.take_modifier_from({"rn", "rz", "rm", "rp"}).value_or(0);
    const bool flush_subnormals = decoder.take_modifier("ftz");
    const bool saturate_result = decoder.take_modifier("sat");
    require_match(decoder.get_operand_count() == 1 + selected.operand_types.size());

    auto inputs = decode_sources(decoder, selected.operand_types);
    for (std::size_t i = 0; flush_subnormals && i < selected.operand_types.size(); ++i)
        inputs[i] = emit_flush_subnormal(decoder, inputs[i], selected.operand_types[i]);
    const register_slot result = decoder.decode_destination(0, selected.result_type);
    decoder.emit_op(mode == 0 ? selected.handler : execute_with_rounding, result, inputs)
        .set_immediate(static_cast<u64>(host_modes[mode]))
        .set_inner_function(selected.handler);
    if (flush_subnormals)
        decoder.emit_move(result, emit_flush_subnormal(decoder, result, selected.result_type),
                          get_register_width(selected.result_type));
    if (saturate_result)
        decoder.emit_op(selected.result_type == type::f64 ? make_lanewise_handler<double>(clamp)
                                                          : make_lanewise_handler<float>(clamp),
                        result, {result});
}

/// Returns a decode function for an .f32 or .f64 instruction that `Function` computes.
template <class Types = float_types, dispatch_mode Dispatch = dispatch_mode::scalar, class Function>
constexpr auto make_float_rule(Function /*unused*/) noexcept {
    return +[](instruction_decoder& decoder) {
        emit_arithmetic(decoder, Types::template select_handler<Dispatch, Function>(
                                     decoder.take_type({type::f32, type::f64})));
    };
}

/// Returns a decode function for a single-precision instruction that `Function` computes in double precision.
template <class Function>
constexpr auto make_approx_rule(Function /*unused*/) noexcept {
    return make_float_rule<type_list<float>>(
        []<class T>(T a) { return canonicalize_nan(static_cast<T>(Function{}(double{a}))); });
}

template <class T>
T make_quiet_nan(T nan) noexcept {
    return canonicalize_nan(nan + nan);
}

/// Returns `computed` with a GPU's choice of NaN. Double-precision arithmetic propagates the first NaN in
/// `operands`, whereas the host's choice depends on its compiler.
template <class T, class... Operands>
T propagate_nan(T computed, Operands... operands) noexcept {
    if constexpr (std::is_same_v<T, double>) {
        if (std::isnan(computed)) [[unlikely]] {
            for (const double input : {operands...}) {
                if (std::isnan(input)) return make_quiet_nan(input);
            }
            return std::bit_cast<double>(0xfff8'0000'0000'0000);
        }
    }
    return canonicalize_nan(computed);
}

template <bool IsMaximum, bool PropagatesNan, bool XorsSigns>
constexpr auto min_max_function = []<class T>(T a, T b) {
    const T sign = std::signbit(a) == std::signbit(b) ? 1 : -1;
    const T selected = XorsSigns ? std::copysign(select_min_max<IsMaximum>(std::abs(a), std::abs(b)), sign)
                                 : select_min_max<IsMaximum>(a, b);
    return propagate_nan(PropagatesNan && std::isunordered(a, b) ? a + b : selected, b, a);
};

/// Returns a decode function that uses only the high 32 bits of the operand and result, as the two
/// instructions that seed a Newton iteration do.
template <class Function>
constexpr auto make_high_word_rule(Function /*unused*/) noexcept {
    return make_float_rule<type_list<double>>([]<class T>(T a) {
        const auto clear_low_word = [](double value) {
            return std::bit_cast<double>(std::bit_cast<u64>(value) >> 32 << 32);
        };
        const double result = flush_subnormal(Function{}(flush_subnormal(clear_low_word(a))));
        return clear_low_word(std::isnan(result) ? std::bit_cast<double>(~u64{0} >> 1) : result);
    });
}

constexpr float underflow_scale = 0x1p32F;

/// Implements .ftz for a result: flushes it if it would be subnormal with an unbounded exponent, even if
/// gradual underflow rounded it up to the smallest normal number. `scaled_result` is the same computation
/// multiplied by `underflow_scale`.
float flush_if_tiny(float result, float scaled_result) noexcept {
    return std::abs(result) <= std::numeric_limits<float>::min() &&
                   std::abs(scaled_result) < std::numeric_limits<float>::min() * underflow_scale
               ? std::copysign(0.0F, result)
               : canonicalize_nan(result);
}

/// Returns a decode function that matches only the .ftz.f32 form of an instruction.
template <class Function>
constexpr auto make_ftz_rule(Function /*unused*/) noexcept {
    return +[](instruction_decoder& decoder) {
        require_match(decoder.current_instruction.opcode.find(".ftz") != std::string_view::npos);
        make_float_rule<type_list<float>>(Function{})(decoder);
    };
}

constexpr auto fused_multiply_add_ftz = []<class T>(T a, T b, T c) {
    return flush_if_tiny(std::fma(a, b, c), std::fma(a * underflow_scale, b, c * underflow_scale));
};
constexpr auto fused_multiply_add = []<class T>(T a, T b, T c) {
    return propagate_nan(std::fma(a, b, c), b, c, a);
};
constexpr auto divide = []<class T>(T a, T b) { return propagate_nan(a / b, a, b); };
constexpr auto reciprocal = []<class T>(T a) { return propagate_nan(1 / a, a); };
constexpr auto square_root = []<class T>(T a) { return propagate_nan(std::sqrt(a), a); };
constexpr auto reciprocal_square_root = []<class T>(T a) {
    return propagate_nan(static_cast<T>(1 / std::sqrt(double{a})), a);
};
using f32_only = type_list<float>;

// clang-format off
constexpr decode_rule float_table[] = {
    {"add", make_float_rule<float_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return propagate_nan(a + b, b, a);
    })},
    {"sub", make_float_rule<float_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return propagate_nan(a - b, b, a);
    })},
    {"mul", make_ftz_rule([]<class T>(T a, T b) { return flush_if_tiny(a * b, a * underflow_scale * b); })},
    {"mul", make_float_rule<float_types, dispatch_mode::simd>([]<class T>(T a, T b) {
        return propagate_nan(a * b, b, a);
    })},
    {"fma", make_ftz_rule(fused_multiply_add_ftz)},
    {"fma", make_float_rule<float_types, dispatch_mode::simd>(fused_multiply_add)},
    {"mad", make_ftz_rule(fused_multiply_add_ftz)},
    {"mad", make_float_rule<float_types, dispatch_mode::simd>(fused_multiply_add)},
    {"div.approx", make_float_rule<f32_only>([]<class T>(T a, T b) {
        return canonicalize_nan(std::abs(b) > 0x1p126F ? a * std::copysign(T{}, b) : a / b);
    })},
    {"div.full", make_float_rule<f32_only>(divide)},
    {"div", make_ftz_rule([]<class T>(T a, T b) { return flush_if_tiny(a / b, a * underflow_scale / b); })},
    {"div", make_float_rule(divide)},
    {"rcp.approx", make_float_rule<f32_only>(reciprocal)},
    {"rcp.approx.ftz", make_high_word_rule(reciprocal)},
    {"rcp", make_ftz_rule([]<class T>(T a) { return flush_if_tiny(1 / a, underflow_scale / a); })},
    {"rcp", make_float_rule(reciprocal)},
    {"sqrt.approx", make_float_rule<f32_only>(square_root)},
    {"sqrt", make_float_rule(square_root)},
    {"rsqrt.approx.ftz", make_high_word_rule(reciprocal_square_root)},
    {"rsqrt.approx", make_float_rule(reciprocal_square_root)},
    {"sin.approx", make_approx_rule([](double a) { return std::sin(a); })},
    {"cos.approx", make_approx_rule([](double a) { return std::cos(a); })},
    {"lg2.approx", make_approx_rule([](double a) { return std::log2(a); })},
    {"ex2.approx", make_approx_rule([](double a) { return std::exp2(a); })},
    {"tanh.approx", make_approx_rule([](double a) { return std::tanh(a); })},
    {"abs", make_float_rule([]<class T>(T a) { return propagate_nan(std::abs(a), a); })},
    {"neg", make_float_rule([]<class T>(T a) { return propagate_nan(-a, a); })},
    {"copysign", make_rule<float_types>([]<class T>(T sign, T magnitude) {
        return std::copysign(magnitude, sign);
    })},
    {"min.NaN.xorsign.abs", make_float_rule<f32_only>(min_max_function<false, true, true>)},
    {"min.xorsign.abs", make_float_rule<f32_only>(min_max_function<false, false, true>)},
    {"min.NaN", make_float_rule<f32_only>(min_max_function<false, true, false>)},
    {"min", make_float_rule(min_max_function<false, false, false>)},
    {"max.NaN.xorsign.abs", make_float_rule<f32_only>(min_max_function<true, true, true>)},
    {"max.xorsign.abs", make_float_rule<f32_only>(min_max_function<true, false, true>)},
    {"max.NaN", make_float_rule<f32_only>(min_max_function<true, true, false>)},
    {"max", make_float_rule(min_max_function<true, false, false>)},
    {"testp.finite", make_rule<float_types>([]<class T>(T a) -> bool { return std::isfinite(a); })},
    {"testp.infinite", make_rule<float_types>([]<class T>(T a) -> bool { return std::isinf(a); })},
    {"testp.number", make_rule<float_types>([]<class T>(T a) -> bool { return !std::isnan(a); })},
    {"testp.notanumber", make_rule<float_types>([]<class T>(T a) -> bool { return std::isnan(a); })},
    {"testp.normal", make_rule<float_types>([]<class T>(T a) -> bool { return std::isnormal(a) || a == 0; })},
    {"testp.subnormal", make_rule<float_types>([]<class T>(T a) -> bool {
        return std::fpclassify(a) == FP_SUBNORMAL;
    })},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_float_rules() { return float_table; }

}  // namespace custody::mock::ptx
