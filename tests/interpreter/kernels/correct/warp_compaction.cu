// grid=4,1,1 block=96,1,1 shared=0 output=1536 compare=exact
// Partitions each warp's values by a ballot. The two partitions then run different collectives.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index(), lane = i % warpSize, value = input[i];
    const bool is_selected = value % 3 == 0;
    const uint32_t selected_mask = __ballot_sync(full_warp_mask, is_selected),
                   lower_lanes_mask = (1u << lane) - 1;
    uint32_t output_lane, summary, vote;
    if (is_selected) {
        output_lane = __popc(selected_mask & lower_lanes_mask);
        summary = __reduce_add_sync(selected_mask, value >> 8) +
                  __shfl_sync(selected_mask, value, __ffs(selected_mask) - 1);
        vote = __all_sync(selected_mask, value > 0x10000000u);
    } else {
        output_lane = __popc(selected_mask) + __popc(~selected_mask & lower_lanes_mask);
        summary =
            __reduce_min_sync(~selected_mask, int32_t(value)) ^ __reduce_max_sync(~selected_mask, value);
        vote = __any_sync(~selected_mask, value < 0x08000000u);
    }
    __syncwarp();
    const uint32_t peer_mask = __match_any_sync(full_warp_mask, value >> 29);
    reinterpret_cast<uint4*>(output)[i - lane + output_lane] = make_uint4(value, summary, vote, peer_mask);
}
