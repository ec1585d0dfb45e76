// grid=3,3,1 block=16,16,1 shared=0 output=1760 compare=exact
// Multiplies a 40x52 matrix by a 52x44 matrix in 16x16 tiles, with partial tiles at the edges. The entries
// are integers, so the result is exact.
#include "../common.cuh"

constexpr int row_count = 40, inner_size = 52, column_count = 44, tile_size = 16;

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ float a[tile_size][tile_size], b[tile_size][tile_size];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * tile_size + y, column = blockIdx.x * tile_size + x;
    float sum = 0;
    for (int start = 0; start < inner_size; start += tile_size) {
        a[y][x] = row < row_count && start + x < inner_size
                      ? to_small_integer_float(input[row * inner_size + start + x])
                      : 0;
        b[y][x] = column < column_count && start + y < inner_size
                      ? to_small_integer_float(input[4096 + (start + y) * column_count + column])
                      : 0;
        __syncthreads();
        for (int k = 0; k < tile_size; ++k) sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    if (row < row_count && column < column_count)
        reinterpret_cast<float*>(output)[row * column_count + column] = sum;
}
