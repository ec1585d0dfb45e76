#pragma once

#include "simulator/memory/allocation.hpp"

#include <algorithm>

namespace custody::mock {

/// The object behind a `CUarray`.
struct simulated_array : driver_object {
    CUDA_ARRAY3D_DESCRIPTOR descriptor{};
    std::uint64_t row_bytes = 0;
    /// The rows and slices, stored without padding.
    allocation_ptr storage;

    std::uint64_t get_row_count() const noexcept { return std::max<std::uint64_t>(descriptor.Height, 1); }
    std::uint64_t get_slice_count() const noexcept { return std::max<std::uint64_t>(descriptor.Depth, 1); }
};

}  // namespace custody::mock
