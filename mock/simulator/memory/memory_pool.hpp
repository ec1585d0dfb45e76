#pragma once

#include "simulator/core/driver_object.hpp"

#include <map>
#include <set>

namespace custody::mock {

/// The object behind a `CUmemoryPool`.
struct simulated_pool : driver_object {
    CUmemoryPool handle = nullptr;
    int device = 0;
    bool is_default = false;
    unsigned handle_types = 0;
    /// The limit on `used_bytes`, or 0 if there is none.
    std::uint64_t max_size = 0;
    std::uint64_t release_threshold = 0;
    std::map<CUmemPool_attribute, int> reuse_policies;
    /// The devices that cuMemPoolSetAccess has given access to.
    std::set<int> granted_devices;
    std::uint64_t used_bytes = 0;
    std::uint64_t peak_used_bytes = 0;
    std::uint64_t reserved_bytes = 0;
    std::uint64_t peak_reserved_bytes = 0;
    /// The scheduler's synchronization count when the pool was last used. A pool releases memory at each
    /// synchronization, which the simulator applies lazily at the next use.
    std::uint64_t last_synchronization_count = 0;
};

}  // namespace custody::mock
