// grid=1,1,1 block=64,1,1 shared=0 output=64 compare=exact
// Half of each warp waits at the block barrier while the other half waits for it at a warp barrier.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    output[threadIdx.x] = input[threadIdx.x];
    if (threadIdx.x % 2 == 0) {
        __syncthreads();  // FAULT
    }
    __syncwarp();
    output[threadIdx.x] += 1;
}
