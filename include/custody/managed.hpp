#pragma once

#include <custody/detail/operands.hpp>
#include <custody/device.hpp>

namespace custody {

/// A processor that managed memory can reside on: the host, or a device.
class location {
public:
    /// Returns the location that represents the host.
    static location host() noexcept { return location{}; }

    /// Constructs the location that represents the device `gpu`.
    // NOLINTNEXTLINE(google-explicit-constructor)
    location(const device& gpu) noexcept : handle_{CU_MEM_LOCATION_TYPE_DEVICE, gpu.ordinal()} {}

    /// Returns the driver's representation of the location.
    CUmemLocation unsafe_handle() const noexcept { return handle_; }

private:
    location() noexcept = default;
    CUmemLocation handle_{CU_MEM_LOCATION_TYPE_HOST, 0};
};

/// A usage hint for managed memory, for `advise`. A hint affects performance, but never the stored values.
enum class advice : std::uint8_t {
    /// The memory is rarely written, so each processor that reads it may keep its own copy.
    read_mostly = CU_MEM_ADVISE_SET_READ_MOSTLY,
    /// Reverts `read_mostly`.
    unset_read_mostly = CU_MEM_ADVISE_UNSET_READ_MOSTLY,
    /// The memory should reside at the target location.
    prefer_location = CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
    /// Reverts `prefer_location`.
    unset_preferred_location = CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
    /// The target location accesses the memory, so it should keep the memory mapped to avoid page faults.
    accessed_by = CU_MEM_ADVISE_SET_ACCESSED_BY,
    /// Reverts `accessed_by` for the target location.
    unset_accessed_by = CU_MEM_ADVISE_UNSET_ACCESSED_BY,
};

namespace detail {

/// A buffer or view of managed memory.
template <class Memory>
concept managed_memory = tracked_memory<Memory> &&(space_v<Memory> == memory_space::managed);

/// The non-template implementation of `advise`.
result<void> advise_region(const region& memory_region, advice hint, location target,
                           call_site site) noexcept;

}  // namespace detail

/// Applies `hint` to the elements of a managed buffer or view. The hint takes effect immediately, not in
/// stream order. Does not block.
///
/// @param target Used only by `advice::prefer_location`, `advice::accessed_by` and
///   `advice::unset_accessed_by`.
template <detail::managed_memory Memory>
result<void> advise(const Memory& memory, advice hint, location target = location::host(),
                    call_site site = {}) noexcept {
    return detail::advise_region(detail::private_access::get_region(memory), hint, target, site);
}

}  // namespace custody
