// Calls, returns and stack allocation. Each thread has its own stack, so lanes at different call depths can
// still execute together.
#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "ptx/decoder/instruction_decoder.hpp"
#include "ptx/instructions/builtins.hpp"
#include "ptx/instructions/control.hpp"

#include <algorithm>
#include <cstring>

namespace custody::mock::ptx {
namespace {

void copy_fields(thread_stack& stack, u64 destination_frame, const std::vector<frame_field>& destinations,
                 u64 source_frame, const std::vector<frame_field>& sources) {
    for (std::size_t i = 0; i < std::min(destinations.size(), sources.size()); ++i) {
        std::memmove(stack.bytes.data() + destination_frame + destinations[i].offset,
                     stack.bytes.data() + source_frame + sources[i].offset,
                     std::min(destinations[i].size, sources[i].size));
    }
}

void save_registers(warp_state& warp, unsigned lane, const decoded_function& callee) {
    for (const auto& [slot, width] : callee.registers) {
        warp.stacks[lane].saved_registers.push_back(
            width == register_width::bits64   ? warp.read_lane<u64>(slot, lane)
            : width == register_width::bits32 ? warp.read_lane<u32>(slot, lane)
                                              : warp.get_predicate(slot) & 1U << lane);
    }
}

void restore_registers(warp_state& warp, unsigned lane, const decoded_function& callee) {
    std::vector<u64>& saved = warp.stacks[lane].saved_registers;
    const std::size_t first = saved.size() - callee.registers.size();
    for (std::size_t i = 0; i < callee.registers.size(); ++i) {
        const auto [slot, width] = callee.registers[i];
        const u64 value = saved[first + i];
        if (width == register_width::bits64) warp.get_lanes<u64>(slot)[lane] = value;
        if (width == register_width::bits32) warp.get_lanes<u32>(slot)[lane] = static_cast<u32>(value);
        if (width == register_width::predicate)
            warp.get_predicate(slot) = (warp.get_predicate(slot) & ~(1U << lane)) | static_cast<u32>(value);
    }
    saved.resize(first);
}

/// Pushes the callee's frame for `lane` and copies the arguments into it. `op.immediate` is the index of the
/// call site.
void enter_function(warp_state& warp, const micro_op& op, unsigned lane, u32 function_index) {
    const call_site& site = warp.code.call_sites[op.immediate];
    const decoded_function& callee = warp.code.functions[function_index];
    thread_stack& stack = warp.stacks[lane];
    const u64 caller_frame = warp.read_lane<u64>(site.caller_frame_slot, lane);
    const bool is_recursive = std::any_of(stack.frames.rbegin(), stack.frames.rend(), [&](const auto& frame) {
        return frame.function_index == function_index;
    });
    if (is_recursive) save_registers(warp, lane, callee);

    warp.faulting_lane = lane;
    thread_stack::frame& frame = stack.push_frame(function_index, callee);
    frame.return_address = warp.pc;
    frame.call_site_index = static_cast<u32>(op.immediate);
    frame.has_saved_registers = is_recursive;
    warp.get_lanes<u64>(callee.frame_slot)[lane] = frame.base;
    copy_fields(stack, frame.base, callee.parameters, caller_frame, site.arguments);
}

/// Jumps each lane of `exec_mask` to its own element of `destinations`. Lanes with the same destination stay
/// together.
void jump_per_lane(warp_state& warp, const lane_array<u32>& destinations) {
    for (lane_mask remaining = warp.exec_mask; remaining != 0;) {
        const u32 target_pc = destinations[get_first_lane(remaining)];
        lane_mask same_target = 0;
        for (const unsigned lane : set_bit_range{remaining})
            same_target |= destinations[lane] == target_pc ? 1U << lane : 0;
        remaining &= ~same_target;
        warp.jump_to(same_target, target_pc);
    }
}

void execute_direct_call(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) enter_function(warp, op, lane, op.target);
    warp.jump_to(warp.exec_mask, warp.code.functions[op.target].entry_pc);
}

void execute_indirect_call(warp_state& warp, const micro_op& op) {
    lane_array<u32> entry_pcs{};
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const u64 pointer = warp.read_lane<u64>(op.inputs[0], lane);
        const auto callee = warp.code.functions_by_address.find(pointer);
        if (callee == warp.code.functions_by_address.end() ||
            callee->second + 1 == warp.code.functions.size())
            warp.raise_fault(lane, finding_kind::out_of_bounds, CUDA_ERROR_INVALID_PC,
                             concatenate("calls address ", hex{pointer},
                                         ", which is not the address of a device function"));
        enter_function(warp, op, lane, callee->second);
        entry_pcs[lane] = warp.code.functions[callee->second].entry_pc;
    }
    jump_per_lane(warp, entry_pcs);
}

void decode_call(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"uni"});
    call_site site{decoder.get_frame_slot(), {}, {}};
    const auto append_fields = [&](const operand& list, std::vector<frame_field>& fields) {
        for (const operand& element : list.elements) fields.push_back(decoder.get_frame_field(element));
    };
    const std::size_t callee_position = decoder.get_operand(0).kind == operand_kind::list ? 1 : 0;
    if (callee_position == 1) append_fields(decoder.get_operand(0), site.results);
    if (decoder.get_operand_count() > callee_position + 1 &&
        decoder.get_operand(callee_position + 1).kind == operand_kind::list)
        append_fields(decoder.get_operand(callee_position + 1), site.arguments);

    const operand& callee = decoder.get_operand(callee_position);
    const u64 site_index = decoder.builder.output.call_sites.size();
    if (callee.kind == operand_kind::reg) {
        decoder.emit_op(execute_indirect_call, 0, {decoder.decode_source(callee, type::u64)})
            .set_immediate(site_index);
    } else if (const auto function_index = decoder.builder.find_function_index(decoder.unit, callee.name)) {
        require_match(*function_index + 1 != decoder.builder.functions.size());
        decoder.emit_op(execute_direct_call).set_immediate(site_index).target = *function_index;
    } else {
        const op_handler builtin = find_builtin_handler(callee.name, site);
        if (builtin == nullptr)
            throw unsupported_error{
                concatenate("a call to ", callee.name, " at PTX line ", decoder.current_instruction.line)};
        decoder.emit_op(builtin).set_immediate(site_index);
    }
    decoder.builder.output.call_sites.push_back(std::move(site));
}

/// Extends the current frame by `op.inputs[0]` bytes, aligned to `op.immediate`.
void execute_alloca(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        thread_stack& stack = warp.stacks[lane];
        const u64 start = round_up(stack.frames.back().end, op.immediate);
        warp.faulting_lane = lane;
        stack.frames.back().end = stack.reserve_bytes(start, warp.read_lane<u64>(op.inputs[0], lane));
        warp.get_lanes<u64>(op.output)[lane] = start;
    }
}

void execute_stackrestore(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        thread_stack::frame& frame = warp.stacks[lane].frames.back();
        const u64 min_end = frame.base + warp.code.functions[frame.function_index].frame_size;
        frame.end =
            static_cast<u32>(std::clamp<u64>(warp.read_lane<u64>(op.inputs[0], lane), min_end, frame.end));
    }
}

/// Decodes `alloca`, and also `stacksave`, which has no size operand and therefore allocates 0 bytes.
void decode_alloca(instruction_decoder& decoder) {
    decoder.builder.output.uses_stack = true;
    const u64 alignment = decoder.get_operand_count() > 2 ? decoder.get_operand(2).bits : 8;
    require_match(std::has_single_bit(alignment) && alignment <= 1 << 20);
    const register_slot size = decoder.get_operand_count() > 1
                                   ? decoder.decode_source(1, type::u64)
                                   : decoder.get_constant_slot(0, register_width::bits64);
    decoder.emit_op(execute_alloca, decoder.decode_destination(0, type::u64), {size})
        .set_immediate(alignment);
}

void decode_stackrestore(instruction_decoder& decoder) {
    decoder.builder.output.uses_stack = true;
    decoder.emit_op(execute_stackrestore, 0, {decoder.decode_source(0, type::u64)});
}

// clang-format off
constexpr decode_rule call_table[] = {
    {"call", decode_call},
    {"alloca.u64", decode_alloca},
    {"stacksave.u64", decode_alloca},
    {"stackrestore.u64", decode_stackrestore},
};
// clang-format on

}  // namespace

void execute_return(warp_state& warp, const micro_op& /*op*/) {
    lane_array<u32> return_addresses{};
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        thread_stack& stack = warp.stacks[lane];
        const thread_stack::frame frame = stack.frames.back();
        stack.frames.pop_back();
        const decoded_function& callee = warp.code.functions[frame.function_index];
        copy_fields(stack, stack.frames.back().base, warp.code.call_sites[frame.call_site_index].results,
                    frame.base, callee.results);
        if (frame.has_saved_registers) restore_registers(warp, lane, callee);
        return_addresses[lane] = frame.return_address;
    }
    jump_per_lane(warp, return_addresses);
}

std::span<const decode_rule> get_call_rules() { return call_table; }

}  // namespace custody::mock::ptx
