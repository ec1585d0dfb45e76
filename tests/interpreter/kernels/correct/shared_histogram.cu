// grid=8,1,1 block=128,1,1 shared=0 output=192 compare=exact
// Computes each bin's count, minimum and maximum with shared-memory atomics, then with global atomics.
#include "../common.cuh"

constexpr uint32_t bin_count = 64;
__device__ uint32_t counts[bin_count], finished_block_count;
__device__ int32_t minima[bin_count], maxima[bin_count];

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ uint32_t block_counts[bin_count];
    __shared__ int32_t block_minima[bin_count], block_maxima[bin_count];
    const uint32_t thread_index = threadIdx.x;
    if (thread_index < bin_count)
        block_counts[thread_index] = block_minima[thread_index] = block_maxima[thread_index] = 0;
    __syncthreads();
    for (uint32_t i = get_global_index(); i < 20000; i += gridDim.x * blockDim.x) {
        const uint32_t bin = input[i] >> 7 & (bin_count - 1);
        atomicAdd(&block_counts[bin], 1);
        atomicMin(&block_minima[bin], int32_t(input[i]));
        atomicMax(&block_maxima[bin], int32_t(input[i]));
    }
    __syncthreads();
    if (thread_index < bin_count) {
        atomicAdd(&counts[thread_index], block_counts[thread_index]);
        atomicMin(&minima[thread_index], block_minima[thread_index]);
        // Computes an atomic maximum with a compare-and-swap loop.
        for (int32_t expected = 0; expected < block_maxima[thread_index];) {
            const int32_t previous = atomicCAS(&maxima[thread_index], expected, block_maxima[thread_index]);
            expected = previous == expected ? block_maxima[thread_index] : previous;
        }
    }
    __threadfence();
    __syncthreads();
    const bool is_last =
        __syncthreads_or(thread_index == 0 && atomicAdd(&finished_block_count, 1) == gridDim.x - 1);
    if (is_last && thread_index < bin_count) {
        __threadfence();
        output[thread_index] = atomicExch(&counts[thread_index], 0);
        output[bin_count + thread_index] = atomicExch(&minima[thread_index], 0);
        output[2 * bin_count + thread_index] = atomicExch(&maxima[thread_index], 0);
    }
}
