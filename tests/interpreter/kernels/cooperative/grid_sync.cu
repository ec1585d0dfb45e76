// In each round, every thread reads the value of the corresponding thread in the next block, and adds
// `block_value` from its own block's shared memory. `values` has two elements for each thread.
#include <cooperative_groups.h>

extern "C" __global__ void run(int* values) {
    const auto grid = cooperative_groups::this_grid();
    const auto thread_count = grid.num_threads();
    const auto thread_rank = grid.thread_rank();
    __shared__ int block_value;
    if (threadIdx.x == 0) block_value = 1000 * static_cast<int>(grid.block_rank());
    values[thread_rank] = static_cast<int>(thread_rank);
    for (int round = 0; round < 4; ++round) {
        grid.sync();
        values[(round + 1) % 2 * thread_count + thread_rank] =
            values[round % 2 * thread_count + (thread_rank + blockDim.x) % thread_count] + block_value;
    }
}
