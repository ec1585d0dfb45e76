// grid=1,1,1 block=32,1,1 shared=0 output=32 compare=exact
// Reads words that follow a two-byte header.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const char* payload = reinterpret_cast<const char*>(input) + 2;
    output[threadIdx.x] = reinterpret_cast<const uint32_t*>(payload)[threadIdx.x];  // FAULT
}
