// grid=1,1,1 block=32,1,1 shared=0 output=32 compare=exact
// Reads through a __device__ pointer variable that is null.
#include "../common.cuh"

__device__ const uint32_t* lookup_table = nullptr;

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    output[threadIdx.x] = lookup_table[input[threadIdx.x] % 4];  // FAULT
}
