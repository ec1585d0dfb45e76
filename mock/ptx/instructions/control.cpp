#include "ptx/instructions/control.hpp"

#include "common/string_format.hpp"
#include "ptx/decoder/instruction_decoder.hpp"

namespace custody::mock::ptx {

void execute_branch(warp_state& warp, const micro_op& op) { warp.jump_to(warp.exec_mask, op.target); }

void execute_exit(warp_state& warp, const micro_op& /*op*/) { warp.exit_lanes(warp.exec_mask); }

void raise_not_modeled(warp_state& warp, unsigned lane, std::string_view action) {
    warp.raise_fault(lane, finding_kind::not_modelled, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                     concatenate(action, "; register a kernel stub for it with simulator::replace_kernel"));
}

void execute_unsupported(warp_state& warp, const micro_op& /*op*/) {
    raise_not_modeled(warp, get_first_lane(warp.exec_mask), "reaches code that the simulator cannot run");
}

namespace {

void execute_indexed_branch(warp_state& warp, const micro_op& op) {
    const std::vector<u32>& table = warp.code.branch_tables[op.target];
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const u32 index = warp.read_lane<u32>(op.inputs[0], lane);
        if (index >= table.size())
            warp.raise_fault(
                lane, finding_kind::out_of_bounds, CUDA_ERROR_INVALID_PC,
                concatenate("branches with index ", index, ", which is out of range for a table of ",
                            table.size(), " targets"));
        warp.jump_to(1U << lane, table[index]);
    }
}

void execute_trap(warp_state& warp, const micro_op& /*op*/) {
    warp.raise_fault(get_first_lane(warp.exec_mask), finding_kind::trap, CUDA_ERROR_LAUNCH_FAILED, "traps");
}

/// Marks the warp as polling, so that it yields to other threads instead of sleeping.
void execute_nanosleep(warp_state& warp, const micro_op& /*op*/) { warp.is_polling = true; }

u32 get_label_index(const operand& target) {
    require_match(target.kind == operand_kind::label);
    return target.index;
}

void decode_bra(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"uni"});
    const u32 target = get_label_index(decoder.get_operand(0));
    decoder.emit_op(execute_branch).target = target;
}

void decode_brx(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"uni"});
    require_match(decoder.get_operand(1).kind == operand_kind::branch_table);
    std::vector<u32> targets;
    for (const operand& target : decoder.current_function.branch_tables[decoder.get_operand(1).index])
        targets.push_back(get_label_index(target));
    auto& tables = decoder.builder.output.branch_tables;
    decoder.emit_op(execute_indexed_branch, 0, {decoder.decode_source(0, type::u32)}).target =
        static_cast<u32>(tables.size());
    tables.push_back(std::move(targets));
}

template <op_handler Handler>
void decode_without_operands(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"uni", "u32"});
    decoder.emit_op(Handler);
}

void decode_ret(instruction_decoder& decoder) {
    if (decoder.current_function.is_kernel) return decode_without_operands<execute_exit>(decoder);
    decode_without_operands<execute_return>(decoder);
}

/// Emits no op: a launch starts only after earlier launches finish, which is an order that the instruction
/// allows.
void decode_griddepcontrol(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"wait", "launch_dependents"});
}

// clang-format off
constexpr decode_rule control_table[] = {
    {"bra", decode_bra},
    {"brx.idx", decode_brx},
{"ret", decode_ret},
    {"exit", decode_without_operands<execute_exit>},
    {"trap", decode_without_operands<execute_trap>},
    {"brkpt", decode_without_operands<execute_trap>},
    {"nanosleep", decode_without_operands<execute_nanosleep>},
    {"griddepcontrol", decode_griddepcontrol},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_control_rules() { return control_table; }

}  // namespace custody::mock::ptx
