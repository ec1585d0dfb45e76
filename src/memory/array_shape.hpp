#pragma once

#include "driver/driver_state.hpp"

#include <custody/detail/allocation_request.hpp>
#include <custody/device.hpp>

namespace custody::detail {

/// Returns the driver's descriptor for the array that `request` specifies, with surface access enabled.
CUDA_ARRAY3D_DESCRIPTOR make_array_descriptor(const allocation_request& request) noexcept;

/// Fails with `errc::out_of_range` if an axis of `request` exceeds the texture or surface limit of `gpu`.
result<void> validate_array_limits(const custody::device& gpu, const allocation_request& request) noexcept;

/// Validates `handle`, a `CUarray` that was created outside custody. Fails with `errc::invalid_argument` if
/// it is null, or if its extent or texel format differs from `request`.
result<void> validate_external_array(driver_state& cuda, const void* handle,
                                     const allocation_request& request) noexcept;

}  // namespace custody::detail
