// grid=12,1,1 block=128,1,1 shared=0 output=26 compare=exact
// Runs a shared-memory tree reduction in each block. The last block to finish adds the partial sums.
#include "../common.cuh"

__device__ uint32_t finished_block_count = 0;

__device__ uint64_t reduce_block(uint64_t value) {
    __shared__ uint64_t sums[128];
    sums[threadIdx.x] = value;
    __syncthreads();
    for (uint32_t half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
        __syncthreads();
    }
    return sums[0];
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ bool is_last;
    volatile uint64_t* partial_sums = reinterpret_cast<uint64_t*>(output);
    uint64_t sum = 0;
    for (uint32_t i = get_global_index(); i < parameters.input_word_count; i += gridDim.x * blockDim.x)
        sum += input[i];
    sum = reduce_block(sum);
    if (threadIdx.x == 0) {
        partial_sums[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(&finished_block_count, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (!is_last) return;
    sum = reduce_block(threadIdx.x < gridDim.x ? partial_sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) partial_sums[gridDim.x] = sum;
}
