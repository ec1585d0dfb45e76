#pragma once

#include <cuda.h>

namespace custody::mock {

/// The exception that fails the current driver call. `call_dispatcher` catches it and returns `status`.
struct driver_error {
    CUresult status;
};

/// Fails the current driver call with `status` unless `condition` is true.
inline void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
    if (!condition) throw driver_error{status};
}

}  // namespace custody::mock
