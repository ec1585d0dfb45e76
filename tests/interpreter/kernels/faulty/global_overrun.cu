// grid=2,1,1 block=64,1,1 shared=0 output=100 compare=exact
// The bound is off by one, so thread 100 writes one word past the output.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    if (i <= parameters.output_word_count) output[i] = input[i];  // FAULT
}
