// grid=1,1,1 block=64,1,1 shared=0 output=64 compare=exact
// The last thread reads tile[64], one element past the end of the array.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ uint32_t tile[64];
    tile[threadIdx.x] = input[threadIdx.x];
    __syncthreads();
    output[threadIdx.x] = tile[threadIdx.x + 1];  // FAULT
}
