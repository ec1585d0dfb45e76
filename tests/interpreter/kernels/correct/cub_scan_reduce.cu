// grid=3,1,1 block=128,1,1 shared=0 output=1551 compare=exact
// Runs CUB's BlockLoad, BlockScan, BlockStore, BlockReduce and WarpReduce.
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "../common.cuh"

struct maximum {
    __device__ uint32_t operator()(uint32_t a, uint32_t b) const { return max(a, b); }
};

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    using load = cub::BlockLoad<uint32_t, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using scan = cub::BlockScan<uint32_t, 128>;
    using store = cub::BlockStore<uint32_t, 128, 4, cub::BLOCK_STORE_TRANSPOSE>;
    using reduce = cub::BlockReduce<uint32_t, 128>;
    using warp_reduce = cub::WarpReduce<float>;
    __shared__ union {
        load::TempStorage load_storage;
        scan::TempStorage scan_storage;
        store::TempStorage store_storage;
        reduce::TempStorage reduce_storage;
    } scratch;
    __shared__ warp_reduce::TempStorage warp_scratch[4];

    uint32_t items[4];
    load(scratch.load_storage).Load(input + 512 * blockIdx.x, items);
    __syncthreads();
    const uint32_t block_max = reduce(scratch.reduce_storage).Reduce(items, maximum());
    if (threadIdx.x == 0) output[1536 + blockIdx.x] = block_max;
    const float sum = warp_reduce(warp_scratch[threadIdx.x / 32]).Sum(to_small_integer_float(items[0]));
    if (threadIdx.x % 32 == 0) output[1539 + get_global_index() / 32] = get_canonical_bits(sum);
    __syncthreads();
    scan(scratch.scan_storage).ExclusiveSum(items, items);
    __syncthreads();
    store(scratch.store_storage).Store(output + 512 * blockIdx.x, items);
}
