#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Returns how many blocks of `threads` threads and `shared_bytes` of dynamic shared memory fit on a
/// multiprocessor.
unsigned count_resident_blocks(const device_model& devices, const simulated_kernel& kernel,
                               std::uint64_t threads, std::size_t shared_bytes);

}  // namespace custody::mock
