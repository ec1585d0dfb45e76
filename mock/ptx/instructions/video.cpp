// The SIMD video instructions, which implement intrinsics such as __vabsdiffu4. Forms with lane selectors are
// not supported.
#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

using video_function = s32 (*)(s32, s32);

enum video_flag : u8 {
    signed_result = 1,
    signed_a = 2,
    signed_b = 4,
    saturate_flag = 8,
    accumulate_flag = 16
};

/// `op.target` is the element size in bits, and `op.immediate` a combination of `video_flag` values.
void execute_video(warp_state& warp, const micro_op& op) {
    const u32 element_bits = op.target;
    const u32 element_mask = (1U << element_bits) - 1;
    const auto has_flag = [&](video_flag flag) { return (op.immediate & flag) != 0; };
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        u32 result = has_flag(accumulate_flag) ? warp.read_lane<u32>(op.inputs[2], lane) : 0;
        for (u32 shift = 0; shift < 32; shift += element_bits) {
            const auto read_element = [&](register_slot slot, bool is_signed) {
                const u32 left_aligned = warp.read_lane<u32>(slot, lane) >> shift << (32 - element_bits);
                return is_signed ? static_cast<s32>(left_aligned) >> (32 - element_bits)
                                 : static_cast<s32>(left_aligned >> (32 - element_bits));
            };
            s32 value =
                op.get_inner_function<video_function>()(read_element(op.inputs[0], has_flag(signed_a)),
                                                        read_element(op.inputs[1], has_flag(signed_b)));
            const s32 min_value = has_flag(signed_result) ? -(1 << (element_bits - 1)) : 0;
            if (has_flag(saturate_flag))
                value = std::clamp(value, min_value, min_value + static_cast<s32>(element_mask));
            result += has_flag(accumulate_flag) ? static_cast<u32>(value)
                                                : (static_cast<u32>(value) & element_mask) << shift;
        }
        warp.get_lanes<u32>(op.output)[lane] = result;
    }
}

void emit_video(instruction_decoder& decoder, video_function function,
                std::initializer_list<video_flag> sign_flags) {
    u64 flags = 0;
    for (const video_flag sign_flag : sign_flags)
        flags |= decoder.take_type({type::u32, type::s32}) == type::s32 ? u64{sign_flag} : 0;
    flags |= (decoder.take_modifier("sat") ? u64{saturate_flag} : 0) |
             (decoder.take_modifier("add") ? u64{accumulate_flag} : 0);
    constexpr std::array operand_types{type::b32, type::b32, type::b32};
    const auto inputs = decode_sources(decoder, operand_types);
    const std::string_view mnemonic =
        decoder.current_instruction.opcode.substr(0, decoder.current_instruction.opcode.find('.'));
    decoder.emit_op(execute_video, decoder.decode_destination(0, type::b32), inputs)
        .set_immediate(flags)
        .set_inner_function(function)
        .target = mnemonic.ends_with('2') ? 16 : 8;
}

template <video_function Function>
void decode_video(instruction_decoder& decoder) {
    emit_video(decoder, Function, {signed_result, signed_a, signed_b});
}

template <class Relation>
s32 video_compare(s32 a, s32 b) noexcept {
    return Relation{}(a, b) ? 1 : 0;
}

void decode_video_comparison(instruction_decoder& decoder) {
    constexpr std::array<video_function, 6> relations{
        video_compare<std::equal_to<>>, video_compare<std::not_equal_to<>>,
        video_compare<std::less<>>,     video_compare<std::less_equal<>>,
        video_compare<std::greater<>>,  video_compare<std::greater_equal<>>};
    const auto index = decoder.take_modifier_from({"eq", "ne", "lt", "le", "gt", "ge"});
    require_match(index.has_value());
    emit_video(decoder, relations[*index], {signed_a, signed_b});
}

s32 video_add(s32 a, s32 b) noexcept { return a + b; }
s32 video_subtract(s32 a, s32 b) noexcept { return a - b; }
s32 video_average(s32 a, s32 b) noexcept { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }
s32 video_abs_diff(s32 a, s32 b) noexcept { return std::max(a, b) - std::min(a, b); }
s32 video_min(s32 a, s32 b) noexcept { return std::min(a, b); }
s32 video_max(s32 a, s32 b) noexcept { return std::max(a, b); }

// clang-format off
constexpr decode_rule video_table[] = {
    {"vadd2", decode_video<video_add>},          {"vadd4", decode_video<video_add>},
    {"vsub2", decode_video<video_subtract>},     {"vsub4", decode_video<video_subtract>},
    {"vavrg2", decode_video<video_average>},     {"vavrg4", decode_video<video_average>},
    {"vabsdiff2", decode_video<video_abs_diff>}, {"vabsdiff4", decode_video<video_abs_diff>},
    {"vmin2", decode_video<video_min>},          {"vmin4", decode_video<video_min>},
    {"vmax2", decode_video<video_max>},          {"vmax4", decode_video<video_max>},
    {"vset2", decode_video_comparison},          {"vset4", decode_video_comparison},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_video_rules() { return video_table; }

}  // namespace custody::mock::ptx
