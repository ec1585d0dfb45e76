// grid=2,1,1 block=64,1,1 shared=0 output=512 compare=float32 rel=2e-5 abs=2e-6
// Computes softmax and related functions with the float math library. Each warp processes one row.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const float x = 6.0f * to_signed_float(input[i]);
    float row_max = x;
    for (int step = 16; step > 0; step /= 2)
        row_max = fmaxf(row_max, __shfl_xor_sync(full_warp_mask, row_max, step));
    const float weight = expf(x - row_max);
    float total = weight;
    for (int step = 16; step > 0; step /= 2) total += __shfl_xor_sync(full_warp_mask, total, step);
    float* out = reinterpret_cast<float*>(output) + 4 * i;
    out[0] = 100.0f * weight / total;
    out[1] = x - row_max - logf(total);
    out[2] = 0.5f * x * (1.0f + erff(x * 0.70710678f));
    out[3] = sinf(float(threadIdx.x % 4) * powf(10000.0f, -float(i) / 128.0f)) + tanhf(x);
}
