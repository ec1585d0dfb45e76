#include "ptx/instructions/float_format.hpp"
#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

using comparable_types = type_list<u16, u32, u64, s16, s32, s64, float, double>;

// Every comparison operator is one of these, optionally with swapped operands or an inverted result.
enum class base_comparison : u8 { equal, less, less_or_equal, less_or_greater, unordered };

struct comparison_operator {
    std::string_view name;
    base_comparison base;
    bool swaps_operands;
    bool inverts_result;
};

constexpr comparison_operator comparison_operators[] = {
    {"eq", base_comparison::equal, false, false},
    {"neu", base_comparison::equal, false, true},
    {"ne", base_comparison::less_or_greater, false, false},
    {"equ", base_comparison::less_or_greater, false, true},
    {"lt", base_comparison::less, false, false},
    {"lo", base_comparison::less, false, false},
    {"geu", base_comparison::less, false, true},
    {"gt", base_comparison::less, true, false},
    {"hi", base_comparison::less, true, false},
    {"leu", base_comparison::less, true, true},
    {"le", base_comparison::less_or_equal, false, false},
    {"ls", base_comparison::less_or_equal, false, false},
    {"gtu", base_comparison::less_or_equal, false, true},
    {"ge", base_comparison::less_or_equal, true, false},
    {"hs", base_comparison::less_or_equal, true, false},
    {"ltu", base_comparison::less_or_equal, true, true},
    {"nan", base_comparison::unordered, false, false},
    {"num", base_comparison::unordered, false, true},
};

op_handler select_comparison_handler(base_comparison base, type value_type) {
    constexpr auto equal = []<class T>(T a, T b) { return a == b; };
    constexpr auto less = []<class T>(T a, T b) { return a < b; };
    constexpr auto less_or_equal = []<class T>(T a, T b) { return a <= b; };
    constexpr auto less_or_greater = []<class T>(T a, T b) -> bool {
        return std::is_integral_v<T> ? a != b : a < b || b < a;
    };
    constexpr auto unordered = []<class T>(T a, T b) -> bool { return std::isunordered(a, b); };
    const auto select_for_type = [&]<class Function>(Function) {
        return comparable_types::select_handler<dispatch_mode::simd, Function>(value_type).handler;
    };
    switch (base) {
        case base_comparison::equal: return select_for_type(equal);
        case base_comparison::less: return select_for_type(less);
        case base_comparison::less_or_equal: return select_for_type(less_or_equal);
        case base_comparison::less_or_greater: return select_for_type(less_or_greater);
        case base_comparison::unordered: break;
    }
    return float_types::select_handler<dispatch_mode::scalar, std::remove_const_t<decltype(unordered)>>(
               value_type)
        .handler;
}

void invert_predicate(warp_state& warp, const micro_op& op) {
    warp.write_register(op.output, ~warp.get_predicate(op.inputs[0]));
}

/// `op.immediate` is 0 for and, 1 for or, and 2 for xor.
void combine_predicates(warp_state& warp, const micro_op& op) {
    const lane_mask a = warp.get_predicate(op.inputs[0]);
    const lane_mask b = warp.get_predicate(op.inputs[1]);
    warp.write_register(op.output, op.immediate == 0 ? a & b : op.immediate == 1 ? a | b : a ^ b);
}

/// Converts one half-precision element to a `float`. `op.target` is the type, and `op.immediate` the
/// element's bit offset.
template <bool FlushSubnormals>
void widen_half(warp_state& warp, const micro_op& op) {
    const float_format format = float_format::from_type(static_cast<type>(op.target));
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const u64 bits = warp.read_lane<u32>(op.inputs[0], lane) >> op.immediate & 0xffff;
        warp.get_lanes<u32>(op.output)[lane] = to_storage(
            static_cast<float>(format.decode(FlushSubnormals ? format.flush_subnormal(bits) : bits)));
    }
}

/// Decodes the `CmpOp{.BoolOp}{.ftz}.type ..., a, b{, c}` that `setp` and `set` share, and emits its ops.
class comparison_emitter {
public:
    explicit comparison_emitter(instruction_decoder& decoder)
        : decoder_(decoder),
          operand_type_(decoder.take_type()),
          flush_subnormals_(decoder.take_modifier("ftz")),
          boolean_op_(decoder.take_modifier_from({"and", "or", "xor"})) {
        operator_ = std::ranges::find_if(comparison_operators, [&](const comparison_operator& candidate) {
            return decoder.take_modifier(candidate.name);
        });
        require_match(operator_ != std::end(comparison_operators) &&
                      decoder.get_operand_count() == (boolean_op_ ? 4 : 3));
        if (boolean_op_)
            decoder.emit_move(combined_predicate_ = decoder.allocate_temporary(register_width::predicate),
                              decoder.decode_source(3, type::pred), register_width::predicate);
    }

    bool has_packed_operands() const noexcept { return is_packed(operand_type_); }

    /// Emits ops that compare the elements at bit offset `shift` and write the predicate `destination`. If
    /// `complement` is true, the comparison is inverted before the boolean operation.
    void emit_comparison(register_slot destination, u32 shift = 0, bool complement = false) const {
        const bool is_half =
            is_float(operand_type_) && operand_type_ != type::f32 && operand_type_ != type::f64;
        std::array<register_slot, 4> inputs{decoder_.decode_source(1, operand_type_),
                                            decoder_.decode_source(2, operand_type_)};
        for (register_slot& input : std::span{inputs}.first(2)) {
            if (is_half) {
                micro_op& widening =
                    decoder_.emit_op(flush_subnormals_ ? widen_half<true> : widen_half<false>,
                                     decoder_.allocate_temporary(register_width::bits32), {input});
                widening.immediate = shift;
                widening.target = static_cast<u32>(operand_type_);
                input = widening.output;
            } else if (flush_subnormals_ && operand_type_ == type::f32) {
                input = emit_flush_subnormal(decoder_, input, operand_type_);
            }
        }
        if (operator_->swaps_operands) std::swap(inputs[0], inputs[1]);
        decoder_.emit_op(select_comparison_handler(operator_->base, is_half ? type::f32 : operand_type_),
                         destination, inputs);
        if (operator_->inverts_result != complement)
            decoder_.emit_op(invert_predicate, destination, {destination});
        if (boolean_op_)
            decoder_.emit_op(combine_predicates, destination, {destination, combined_predicate_})
                .set_immediate(*boolean_op_);
    }

private:
    instruction_decoder& decoder_;
    type operand_type_;
    bool flush_subnormals_;
    std::optional<unsigned> boolean_op_;
    const comparison_operator* operator_;
    register_slot combined_predicate_ = 0;
};

constexpr auto select_value = []<class T>(T a, T b, bool condition) { return condition ? a : b; };

op_handler get_select_handler(type value_type) {
    return get_register_width(value_type) == register_width::bits64 ? make_simd_handler<u64>(select_value)
                                                                    : make_simd_handler<u32>(select_value);
}

void decode_setp(instruction_decoder& decoder) {
    const comparison_emitter comparison{decoder};
    const auto [first, second] = decoder.get_operand_pair(0);
    comparison.emit_comparison(decoder.decode_destination(*first, type::pred));
    if (second != nullptr)
        comparison.emit_comparison(decoder.decode_destination(*second, type::pred),
                                   comparison.has_packed_operands() ? 16 : 0,
                                   !comparison.has_packed_operands());
}

void decode_set(instruction_decoder& decoder) {
    const type result_type = decoder.take_type();
    require_match(get_register_width(result_type) == register_width::bits32);
    const comparison_emitter comparison{decoder};
    const u64 true_value = is_float(result_type) ? float_format::from_type(result_type).encode(1.0)
                           : comparison.has_packed_operands() ? 0xffff
                                                              : ~0U;
    register_slot value = decoder.get_constant_slot(0);
    for (u32 shift = 0; shift <= (comparison.has_packed_operands() ? 16U : 0U); shift += 16) {
        const register_slot predicate = decoder.allocate_temporary(register_width::predicate);
        comparison.emit_comparison(predicate, shift);
        constexpr auto set_bits_if = [](u32 accumulated, u32 bits, bool condition) {
            return condition ? accumulated | bits : accumulated;
        };
        value = decoder.emit_to_temporary(make_lanewise_handler(set_bits_if), register_width::bits32,
                                          {value, decoder.get_constant_slot(true_value << shift), predicate});
    }
    decoder.emit_move(decoder.decode_destination(0, result_type), value, register_width::bits32);
}

void decode_selp(instruction_decoder& decoder) {
    const type value_type = decoder.take_type();
    require_match(value_type != type::pred);
    const std::array operand_types{value_type, value_type, type::pred};
    emit_simple_op(decoder, {get_select_handler(value_type), value_type, operand_types});
}

void decode_slct(instruction_decoder& decoder) {
    const type value_type = decoder.take_type();
    require_match(value_type != type::pred);
    const type condition_type = decoder.take_type({type::s32, type::f32});
    register_slot condition = decoder.decode_source(3, condition_type);
    if (decoder.take_modifier("ftz")) condition = emit_flush_subnormal(decoder, condition, condition_type);
    condition =
        decoder.emit_to_temporary(select_comparison_handler(base_comparison::less_or_equal, condition_type),
                                  register_width::predicate, {decoder.get_constant_slot(0), condition});
    const std::array<register_slot, 4> inputs{decoder.decode_source(1, value_type),
                                              decoder.decode_source(2, value_type), condition};
    decoder.emit_op(get_select_handler(value_type), decoder.decode_destination(0, value_type), inputs);
}

constexpr decode_rule comparison_table[] = {
    {"setp", decode_setp}, {"set", decode_set}, {"selp", decode_selp}, {"slct", decode_slct}};

}  // namespace

std::span<const decode_rule> get_comparison_rules() { return comparison_table; }

}  // namespace custody::mock::ptx
