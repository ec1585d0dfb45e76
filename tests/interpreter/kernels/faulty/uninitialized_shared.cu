// grid=1,1,1 block=64,1,1 shared=0 output=64 compare=exact
// Only the first 48 elements of `tile` are written, but all 64 are read.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ uint32_t tile[64];
    if (threadIdx.x < 48) tile[threadIdx.x] = input[threadIdx.x];
    __syncthreads();
    output[threadIdx.x] = tile[63 - threadIdx.x];  // FAULT
}
