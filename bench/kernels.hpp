#pragma once

/// The kernels that every variant launches. They are a macro so that nvcc and NVRTC compile the same source.
#define CUSTODY_BENCH_KERNELS                                            \
    __global__ void accumulate(const int* a, const int* b, int* total) { \
        total[threadIdx.x] += a[threadIdx.x] + b[threadIdx.x];           \
    }                                                                    \
    __global__ void increment(int* values) { ++values[blockIdx.x * size_t{blockDim.x} + threadIdx.x]; }

#define CUSTODY_BENCH_STRINGIFY(...) #__VA_ARGS__
#define CUSTODY_BENCH_EXPAND_AND_STRINGIFY(...) CUSTODY_BENCH_STRINGIFY(__VA_ARGS__)
