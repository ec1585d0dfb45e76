// grid=4,5,1 block=16,8,1 shared=0 output=2257 compare=exact
// Applies a 5x5 image filter, with weights in constant memory and a tone curve in a __device__ variable.
#include "../common.cuh"

constexpr int width = 61, height = 37;
__constant__ int16_t weights[5][5] = {
    {-1, -2, -3, -2, -1}, {-2, 4, 9, 5, -2}, {-3, 8, 40, 10, -3}, {-2, 3, 11, 6, -2}, {-1, -2, -3, -2, -1}};
__device__ float tone_curve[9] = {0.0f, 0.21f, 0.38f, 0.52f, 0.64f, 0.75f, 0.84f, 0.93f, 1.0f};

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const uint8_t* image = reinterpret_cast<const uint8_t*>(input);
    int sum = 0;
#pragma unroll 1
    for (int dy = -2; dy <= 2; ++dy) {
        for (int dx = -2; dx <= 2; ++dx) {
            sum += weights[dy + 2][dx + 2] *
                   image[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
        }
    }
    const int level = min(max(sum / 64, 0), 255), knot = level / 32;
    output[y * width + x] = get_canonical_bits(
        fmaf(tone_curve[knot + 1] - tone_curve[knot], (level % 32) / 32.0f, tone_curve[knot]));
}
