#pragma once

#include "lifetime/memory_reclaimer.hpp"
#include "support/atomic_max.hpp"

namespace custody::detail {

/// The byte limit of a user's pool, and the bytes that its buffers use.
class pool_quota {
public:
    pool_quota() noexcept;

    quota_id get_id() const noexcept { return id_; }

    /// Reserves `bytes`. If that needs the memory of destroyed buffers, it blocks until their work has
    /// completed. Fails with `errc::out_of_memory` if the live buffers and `bytes` exceed the limit.
    result<void> reserve_bytes(std::size_t bytes, memory_reclaimer& reclaimer) noexcept;
    /// Updates `peak_used_bytes`. Call it once reserved bytes have been allocated.
    void update_peak() noexcept { atomic_store_max(peak_used_bytes, used_bytes.load()); }
    /// Records that the buffer that reserved `bytes` is destroyed, so that `reserve_bytes` may wait for them.
    void mark_reclaimable(std::size_t bytes) noexcept { live_bytes_ -= bytes; }
    /// Records that reserved `bytes` have been freed.
    void release_bytes(std::size_t bytes) noexcept { used_bytes -= bytes; }

    /// Set before the first reservation.
    std::size_t max_bytes = SIZE_MAX;
    /// The bytes that are reserved and not yet freed.
    std::atomic<std::size_t> used_bytes{0};
    std::atomic<std::size_t> peak_used_bytes{0};

private:
    const quota_id id_;
    /// The part of `used_bytes` that belongs to buffers which still exist.
    std::atomic<std::size_t> live_bytes_{0};
};

}  // namespace custody::detail
