// grid=1,1,1 block=128,1,1 shared=0 output=128 compare=exact
// Reverses a tile with no barrier between one warp's write and another warp's read.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ uint32_t tile[128];
    tile[threadIdx.x] = input[threadIdx.x];
    output[threadIdx.x] = tile[127 - threadIdx.x];  // FAULT
}
