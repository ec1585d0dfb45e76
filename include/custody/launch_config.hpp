#pragma once

#include <custody/extent.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace custody {

/// The size of a grid, block or cluster in one to three dimensions. The components are wider than any device
/// limit, so a size that is negative or too large is rejected at launch instead of wrapping.
struct dimensions {
    /// Constructs a size from one to three integers. Omitted axes have size 1.
    template <std::integral X, std::integral Y = int, std::integral Z = int>
    // NOLINTNEXTLINE(google-explicit-constructor): an integer converts to a one-dimensional size
    constexpr dimensions(X width, Y height = 1, Z depth = 1) noexcept
        : x(static_cast<std::uint64_t>(width)),
          y(static_cast<std::uint64_t>(height)),
          z(static_cast<std::uint64_t>(depth)) {}

    /// Converts an extent, mapping its width, height and depth to `x`, `y` and `z`.
    template <unsigned Rank>
    // NOLINTNEXTLINE(google-explicit-constructor)
    constexpr dimensions(const extent<Rank>& size) noexcept
        : dimensions(size.width(), size.height(), size.depth()) {}

    std::uint64_t x;  ///< The size along the x axis.
    std::uint64_t y;  ///< The size along the y axis.
    std::uint64_t z;  ///< The size along the z axis.

    /// Compares all three axes.
    friend constexpr bool operator==(const dimensions&, const dimensions&) = default;
};

/// The execution configuration of a kernel launch.
struct launch_config {
    /// The number of blocks along each axis. If any axis is 0, nothing is launched.
    dimensions grid;
    /// The number of threads per block along each axis.
    dimensions block;
    /// The dynamic shared memory per block. See `any_kernel::allow_shared_memory` for the limit.
    std::size_t shared_bytes = 0;
    /// The number of blocks per cluster along each axis, which must divide `grid`. If unset, the launch does
    /// not specify a cluster size.
    std::optional<dimensions> cluster{};
    /// If true, all blocks are resident at once, so that they can synchronize with each other. The whole grid
    /// must fit on the device.
    bool cooperative = false;
    /// If true, enables programmatic dependent launch: the kernel may start before the stream's previous
    /// kernel has completed. It must call `cudaGridDependencySynchronize` before it accesses memory that the
    /// previous kernel uses. A recording ignores this flag.
    bool unsafe_overlaps_previous = false;
};

/// Returns the configuration with the smallest grid of blocks of size `block` that has at least `items`
/// threads along each axis. `shared_bytes` is the dynamic shared memory per block.
constexpr launch_config cover(dimensions items, dimensions block, std::size_t shared_bytes = 0) noexcept {
    // A block size of 0 is not an error here: the launch rejects it.
    const auto count_blocks = [](std::uint64_t item_count, std::uint64_t block_size) -> std::uint64_t {
        return block_size == 0 ? 0 : item_count / block_size + (item_count % block_size == 0 ? 0 : 1);
    };
    return {{count_blocks(items.x, block.x), count_blocks(items.y, block.y), count_blocks(items.z, block.z)},
            block,
            shared_bytes};
}

}  // namespace custody
