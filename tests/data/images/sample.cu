// The source of the images in this directory. See scripts/make-test-images.
namespace filter {
__constant__ float taps[4] = {1, 2, 3, 4};
__device__ int calls = 0;

__global__ void weigh(float* data, unsigned count) {
    __shared__ float tile[64];
    tile[threadIdx.x] = threadIdx.x < count ? data[threadIdx.x] : 0;
    __syncthreads();
    if (threadIdx.x < count) data[threadIdx.x] = tile[threadIdx.x] * taps[threadIdx.x % 4];
    if (threadIdx.x == 0) ++calls;
}
}  // namespace filter

extern "C" __global__ void mixed(char a, double b, short c, double* out) { *out = a + b + c; }
