// grid=3,1,1 block=128,1,1 shared=0 output=1920 compare=exact
// Computes sums, maxima and ranks within cooperative-groups tiles of 32, 8 and 4 threads.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "../common.cuh"

namespace cg = cooperative_groups;

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ int32_t warp_sums[4];
    const cg::thread_block block = cg::this_thread_block();
    const auto warp = cg::tiled_partition<32>(block);
    const auto octet = cg::tiled_partition<8>(warp);
    const auto quad = cg::tiled_partition<4>(octet);
    const int32_t value = int32_t(input[get_global_index()]) >> 10;
    const int32_t sum = cg::reduce(warp, value, cg::plus<int32_t>());
    if (warp.thread_rank() == 0) warp_sums[warp.meta_group_rank()] = sum;
    block.sync();
    uint32_t rank = 0;
    for (uint32_t other = 0; other < octet.size(); ++other) rank += octet.shfl(value, other) < value;
    output_writer out{output + 5 * get_global_index()};
    out.write_u32(warp_sums[(warp.meta_group_rank() + 1) % 4]);
    out.write_u32(rank);
    out.write_float(cg::reduce(octet, float(value), cg::greater<float>()));
    out.write_u32(quad.ballot(value > 0));
    out.write_u32(quad.shfl_up(value, 1));
}
