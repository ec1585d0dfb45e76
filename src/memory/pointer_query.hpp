#pragma once

#include "device/device_context.hpp"

#include <custody/detail/allocation_request.hpp>
#include <custody/pointer.hpp>

namespace custody::detail {

/// Returns the driver's information about the allocation that contains `address`, or `std::nullopt` if the
/// driver has none, as for pageable memory.
result<std::optional<pointer_info>> query_pointer_info(driver_state& cuda, const void* address) noexcept;

/// Validates `bytes` bytes at `address`, which were allocated outside custody.
///
/// Fails with `errc::invalid_argument` unless the address has the memory space and the alignment in `request`
/// and, if custody is to own it, is the start of its allocation. Fails with `errc::context_mismatch` for
/// device memory on a device other than that of `context`, and with `errc::out_of_range` if the range extends
/// beyond its allocation.
result<void> validate_external_memory(device_context& context, const void* address, std::size_t bytes,
                                      const allocation_request& request, ownership memory_ownership) noexcept;

}  // namespace custody::detail
