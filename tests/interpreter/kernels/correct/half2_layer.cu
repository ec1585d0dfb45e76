// grid=4,1,1 block=64,1,1 shared=0 output=1792 compare=exact
// Evaluates a small dense layer in half2, and also narrows its result to bfloat16.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

__device__ __half2 load_pair(const uint32_t* input, uint32_t index) {
    return __floats2half2_rn(to_signed_float(input[2 * index]), to_signed_float(input[2 * index + 1]));
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    __half2 sum = __float2half2_rn(0.0f);
    for (uint32_t k = 0; k < 24; ++k)
        sum = __hfma2(load_pair(input, k), load_pair(input, 32 + 256 * k + i), sum);
    const __half2 gain = __float2half2_rn(parameters.scale);
    __half2* pairs = reinterpret_cast<__half2*>(output) + 7 * i;
    pairs[0] = __hmax2(sum, __float2half2_rn(0.0f));
    pairs[1] = __hsub2_rn(__hmul2_rn(sum, gain), __lowhigh2highlow(sum));
    pairs[2] = __hadd2_sat(sum, __hneg2(gain));
    pairs[3] = __hgt2(__habs2(sum), gain);
    pairs[4] = __halves2half2(__hadd_rn(__low2half(sum), __high2half(sum)),
                              __hmin(__low2half(sum), __high2half(sum)));
    pairs[5] = __hfma2_relu(sum, gain, load_pair(input, i));
    const __nv_bfloat162 narrowed = __float22bfloat162_rn(__half22float2(sum));
    reinterpret_cast<__nv_bfloat162*>(output)[7 * i + 6] = __hfma2(narrowed, narrowed, narrowed);
}
