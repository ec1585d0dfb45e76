// grid=2,2,3 block=8,4,4 shared=0 output=1280 compare=exact
// Simulates diffusion inside 3D tiles. Each z-slice is one warp, which exits early if slice >= depth.
#include "../common.cuh"

constexpr uint32_t width = 16, height = 8, depth = 10;

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    __shared__ int32_t cells[4][4][8];
    const uint32_t x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    const uint32_t slice = blockIdx.z * blockDim.z + z;
    if (slice >= depth) return;
    const uint32_t slice_count = min(blockDim.z, depth - blockIdx.z * blockDim.z);
    const uint32_t index =
        (slice * height + blockIdx.y * blockDim.y + y) * width + blockIdx.x * blockDim.x + x;
    int32_t heat = int32_t(input[index]) >> 8;
    for (int step = 0; step < 6; ++step) {
        cells[z][y][x] = heat;
        __syncthreads();
        const int32_t neighbor_sum = cells[z][y][(x + 1) % 8] + cells[z][y][(x + 7) % 8] +
                                     cells[z][(y + 1) % 4][x] + cells[z][(y + 3) % 4][x] +
                                     cells[(z + 1) % slice_count][y][x] +
                                     cells[(z + slice_count - 1) % slice_count][y][x];
        heat += (neighbor_sum - 6 * heat) / 10;
        __syncthreads();
    }
    output[index] = heat;
}
