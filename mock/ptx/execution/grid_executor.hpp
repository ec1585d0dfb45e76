#pragma once

#include "ptx/checks/shared_race_checker.hpp"
#include "ptx/execution/kernel.hpp"
#include "ptx/execution/shared_memory.hpp"

#include <set>

namespace custody::mock::ptx {

/// Storage that a kernel reuses across launches, so that a launch rarely allocates.
struct launch_workspace {
    std::vector<std::unique_ptr<warp_state>> idle_warps;
    /// Used by every block of a non-cooperative launch, as is `race_checker`.
    shared_memory shared;
    shared_race_checker race_checker;
    /// `thread_indices[axis][thread]` is the `%tid` of each thread in a block of size `cached_block_size`.
    std::array<std::vector<u32>, 3> thread_indices;
    dimensions cached_block_size{0};
};

/// Executes one launch: schedules its blocks, and holds the state that they share.
class grid_executor {
public:
    grid_executor(const bytecode& kernel_code, launch_workspace& kernel_workspace,
                  const launch_request& launch);

    /// Runs every block to completion. Throws `kernel_fault`.
    void run();

    /// Returns the block that contains the bytes: the grid barrier's memory, or the result of
    /// `global_memory::find_block`.
    memory_block& find_block(u64 address, u64 byte_count, bool is_write);
    /// Returns the address of the grid barrier that cooperative groups use. It is 0 in a non-cooperative
    /// launch, which makes them trap.
    u64 get_barrier_address() const noexcept { return barrier_memory_.base; }
    /// Records that the op at `next_pc - 1` has a finding of this `kind`. Returns false if that was already
    /// recorded in this launch.
    bool try_mark_reported(u32 next_pc, finding_kind kind) {
        return reported_findings_.emplace(next_pc, kind).second;
    }

    const bytecode& code;
    launch_workspace& workspace;
    const launch_request& request;
    /// The value of `%clock`. Every read advances it, so a kernel that waits on the clock terminates.
    u64 clock = 0;

private:
    template <class Visitor>
    void for_each_block(Visitor visit) const;
    void run_sequentially();
    void run_round_robin();

    alignas(u64) std::array<std::byte, 8> barrier_bytes_{};
    memory_block barrier_memory_;
    std::set<std::pair<u32, finding_kind>> reported_findings_;
};

}  // namespace custody::mock::ptx
