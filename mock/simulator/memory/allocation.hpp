#pragma once

#include "common/range_set.hpp"
#include "simulator/memory/memory_mapping.hpp"
#include "simulator/memory/memory_pool.hpp"

#include <map>
#include <string>

namespace custody::mock {

enum class memory_kind : std::uint8_t {
    device,    ///< Allocated by cuMemAlloc.
    pooled,    ///< Allocated from a memory pool.
    graph,     ///< Belongs to a graph node, which allocates it again at each launch.
    array,     ///< The storage of a CUDA array.
    variable,  ///< A module's `__device__` variable.
    constant,  ///< A module's `__constant__` variable.
    heap,      ///< Allocated by `malloc` in a kernel.
    // The host accesses the following kinds directly, so their addresses are host addresses.
    managed,
    pinned,
    registered,
};

constexpr bool is_host_visible_kind(memory_kind kind) noexcept { return kind >= memory_kind::managed; }

/// The advice and prefetches that apply to a managed allocation, as ranges of offsets.
struct managed_advice {
    using location = std::pair<CUmemLocationType, int>;
    using ranges_by_location = std::map<location, range_set>;

    range_set read_mostly;
    ranges_by_location preferred_locations;
    ranges_by_location prefetch_locations;
    std::map<CUdevice, range_set> accessed_by;
};

/// An entry of the `address_space`: a mapping, and the attributes that the driver associates with its
/// addresses. Variables of this type are named `block`, for a block of memory.
struct allocation : driver_object, memory_mapping {
    allocation(memory_kind allocation_kind, memory_mapping mapping)
        : memory_mapping(std::move(mapping)), kind(allocation_kind) {}

    bool is_freed() const noexcept { return free_time != never; }
    bool is_host_visible() const noexcept { return is_host_visible_kind(kind); }
    /// Returns true for pinned and registered memory.
    bool is_host_memory() const noexcept { return kind >= memory_kind::pinned; }

    friend std::ostream& operator<<(std::ostream& out, const allocation& block);

    const memory_kind kind;
    int device = 0;
    /// The mangled name, if this is a module variable.
    std::string symbol;
    /// The flags that were passed to cuMemHostAlloc or cuMemHostRegister.
    unsigned host_flags = 0;
    /// The value of `CU_POINTER_ATTRIBUTE_SYNC_MEMOPS`.
    bool synchronizes_memory_operations = false;
    /// For graph memory, true once a launch has allocated it. Until then it is only reserved.
    bool is_allocated_by_launch = false;
    std::shared_ptr<simulated_pool> pool;
    std::unique_ptr<managed_advice> advice;

    logical_time creation_time = 0;
    logical_time free_time = never;
    /// The previous allocation at this address, which pending work may still refer to.
    std::weak_ptr<allocation> predecessor;
};
using allocation_ptr = std::shared_ptr<allocation>;

}  // namespace custody::mock
