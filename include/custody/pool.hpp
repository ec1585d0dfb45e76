#pragma once

#include <custody/stream.hpp>

namespace custody {

/// Options for `context::make_pool`.
struct pool_options {
    /// The exact limit on the total size of the pool's buffers, including row padding. If unset, there is no
    /// limit.
    std::optional<std::size_t> max_bytes{};
    /// The amount of memory that the pool keeps reserved when it is idle. If unset, it is 1/16 of the
    /// device's memory.
    std::optional<std::size_t> release_threshold_bytes{};
};

/// The statistics of a pool, as returned by `pool::usage`. A pool reserves memory from the system in large
/// chunks, and allocates its buffers from them.
struct pool_usage {
    /// The bytes that are currently allocated to buffers.
    std::size_t used = 0;
    /// The bytes that are currently reserved from the system.
    std::size_t reserved = 0;
    /// The highest value that `used` has had.
    std::size_t peak_used_bytes = 0;
    /// The highest value that `reserved` has had.
    std::size_t peak_reserved_bytes = 0;
};

/// A stream-ordered device memory pool with its own size limit. Created by `context::make_pool`. Its buffers
/// bypass the context's cache, and may outlive the pool object.
class pool : public owner {
public:
    /// Constructs a closed pool.
    pool() noexcept = default;

    /// Allocates zero-initialized device memory for `size` elements from this pool, ordered on
    /// `ordering_stream`. From rank 2 up, rows are padded.
    ///
    /// If the allocation would exceed `pool_options::max_bytes`, blocks until destroyed buffers are freed if
    /// that would make it fit, and otherwise fails with `errc::out_of_memory`. Also fails with
    /// `errc::size_overflow`, or with `errc::context_mismatch` if the stream belongs to another context.
    template <device_copyable T, unsigned Rank = 1>
    result<buffer<T, Rank>> allocate(const stream& ordering_stream, extent_argument<Rank> size,
                                     call_site site = {}) const noexcept {
        return detail::make_buffer<T, memory_space::device>(ordering_stream, this, size,
                                                            detail::initial_contents::zero, site);
    }

    /// Allocates device memory for `size` elements from this pool, ordered on `ordering_stream`. From rank 2
    /// up, rows are padded. The contents are unspecified, and may be data from an earlier allocation.
    ///
    /// If the allocation would exceed `pool_options::max_bytes`, blocks until destroyed buffers are freed if
    /// that would make it fit, and otherwise fails with `errc::out_of_memory`. Also fails with
    /// `errc::size_overflow`, or with `errc::context_mismatch` if the stream belongs to another context.
    template <device_copyable T, unsigned Rank = 1>
    result<buffer<T, Rank>> allocate_uninitialized(const stream& ordering_stream, extent_argument<Rank> size,
                                                   call_site site = {}) const noexcept {
        return detail::make_buffer<T, memory_space::device>(ordering_stream, this, size,
                                                            detail::initial_contents::unspecified, site);
    }

    /// Returns the pool's current and peak memory usage. Does not block.
    result<pool_usage> usage(call_site site = {}) const noexcept;

    /// Returns unused memory to the system, but keeps at least `min_bytes_to_keep` reserved. Does not block,
    /// so a destroyed buffer counts as unused only after its stream has been synchronized.
    result<void> trim(std::size_t min_bytes_to_keep = 0, call_site site = {}) const noexcept;

    /// Allows kernels and fills on the device of `peer` to access this pool's buffers, including existing
    /// buffers. Copies on a stream need no grant.
    ///
    /// Does not block. Fails with `errc::unsupported` if that device cannot access the pool's device, or with
    /// `errc::context_mismatch` if `peer` belongs to another driver.
    result<void> grant_access(const custody::context& peer, call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the pool is closed.
    CUmemoryPool unsafe_handle() const noexcept;

private:
    friend detail::private_access;
    explicit pool(std::shared_ptr<detail::object_state> state) noexcept : owner(std::move(state)) {}
};

}  // namespace custody
