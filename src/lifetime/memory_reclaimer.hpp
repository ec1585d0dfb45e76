#pragma once

#include "lifetime/release_manager.hpp"

#include <thread>

namespace custody::detail {

/// The releases of deferred resources that may block. They run when a caller needs the memory. Every member
/// may run user code, so the caller must hold no lock.
class memory_reclaimer {
public:
    /// The arguments must outlive this object.
    memory_reclaimer(device_context& device, const stream_registry& streams, release_manager& releases,
                     deferred_release_queue& deferred) noexcept
        : device_(device), streams_(streams), releases_(releases), deferred_(deferred) {}

    /// Releases completed resources as `release_manager::release_completed` does, including those whose
    /// release blocks. Call it before creating such a resource; otherwise they would accumulate in a context
    /// that is never idle.
    void release_completed_blocking() noexcept;

    /// Waits for all deferred memory and releases it, then waits for the frees that are queued on streams.
    /// Returns true if there was any, or if another thread was the last to reclaim some.
    bool reclaim_memory() noexcept;

    /// Releases the deferred resources that count against `quota`. While `should_wait` returns true, it waits
    /// for each one's work first. Returns false if the driver failed such a wait.
    bool reclaim_quota(quota_id quota, function_ref<bool()> should_wait) noexcept;

    /// Waits for each deferred resource and releases it. Returns whether any was released.
    bool wait_and_release_all() noexcept;

private:
    /// Runs `step(released)` under `mutex_`. It moves the resources that it releases to the queue `released`,
    /// and returns whether it reclaimed memory. The resources are destroyed, and cleanup failures are
    /// reported, after the unlock.
    bool run_exclusively(function_ref<bool(deferred_release_queue&)> step) noexcept;
    void wait_for_memory_accesses(driver_resource& resource) noexcept;
    /// Returns whether any free was pending.
    bool wait_for_queued_frees() noexcept;

    device_context& device_;
    const stream_registry& streams_;
    release_manager& releases_;
    deferred_release_queue& deferred_;

    /// A resource for which one thread is waiting is absent from the queue. This makes a second thread wait
    /// for it too, instead of concluding that there is no memory to reclaim.
    ranked_mutex<std::mutex, lock_rank::memory_reclaimer> mutex_;
    std::atomic<std::thread::id> last_reclaiming_thread_;
};

}  // namespace custody::detail
