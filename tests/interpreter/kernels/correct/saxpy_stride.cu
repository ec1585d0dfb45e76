// grid=5,1,1 block=96,1,1 shared=0 output=10007 compare=exact
// Computes y = a * x + y in a grid-stride loop, over a length that is not a multiple of the thread count.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    float* y = reinterpret_cast<float*>(output);
    for (size_t i = get_global_index(); i < parameters.output_word_count; i += gridDim.x * blockDim.x) {
        y[i] = fmaf(parameters.scale, to_signed_float(input[i]),
                    to_signed_float(input[i + parameters.output_word_count]));
    }
}
