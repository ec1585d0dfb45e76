// grid=2,1,1 block=1024,1,1 shared=4096 output=2048 compare=exact
// Computes an exclusive prefix sum by an up-sweep and a down-sweep, at the maximum block size.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    extern __shared__ uint32_t tree[];
    const uint32_t thread_index = threadIdx.x, count = blockDim.x;
    tree[thread_index] = input[get_global_index()] >> 12;
    for (uint32_t stride = 1; stride < count; stride *= 2) {
        __syncthreads();
        if (((thread_index + 1) & (2 * stride - 1)) == 0) tree[thread_index] += tree[thread_index - stride];
    }
    if (thread_index == count - 1) tree[thread_index] = 0;
    for (uint32_t stride = count / 2; stride > 0; stride /= 2) {
        __syncthreads();
        if (((thread_index + 1) & (2 * stride - 1)) == 0) {
            const uint32_t left = tree[thread_index - stride];
            tree[thread_index - stride] = tree[thread_index];
            tree[thread_index] += left;
        }
    }
    __syncthreads();
    output[get_global_index()] = tree[thread_index];
}
