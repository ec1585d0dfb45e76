// grid=2,1,1 block=256,1,1 shared=2048 output=1024 compare=exact
// Sorts 512 signed keys per block in dynamic shared memory.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    extern __shared__ int32_t keys[];
    const uint32_t count = 2 * blockDim.x, base = blockIdx.x * count;
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) keys[i] = input[base + i];
    __syncthreads();
    for (uint32_t size = 2; size <= count; size *= 2) {
        for (uint32_t gap = size / 2; gap > 0; gap /= 2) {
            const uint32_t low = threadIdx.x / gap * 2 * gap + threadIdx.x % gap;
            const int32_t first = keys[low], second = keys[low + gap];
            if ((first > second) == ((low & size) == 0)) {
                keys[low] = second;
                keys[low + gap] = first;
            }
            __syncthreads();
        }
    }
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) output[base + i] = keys[i];
}
