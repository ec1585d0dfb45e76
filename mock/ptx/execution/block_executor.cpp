#include "ptx/execution/block_executor.hpp"

#include "common/string_format.hpp"

#include <algorithm>

namespace custody::mock::ptx {
namespace {

constexpr u32 make_low_bit_mask(unsigned count) noexcept { return count >= 32 ? ~0U : (1U << count) - 1; }

std::string format_op_origin(const bytecode::op_origin& origin) {
    if (origin.source == nullptr) return "the end of a function";
    const auto format_position = [&](source_position position) {
        const auto file = origin.unit->files.find(position.file);
        return concatenate(file == origin.unit->files.end() ? "?" : file->second.c_str(), ':', position.line);
    };
    std::string line = concatenate("PTX line ", origin.source->line, " (", origin.source->opcode, ')');
    if (origin.source->source.line != 0) line += ", " + format_position(origin.source->source);
    if (origin.source->inlined_at.line != 0)
        line += ", inlined at " + format_position(origin.source->inlined_at);
    return line;
}

}  // namespace

block_executor::block_executor(grid_executor& parent_grid, shared_memory& block_memory,
                               shared_race_checker& checker)
    : grid(parent_grid),
      request(parent_grid.request),
      shared(block_memory),
      race_checker(checker),
      thread_indices(parent_grid.workspace.thread_indices),
      thread_count_(
          static_cast<unsigned>(request.config.block.x * request.config.block.y * request.config.block.z)) {
    shared.configure(grid.code, static_cast<u32>(request.config.shared_bytes));
    race_checker.configure(shared, grid.code, (thread_count_ + warp_size - 1) / warp_size);
}

void block_executor::start(extent index) {
    block_index = index;
    live_warps_ = make_low_bit_mask((thread_count_ + warp_size - 1) / warp_size);
    waiting_warps_ = 0;
    step_count_ = 0;
    barriers_ = {};
    shared.reset_contents();
    race_checker.start_block(shared);
}

block_executor::time_slice block_executor::run_time_slice() {
    const u64 steps_at_start = step_count_;
    made_progress_ = false;
    interrupted_warp_ = nullptr;
    while (!has_finished() && interrupted_warp_ == nullptr) {
        const u64 steps_before = step_count_;
        for (const unsigned warp_index : set_bit_range{live_warps_ & ~waiting_warps_}) run_warp(warp_index);
        if (step_count_ == steps_before) raise_deadlock_fault();
    }
    if (has_finished()) race_checker.report_uninitialized_reads(request);
    return {step_count_ - steps_at_start, made_progress_};
}

void block_executor::raise_step_budget_fault(std::string_view scope) const {
    const warp_state::lane_group unfinished = interrupted_warp_->get_unfinished_lanes();
    race_checker.report_uninitialized_reads(request);
    throw kernel_fault{
        finding_kind::step_budget, CUDA_ERROR_LAUNCH_TIMEOUT,
        concatenate("has run ", request.step_budget, " steps ", scope,
                    ", which is the limit set by simulator_options::step_budget",
                    format_location(*interrupted_warp_, get_first_lane(unfinished.lanes), unfinished.pc))};
}

// A warp takes a `warp_state` from the idle pool when it starts and returns it when it exits, so a kernel
// without barriers needs only one register file.
void block_executor::run_warp(unsigned index) {
    std::unique_ptr<warp_state>& warp = warps_[index];
    auto& idle_warps = grid.workspace.idle_warps;
    try {
        if (!warp) {
            if (idle_warps.empty()) idle_warps.push_back(std::make_unique<warp_state>(grid.code));
            warp = std::move(idle_warps.back());
            idle_warps.pop_back();
            warp->start(*this, index, make_low_bit_mask(thread_count_ - index * warp_size));
        }
        step_count_ += warp->run(request.step_budget - step_count_);
    } catch (kernel_fault& fault) {
        race_checker.report_uninitialized_reads(request);
        fault.message += format_location(*warp, warp->faulting_lane);
        throw;
    }
    if (warp->live_mask != 0) {
        const bool is_over_budget = step_count_ >= request.step_budget;
        if (is_over_budget || warp->has_yielded_lanes()) interrupted_warp_ = warp.get();
        if (is_over_budget) raise_step_budget_fault("in one block");
        return record_arrival_if_all_lanes_wait(*warp);
    }
    step_count_ = std::min(step_count_, request.step_budget);
    made_progress_ = true;
    live_warps_ &= ~(1U << index);
    idle_warps.push_back(std::move(warp));
    if (waiting_warps_ != 0)
        std::ranges::for_each(barriers_, [&](barrier_state& barrier) { release_if_complete(barrier); });
}

void block_executor::wait_at_barrier(warp_state& warp, const micro_op& op) {
    for (const warp_state::lane_group& group : warp.get_barrier_groups()) {
        if (group.wait_op != &op && (op.immediate & barrier_mode::aligned_flag) != 0 &&
            try_mark_reported(warp, finding_kind::divergent_barrier)) {
            report_finding(warp, get_first_lane(warp.exec_mask), finding_kind::divergent_barrier,
                           "waits at one barrier while other threads of its warp wait at the barrier at " +
                               format_op_origin(grid.code.origins[group.pc - 1]));
        }
    }
    warp.wait_at_barrier(op);
}

void block_executor::arrive_at_barrier(warp_state& warp, const micro_op& op) {
    record_arrival(warp, op, get_first_lane(warp.exec_mask), false);
}

// A warp arrives at a barrier when all its live lanes are waiting there.
void block_executor::record_arrival_if_all_lanes_wait(warp_state& warp) {
    if (warp.is_converged_at_barrier) {
        barrier_state& barrier = barriers_[0];
        waiting_warps_ |= 1U << warp.index;
        barrier.arrived_warps |= 1U << warp.index;
        barrier.waiting_warps |= 1U << warp.index;
        if (barrier.waiting_warps == live_warps_) release_if_complete(barrier);
        return;
    }
    lane_mask waiting_lanes = 0;
    for (const warp_state::lane_group& group : warp.get_barrier_groups()) waiting_lanes |= group.lanes;
    if (waiting_lanes == warp.live_mask)
        record_arrival(warp, *warp.get_barrier_groups().front().wait_op,
                       get_first_lane(warp.get_barrier_groups().front().lanes), true);
}

void block_executor::record_arrival(warp_state& warp, const micro_op& op, unsigned lane, bool is_waiting) {
    barrier_state& barrier = barriers_[warp.read_lane<u32>(op.inputs[0], lane) % barrier_count];
    const u32 warp_bit = 1U << warp.index;
    barrier.expected_threads = warp.read_lane<u32>(op.inputs[1], lane);
    barrier.arrived_warps |= warp_bit;
    if (barrier.expected_threads != 0) race_checker.record_barrier_arrival(warp.index);
    if (is_waiting) {
        barrier.waiting_warps |= warp_bit;
        waiting_warps_ |= warp_bit;
    }
    release_if_complete(barrier);
}

void block_executor::release_if_complete(barrier_state& barrier) {
    const bool are_all_warps_waiting = (live_warps_ & ~barrier.waiting_warps) == 0;
    const bool has_reached_count =
        barrier.expected_threads != 0 &&
        static_cast<u32>(std::popcount(barrier.arrived_warps)) * warp_size >= barrier.expected_threads;
    if (barrier.arrived_warps == 0 || !(are_all_warps_waiting || has_reached_count)) return;
    if (are_all_warps_waiting) {
        race_checker.record_block_barrier();
    } else {
        race_checker.record_partial_barrier(barrier.arrived_warps, barrier.waiting_warps);
    }
    write_reduction_result(barrier.waiting_warps);
    for (const unsigned index : set_bit_range{barrier.waiting_warps}) {
        if (!warps_[index]->is_converged_at_barrier) warps_[index]->release_barrier_groups();
    }
    waiting_warps_ &= ~barrier.waiting_warps;
    made_progress_ = true;
    barrier = {};
}

void block_executor::write_reduction_result(u32 warp_mask) {
    const auto get_reduction = [](const micro_op& op) {
        return static_cast<barrier_mode::reduction_kind>(op.immediate & 0xff);
    };
    if (warp_mask == 0) return;
    const auto& first_groups = warps_[get_first_lane(warp_mask)]->get_barrier_groups();
    if (first_groups.empty() || get_reduction(*first_groups.front().wait_op) == barrier_mode::none) return;
    const auto for_each_group = [&](auto visit) {
        for (const unsigned index : set_bit_range{warp_mask}) {
            for (const warp_state::lane_group& group : warps_[index]->get_barrier_groups())
                visit(*warps_[index], group);
        }
    };
    int thread_count = 0;
    int true_count = 0;
    for_each_group([&](const warp_state& warp, const warp_state::lane_group& group) {
        thread_count += std::popcount(group.lanes);
        true_count += std::popcount(group.lanes & warp.get_predicate(group.wait_op->inputs[2]));
    });
    for_each_group([&](const warp_state& warp, const warp_state::lane_group& group) {
        const micro_op& op = *group.wait_op;
        if (get_reduction(op) == barrier_mode::count) {
            for (const unsigned lane : set_bit_range{group.lanes})
                warp.get_lanes<u32>(op.output)[lane] = static_cast<u32>(true_count);
        } else if (get_reduction(op) != barrier_mode::none) {
            const bool result =
                get_reduction(op) == barrier_mode::all ? true_count == thread_count : true_count != 0;
            warp.get_predicate(op.output) =
                (warp.get_predicate(op.output) & ~group.lanes) | (result ? group.lanes : 0);
        }
    });
}

void block_executor::raise_deadlock_fault() const {
    std::string message = "is deadlocked: its threads wait for each other at different barriers";
    std::set<u32> listed_pcs;
    for (const unsigned index : set_bit_range{live_warps_}) {
        const warp_state& warp = *warps_[index];
        const auto append_location = [&](const warp_state::lane_group& group) {
            if (listed_pcs.insert(group.pc).second)
                message += format_location(warp, get_first_lane(group.lanes), group.pc);
        };
        if (warp.is_converged_at_barrier) append_location({warp.pc, warp.live_mask});
        std::ranges::for_each(warp.get_barrier_groups(), append_location);
        std::ranges::for_each(warp.get_collective_groups(), append_location);
    }
    race_checker.report_uninitialized_reads(request);
    throw kernel_fault{finding_kind::divergent_barrier, CUDA_ERROR_LAUNCH_TIMEOUT, message};
}

std::string block_executor::format_location(unsigned thread, u32 next_pc) const {
    return concatenate("\n  in block (", block_index[0], ", ", block_index[1], ", ", block_index[2],
                       "), thread (", thread_indices[0][thread], ", ", thread_indices[1][thread], ", ",
                       thread_indices[2][thread], "), at ",
                       format_op_origin(grid.code.origins[std::max(next_pc, 1U) - 1]));
}

std::string block_executor::format_location(const warp_state& warp, unsigned lane, u32 next_pc) const {
    constexpr std::size_t max_callers = 8;
    std::string location = format_location(warp.get_thread_index(lane), next_pc);
    const auto& frames = warp.stacks[lane].frames;
    for (std::size_t depth = frames.size(); depth > 1 && frames.size() - depth < max_callers; --depth)
        location +=
            "\n    called from " + format_op_origin(grid.code.origins[frames[depth - 1].return_address - 1]);
    return location;
}

void block_executor::report_finding(const warp_state& warp, unsigned lane, finding_kind kind,
                                    const std::string& message) const {
    request.report_finding(kind, message + format_location(warp, lane));
}

}  // namespace custody::mock::ptx
