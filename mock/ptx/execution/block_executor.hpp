#pragma once

#include "ptx/execution/grid_executor.hpp"

namespace custody::mock::ptx {

/// Executes one thread block at a time, and schedules its warps round-robin.
class block_executor {
public:
    static constexpr unsigned barrier_count = 16;

    /// The result of `run_time_slice`.
    struct time_slice {
        u64 step_count;
        /// True if a barrier was released or a warp exited.
        bool made_progress;
    };

    /// Configures `block_memory` and `checker` for the launch. All three arguments must outlive this object.
    block_executor(grid_executor& parent_grid, shared_memory& block_memory, shared_race_checker& checker);
    block_executor(const block_executor&) = delete;
    block_executor& operator=(const block_executor&) = delete;
    ~block_executor() = default;

    /// Resets the executor to the start of the block whose `%ctaid` is `index`.
    void start(extent index);
    /// Executes until the block finishes or a warp appears to be polling, possibly for another block. Throws
    /// `kernel_fault`.
    time_slice run_time_slice();
    bool has_finished() const noexcept { return live_warps_ == 0; }
    /// Throws the `kernel_fault` for an exhausted step budget. Requires that the last time slice was
    /// interrupted.
    ///
    /// @param scope Describes the interval over which the steps were counted, such as "in one block".
    [[noreturn]] void raise_step_budget_fault(std::string_view scope) const;

    /// Suspends the lanes of `warp.exec_mask` at the barrier `op`.
    void wait_at_barrier(warp_state& warp, const micro_op& op);
    /// Counts the entire `warp` as arrived at the barrier `op`, without suspending it.
    void arrive_at_barrier(warp_state& warp, const micro_op& op);

    /// Records that the current op of `warp` has a finding of this `kind`. Returns false if that was already
    /// recorded in this launch.
    bool try_mark_reported(const warp_state& warp, finding_kind kind) {
        return grid.try_mark_reported(warp.pc, kind);
    }
    /// Reports a finding that does not terminate the kernel, and appends the location of `lane` to `message`.
    void report_finding(const warp_state& warp, unsigned lane, finding_kind kind,
                        const std::string& message) const;
    /// Formats the block, thread, PTX line, source line and call stack of the current op in `lane`.
    std::string format_location(const warp_state& warp, unsigned lane) const {
        return format_location(warp, lane, warp.pc);
    }
    /// Formats the location of the op at `next_pc - 1` that `thread` executed earlier, without a call stack.
    std::string format_location(unsigned thread, u32 next_pc) const;

    grid_executor& grid;
    const launch_request& request;
    shared_memory& shared;
    shared_race_checker& race_checker;
    const std::array<std::vector<u32>, 3>& thread_indices;
    extent block_index{};
    /// The allocation that each memory op last accessed, indexed by the op's pc modulo the array size.
    std::array<memory_block*, 64> allocation_cache{};

private:
    struct barrier_state {
        /// Bit masks of warp indices.
        u32 arrived_warps = 0;
        u32 waiting_warps = 0;
        /// The barrier's thread count, or 0 for all threads that have not exited.
        u32 expected_threads = 0;
    };

    void run_warp(unsigned index);
    /// Records the arrival of `warp` if all its live lanes are waiting at a barrier.
    void record_arrival_if_all_lanes_wait(warp_state& warp);
    void record_arrival(warp_state& warp, const micro_op& op, unsigned lane, bool is_waiting);
    void release_if_complete(barrier_state& barrier);
    /// Writes the result of a `bar.red` to the waiting lanes of the warps in `warp_mask`.
    void write_reduction_result(u32 warp_mask);
    [[noreturn]] void raise_deadlock_fault() const;
    std::string format_location(const warp_state& warp, unsigned lane, u32 next_pc) const;

    unsigned thread_count_;
    std::array<std::unique_ptr<warp_state>, 32> warps_;
    /// Bit masks of indices into `warps_`.
    u32 live_warps_ = 0;
    u32 waiting_warps_ = 0;
    std::array<barrier_state, barrier_count> barriers_{};
    u64 step_count_ = 0;
    bool made_progress_ = false;
    /// The warp that ended the current time slice by polling or by exhausting the step budget.
    const warp_state* interrupted_warp_ = nullptr;
};

/// The `immediate` of a barrier op: a `reduction_kind`, optionally combined with `aligned_flag`. The op's
/// `inputs` are the barrier number, the thread count or 0, and the predicate to reduce.
struct barrier_mode {
    enum reduction_kind : u8 { none, count, all, any };
    static constexpr u64 aligned_flag = 0x100;
};

}  // namespace custody::mock::ptx
