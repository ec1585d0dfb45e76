#pragma once

#include <cuda.h>

#include <cstddef>

// The baselines that use the CUDA runtime and CCCL. Each function requires the primary context to be current.
namespace custody::bench {

/// Launches `accumulate` `count` times, as one block of 32 threads, with `<<<>>>`.
void launch_with_runtime(CUstream stream, CUdeviceptr a, CUdeviceptr b, CUdeviceptr total, int count);
/// Launches `accumulate` `count` times, as one block of 32 threads, with `cuda::launch`.
void launch_with_cccl(CUstream stream, CUdeviceptr a, CUdeviceptr b, CUdeviceptr total, int count);

/// Allocates from CCCL's default device or pinned pool. Neither pool releases its memory.
void* allocate_with_cccl(CUstream stream, std::size_t bytes, bool is_pinned);
void free_with_cccl(CUstream stream, void* memory, std::size_t bytes, bool is_pinned);

}  // namespace custody::bench
