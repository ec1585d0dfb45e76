#include <custody/launch_config.hpp>  // custody's headers need no INCLUDE_DIRECTORIES
#include <factor.cuh>

__global__ void affine(int* values) { values[threadIdx.x] = factor * values[threadIdx.x] + OFFSET; }
