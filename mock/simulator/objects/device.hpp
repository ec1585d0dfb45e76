#pragma once

#include <cuda.h>

namespace custody::mock {

/// The mutable state of a `CUdevice`.
struct simulated_device {
    CUcontext primary_context = nullptr;
    unsigned primary_retain_count = 0;
    unsigned primary_flags = 0;
    CUmemoryPool default_pool = nullptr;
    /// The pool that cuDeviceSetMemPool selected, or null for the default pool.
    CUmemoryPool current_pool = nullptr;
};

}  // namespace custody::mock
