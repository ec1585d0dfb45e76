#pragma once

#include <custody/driver.hpp>
#include <custody/image.hpp>

// A driver rejects the PTX of a newer NVRTC because of its `.version` directive. These functions handle that
// case. They apply only to PTX that is the output of `compile`.
namespace custody::detail {

/// Returns true if the major PTX version of `code` is newer than the driver supports. The driver would then
/// also reject a cubin from the same NVRTC.
bool has_newer_major_ptx_version(version driver_version, const image& code) noexcept;

/// Returns `code` with its `.version` directive lowered to the newest version that the driver supports, so
/// that loading fails only if the PTX uses a newer feature. Returns `code` unchanged if the version is
/// already supported.
image clamp_ptx_version(version driver_version, const image& code);

}  // namespace custody::detail
