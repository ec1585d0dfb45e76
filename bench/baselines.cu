#include "baselines.hpp"
#include "comparison.hpp"
#include "kernels.hpp"

#include <cuda/launch>
#include <cuda/memory_pool>
#include <cuda/stream>

CUSTODY_BENCH_KERNELS

namespace custody::bench {
namespace {

int* to_pointer(CUdeviceptr address) { return reinterpret_cast<int*>(address); }

template <class Function>
auto with_pool(bool is_pinned, Function function) {
    static auto& device_pool = cuda::device_default_memory_pool(0);
    static auto& pinned_pool = cuda::pinned_default_memory_pool();
    return is_pinned ? function(pinned_pool) : function(device_pool);
}

}  // namespace

void launch_with_runtime(CUstream stream, CUdeviceptr a, CUdeviceptr b, CUdeviceptr total, int count) {
    for (int i = 0; i < count; ++i) {
        accumulate<<<1, 32, 0, stream>>>(to_pointer(a), to_pointer(b), to_pointer(total));
        verify_result(cudaPeekAtLastError() == cudaSuccess, "the runtime launch succeeds");
    }
}

void launch_with_cccl(CUstream stream, CUdeviceptr a, CUdeviceptr b, CUdeviceptr total, int count) {
    const auto config = cuda::make_config(cuda::grid_dims(1), cuda::block_dims<32>());
    for (int i = 0; i < count; ++i)
        cuda::launch(cuda::stream_ref{stream}, config, accumulate, to_pointer(a), to_pointer(b),
                     to_pointer(total));
}

void* allocate_with_cccl(CUstream stream, std::size_t bytes, bool is_pinned) {
    return with_pool(is_pinned, [&](auto& pool) { return pool.allocate(stream, bytes); });
}

void free_with_cccl(CUstream stream, void* memory, std::size_t bytes, bool is_pinned) {
    with_pool(is_pinned, [&](auto& pool) { pool.deallocate(stream, memory, bytes); });
}

}  // namespace custody::bench
