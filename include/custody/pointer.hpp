#pragma once

#include <custody/detail/region.hpp>
#include <custody/driver.hpp>

namespace custody {

/// Describes the allocation that contains an address, as returned by `query_pointer`.
struct pointer_info {
    /// The kind of memory: device, pinned host or managed.
    memory_space space = memory_space::device;
    /// The ordinal of the device that the allocation is on, or that was current when it was allocated.
    int ordinal = 0;
    /// The offset of the address from the start of the allocation, in bytes.
    std::size_t offset = 0;
    /// The size of the whole allocation.
    std::size_t allocation_bytes = 0;
};

/// Returns the driver's information about `address`, regardless of which library allocated it. Returns an
/// empty optional for pageable host memory, or any other address that the driver does not know. Does not
/// block.
result<std::optional<pointer_info>> query_pointer(const driver& cuda, const void* address,
                                                  call_site site = {}) noexcept;

}  // namespace custody
