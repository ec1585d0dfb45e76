#pragma once

#include <cstddef>
#include <optional>

namespace custody {

/// Limits on the caches and copy threads of each context; see `driver::tune`. They affect performance, but
/// never results. A driver from `driver::load` starts with the default values; a mock, or a driver
/// constructed from a table, starts with `off()`.
struct tuning {
    /// Returns limits that disable both caches and the copy threads.
    static constexpr tuning off() noexcept { return {0, 0, 0}; }

    /// The limit on the destroyed device buffers that are cached for reuse by an allocation of the same size.
    /// If unset, it is 1/16 of the device's memory.
    std::optional<std::size_t> device_cache_bytes{};
    /// The limit on the destroyed pinned buffers that are cached for reuse by an allocation of the same size.
    std::size_t pinned_cache_bytes = std::size_t{256} << 20;
    /// The number of threads, up to 16, that stage large copies of pageable host memory through pinned
    /// memory. With fewer than two, the driver does the staging. If unset, it is half the CPUs available to
    /// the process, up to 8.
    std::optional<unsigned> copy_threads{};

    /// Compares all fields.
    friend bool operator==(const tuning&, const tuning&) = default;
};

/// The resources that a context currently caches, as returned by `context::cached`.
struct cache_usage {
    /// The total size of the cached device buffers.
    std::size_t device_bytes = 0;
    /// The total size of the cached pinned buffers.
    std::size_t pinned_bytes = 0;
    /// The pinned memory that is allocated for staging copies of pageable host memory.
    std::size_t staging_bytes = 0;
    /// The number of threads that stage those copies.
    unsigned copy_threads = 0;

    /// Compares all fields.
    friend bool operator==(const cache_usage&, const cache_usage&) = default;
};

}  // namespace custody
