#pragma once

#include <custody/device/span.hpp>

namespace custody {

/// The parameter type for a `texture` in a `kernel<...>` signature. The kernel itself can declare the
/// parameter as either this type or `cudaTextureObject_t`.
struct texture_object {
    /// Converts to `cudaTextureObject_t`.
    // NOLINTNEXTLINE(google-explicit-constructor): allows passing it to tex2D and similar functions
    CUSTODY_HOST_DEVICE operator unsigned long long() const noexcept { return handle; }

    /// The driver's handle for the texture object.
    unsigned long long handle;
};

/// The parameter type for a `surface` in a `kernel<...>` signature. The kernel itself can declare the
/// parameter as either this type or `cudaSurfaceObject_t`.
struct surface_object {
    /// Converts to `cudaSurfaceObject_t`.
    // NOLINTNEXTLINE(google-explicit-constructor): allows passing it to surf2Dwrite and similar functions
    CUSTODY_HOST_DEVICE operator unsigned long long() const noexcept { return handle; }

    /// The driver's handle for the surface object.
    unsigned long long handle;
};

}  // namespace custody
