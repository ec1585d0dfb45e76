// grid=1,1,1 block=32,1,1 shared=0 output=31 compare=exact
// The block has one more thread than the output has words.
#include <cassert>

#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    assert(threadIdx.x < parameters.output_word_count);  // FAULT
    output[threadIdx.x] = input[threadIdx.x];
}
