// scale.ptx is built from this file with: nvcc -arch=compute_75 -ptx scale.cu
#include <cstddef>

__global__ void scale(float* data, float factor, std::size_t count) {
    const std::size_t i = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
    if (i < count) data[i] *= factor;
}
