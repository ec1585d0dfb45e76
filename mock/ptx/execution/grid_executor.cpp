#include "ptx/execution/grid_executor.hpp"

#include "ptx/execution/block_executor.hpp"

#include <list>

namespace custody::mock::ptx {
namespace {

/// The address of the grid barrier. It overlaps no allocation and no state-space window.
constexpr u64 grid_barrier_window = shared_window - window_size;

void cache_thread_indices(launch_workspace& workspace, const dimensions& block_size) {
    if (std::exchange(workspace.cached_block_size, block_size) == block_size) return;
    for (auto& indices : workspace.thread_indices)
        indices.assign(block_size.x * block_size.y * block_size.z + warp_size, 0);
    for (u64 thread = 0; thread < block_size.x * block_size.y * block_size.z; ++thread) {
        workspace.thread_indices[0][thread] = static_cast<u32>(thread % block_size.x);
        workspace.thread_indices[1][thread] = static_cast<u32>(thread / block_size.x % block_size.y);
        workspace.thread_indices[2][thread] = static_cast<u32>(thread / block_size.x / block_size.y);
    }
}

/// A block of a cooperative launch. All blocks are resident at once, so each has its own shared memory.
struct resident_block {
    explicit resident_block(grid_executor& grid) : executor(grid, shared, race_checker) {}

    shared_memory shared;
    shared_race_checker race_checker;
    block_executor executor;
};

}  // namespace

grid_executor::grid_executor(const bytecode& kernel_code, launch_workspace& kernel_workspace,
                             const launch_request& launch)
    : code(kernel_code), workspace(kernel_workspace), request(launch) {
    cache_thread_indices(workspace, request.config.block);
    if (!request.config.cooperative) return;
    barrier_memory_.base = grid_barrier_window;
    barrier_memory_.size = barrier_bytes_.size();
    barrier_memory_.bytes = barrier_bytes_.data();
}

memory_block& grid_executor::find_block(u64 address, u64 byte_count, bool is_write) {
    if (request.config.cooperative && barrier_memory_.contains(address, byte_count)) return barrier_memory_;
    return request.memory.find_block(address, byte_count, is_write);
}

void grid_executor::run() { request.config.cooperative ? run_round_robin() : run_sequentially(); }

template <class Visitor>
void grid_executor::for_each_block(Visitor visit) const {
    const dimensions& grid_size = request.config.grid;
    for (u32 z = 0; z < grid_size.z; ++z) {
        for (u32 y = 0; y < grid_size.y; ++y) {
            for (u32 x = 0; x < grid_size.x; ++x) visit(extent{x, y, z});
        }
    }
}

// CUDA does not guarantee that these blocks run concurrently, so a block that waits for a later one correctly
// exhausts its step budget.
void grid_executor::run_sequentially() {
    block_executor executor{*this, workspace.shared, workspace.race_checker};
    for_each_block([&](extent index) {
        executor.start(index);
        while (!executor.has_finished()) executor.run_time_slice();
    });
}

void grid_executor::run_round_robin() {
    std::list<resident_block> resident_blocks;
    for_each_block([&](extent index) { resident_blocks.emplace_back(*this).executor.start(index); });
    // The blocks share this counter. With only per-block budgets, the time to detect a hang would grow with
    // the block count.
    u64 steps_without_progress = 0;
    while (!resident_blocks.empty()) {
        for (resident_block& resident : resident_blocks) {
            const block_executor::time_slice slice = resident.executor.run_time_slice();
            steps_without_progress = slice.made_progress ? 0 : steps_without_progress + slice.step_count;
            if (steps_without_progress >= request.step_budget)
                resident.executor.raise_step_budget_fault(
                    "while no block of its grid passed a barrier or finished a warp");
        }
        resident_blocks.remove_if(
            [](const resident_block& resident) { return resident.executor.has_finished(); });
    }
}

}  // namespace custody::mock::ptx
