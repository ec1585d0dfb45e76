#include "ptx/execution/warp_state.hpp"

#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "ptx/execution/block_executor.hpp"
#include "ptx/instructions/control.hpp"

#include <algorithm>
#include <cstring>

namespace custody::mock::ptx {

u32 thread_stack::reserve_bytes(u64 start, u64 size) {
    constexpr u64 max_stack_size = 1 << 20;
    if (start > max_stack_size || size > max_stack_size - start) {
        throw kernel_fault{finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                           concatenate("overflows its stack: ", size, " bytes at offset ", start,
                                       " exceed the limit of ", max_stack_size, " bytes")};
    }
    if (bytes.size() < start + size) bytes.resize(start + size);
    return static_cast<u32>(start + size);
}

thread_stack::frame& thread_stack::push_frame(u32 function_index, const decoded_function& callee) {
    constexpr u64 guard_gap = 128;
    const u64 base =
        frames.empty() ? first_frame_address : round_up(frames.back().end + guard_gap, guard_gap);
    const u32 end = reserve_bytes(base, callee.frame_size);
    std::memset(bytes.data() + base + callee.arrays_offset, 0xcd, callee.frame_size - callee.arrays_offset);
    return frames.emplace_back(frame{function_index, static_cast<u32>(base), end, 0, 0, false});
}

warp_state::warp_state(const bytecode& kernel_code)
    : code(kernel_code),
      registers_(static_cast<std::byte*>(::operator new(code.register_file_size, register_file_alignment))) {
    std::memset(registers_.get(), 0, code.register_file_size);
    for (const auto& [slot, width, bits] : code.constants) {
        if (width == register_width::predicate) get_predicate(slot) = bits != 0 ? all_lanes : 0;
        if (width == register_width::bits32)
            std::fill_n(get_lanes<u32>(slot), warp_size, static_cast<u32>(bits));
        if (width == register_width::bits64) std::fill_n(get_lanes<u64>(slot), warp_size, bits);
    }
}

void warp_state::start(block_executor& parent_block, unsigned warp_index, lane_mask initial_lanes) {
    block = &parent_block;
    index = warp_index;
    live_mask = active_mask_ = initial_lanes;
    pc = code.functions.back().entry_pc;
    reconvergence_pc_ = UINT32_MAX;
    is_polling = is_converged_at_barrier = false;
    for (auto* groups : {&runnable_groups_, &yielded_groups_, &barrier_groups_, &collective_groups_})
        groups->clear();
    if (!code.uses_stack) return;
    for (thread_stack& stack : stacks) {
        stack.frames.clear();
        stack.saved_registers.clear();
        stack.push_frame(static_cast<u32>(code.functions.size() - 1), code.functions.back());
    }
}

u64 warp_state::run(u64 step_limit) {
    constexpr unsigned poll_check_interval = 256;
    const micro_op* const ops = code.ops.data();
    u64 step_count = 0;
    if (!std::exchange(is_converged_at_barrier, false) && !select_active_lanes()) return step_count;
    while (step_count < step_limit) {
        u32 next_pc = pc;
        for (unsigned i = 1; i <= poll_check_interval; ++i) {
            const micro_op& op = ops[next_pc++];
            const lane_mask enabled_lanes = active_mask_ & (get_predicate(op.guard) ^ op.guard_inversion);
            // Uniform branches and converged block barriers are handled inline, without calling the handler.
            if (op.handler == execute_branch && enabled_lanes == active_mask_) {
                next_pc = op.target;
            } else if (op.handler == execute_block_barrier && enabled_lanes == live_mask) {
                pc = next_pc;
                is_converged_at_barrier = true;
                return step_count + i;
            } else if (enabled_lanes != 0) {
                pc = next_pc;
                exec_mask = enabled_lanes;
                op.handler(*this, op);
                next_pc = pc;
            }
            if (next_pc >= reconvergence_pc_) [[unlikely]] {
                pc = next_pc;
                if (!select_active_lanes()) return step_count + i;
                next_pc = pc;
            }
        }
        pc = next_pc;
        step_count += poll_check_interval;
        if (std::exchange(is_polling, false)) {
            // The awaited value may have to come from other lanes or other warps, so yield to them.
            yielded_groups_.push_back({pc, std::exchange(active_mask_, 0)});
            break;
        }
    }
    return step_count;
}

bool warp_state::select_active_lanes() {
    if (runnable_groups_.empty() && active_mask_ == 0) {
        for (const lane_group& yielded : yielded_groups_) make_runnable(yielded.pc, yielded.lanes);
        yielded_groups_.clear();
        if (runnable_groups_.empty()) return false;
    }
    if (!runnable_groups_.empty() && (active_mask_ == 0 || runnable_groups_.back().pc <= pc)) {
        const lane_group lowest = runnable_groups_.back();
        runnable_groups_.pop_back();
        if (lowest.pc != pc && active_mask_ != 0) make_runnable(pc, std::exchange(active_mask_, 0));
        pc = lowest.pc;
        active_mask_ |= lowest.lanes;
    }
    reconvergence_pc_ = runnable_groups_.empty() ? UINT32_MAX : runnable_groups_.back().pc;
    return true;
}

void warp_state::make_runnable(u32 resume_pc, lane_mask lanes) {
    auto position = runnable_groups_.end();
    while (position != runnable_groups_.begin() && std::prev(position)->pc <= resume_pc) --position;
    if (position != runnable_groups_.end() && position->pc == resume_pc) {
        position->lanes |= lanes;
    } else {
        runnable_groups_.insert(position, {resume_pc, lanes});
    }
    reconvergence_pc_ = std::min(reconvergence_pc_, resume_pc);
}

void warp_state::diverge_lanes(lane_mask lanes, u32 target_pc) {
    active_mask_ &= ~lanes;
    make_runnable(target_pc, lanes);
}

void warp_state::suspend_lanes(std::vector<lane_group>& wait_list, const micro_op& op) {
    wait_list.push_back({pc, exec_mask, &op});
    active_mask_ &= ~exec_mask;
    reconvergence_pc_ = 0;
}

void warp_state::exit_lanes(lane_mask lanes) {
    live_mask &= ~lanes;
    active_mask_ &= ~lanes;
    reconvergence_pc_ = 0;
    if (!collective_groups_.empty()) complete_collectives();
}

void warp_state::wait_at_barrier(const micro_op& op) { suspend_lanes(barrier_groups_, op); }

void warp_state::release_barrier_groups() {
    for (const lane_group& group : barrier_groups_) make_runnable(group.pc, group.lanes);
    barrier_groups_.clear();
}

void warp_state::wait_at_collective(const micro_op& op) {
    suspend_lanes(collective_groups_, op);
    complete_collectives();
}

// The members of one collective may wait at different instructions, such as in the two branches of an `if`.
void warp_state::complete_collectives() {
    lane_array<void (*)()> collective_kinds{};
    for (const lane_group& group : collective_groups_) {
        for (const unsigned lane : set_bit_range{group.lanes})
            collective_kinds[lane] = group.wait_op->inner_function;
    }
    for (lane_group& group : collective_groups_) {
        lane_mask ready = 0;
        for (lane_mask remaining = group.lanes; remaining != 0;) {
            const unsigned first = get_first_lane(remaining);
            const lane_mask required = member_masks[first] & live_mask;
            lane_mask arrived = 0;
            for (const unsigned lane : set_bit_range{required})
                arrived |= collective_kinds[lane] == collective_kinds[first] &&
                                   member_masks[lane] == member_masks[first]
                               ? 1U << lane
                               : 0;
            if (arrived == required) {
                ready |= required & group.lanes;
                block->race_checker.record_warp_sync(index, required, live_mask);
            }
            remaining &= ~arrived;
        }
        if (ready == 0) continue;
        exec_mask = ready;
        group.wait_op->get_inner_function<op_handler>()(*this, *group.wait_op);
        group.lanes &= ~ready;
        make_runnable(group.pc, ready);
    }
    std::erase_if(collective_groups_, [](const lane_group& group) { return group.lanes == 0; });
}

void warp_state::raise_fault(unsigned lane, finding_kind kind, CUresult status, std::string message) {
    faulting_lane = lane;
    throw kernel_fault{kind, status, std::move(message)};
}

}  // namespace custody::mock::ptx
