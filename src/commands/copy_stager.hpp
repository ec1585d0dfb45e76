#pragma once

#include "commands/pitched_region.hpp"
#include "lifetime/owned_handle.hpp"
#include "support/thread_pool.hpp"

namespace custody::detail {

/// Speeds up large copies to and from pageable memory by passing them through a ring of pinned staging
/// buffers, called slots. The driver stages such copies with one thread. Here a thread pool copies between
/// the pageable memory and the slots, while the calling thread makes every driver call. One copy at a time
/// holds the lease on the stager, and concurrent copies go directly to the driver.
class copy_stager {
    /// Unlocks `mutex_` when a lease is destroyed.
    struct lease_deleter {
        void operator()(copy_stager* stager) const noexcept { stager->mutex_.unlock(); }
    };

public:
    /// Exclusive use of the stager. A non-null lease holds `mutex_`.
    using lease = std::unique_ptr<copy_stager, lease_deleter>;

    /// Creates a stager with no threads or slots: they are created when first needed. `context` must outlive
    /// the stager.
    explicit copy_stager(context_core& context) noexcept : context_(context) {}
    copy_stager(const copy_stager&) = delete;
    copy_stager& operator=(const copy_stager&) = delete;
    ~copy_stager();

    /// Returns a lease if the stager is free and staging would make this copy faster, and otherwise null.
    /// Reports no errors, because the caller can always fall back to an unstaged copy.
    /// @param is_upload True if `untracked` is the source and `tracked` is the destination.
    lease try_acquire_lease(const pitched_region& untracked, const pitched_region& tracked,
                            bool is_upload) noexcept;

    /// Copies between `untracked` and `tracked` on `stream`. Requires a lease. The last transfers may still
    /// be in flight on return, so the caller must synchronize `stream` before it releases the lease.
    /// @param tracked_access The access to `tracked`: a write for an upload, or a read for a download.
    result<void> copy_staged(const stream_state& stream, access& tracked_access,
                             const pitched_region& untracked, const pitched_region& tracked);

    /// Ends `active_lease`, stops the threads, and defers the release of the slots until all queued work has
    /// completed. Call it if synchronizing the stream failed, because the slots may still be in use. May run
    /// user code, so the caller must hold no other lock.
    void defer_slot_release(lease active_lease) noexcept;

    /// Stops the threads and releases the slots, unless a copy holds the lease. Returns true if it did so.
    /// May run user code, so the caller must hold no lock.
    bool trim() noexcept;

    /// Sets `usage.copy_threads` and `usage.staging_bytes`. Takes no lock.
    void report_usage(cache_usage& usage) const noexcept;

private:
    /// The pinned memory and the threads, which are created and destroyed together.
    struct staging_resources {
        staging_resources(context_core& context, unsigned thread_count)
            : slots(context), workers(thread_count) {}
        owned_handle<call::mem_free_host> slots;
        thread_pool workers;
    };

    /// Adds `bytes` to `unstaged_bytes_`. Returns true, and resets the total, once it is large enough to
    /// justify the cost of `create_resources`. Requires `mutex_`.
    bool count_unstaged_bytes(std::size_t bytes) noexcept;
    /// Starts up to `thread_count` threads and allocates the slots. Fails if fewer than two threads start.
    /// Requires `mutex_`.
    result<void> create_resources(unsigned thread_count);
    /// Ends `active_lease`, and then joins the threads and retires the slots, which can run user code.
    void destroy_resources(lease active_lease) noexcept;

    context_core& context_;
    /// Guards `resources_` and `unstaged_bytes_`. It is only ever acquired with `try_lock`.
    ranked_mutex<spin_mutex, lock_rank::copy_stager> mutex_;
    std::unique_ptr<staging_resources> resources_;
    /// The number of threads in `resources_`, or 0 if it is null. It can be read without `mutex_`.
    std::atomic<unsigned> thread_count_{0};
    /// The total size of the copies that were eligible for staging while `resources_` was null.
    std::size_t unstaged_bytes_ = 0;
};

}  // namespace custody::detail
