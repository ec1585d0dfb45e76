#pragma once

#include "lifetime/deferred_release_queue.hpp"
#include "sync/stream_registry.hpp"

namespace custody::detail {

/// Whether a release may block its caller until all of the context's work has completed.
enum class blocking_policy : std::uint8_t { forbidden, allowed };

/// Releases the resources of destroyed objects without waiting for the work that uses them. A resource that
/// is still in use goes to the deferred release queue, and later calls retry it.
class release_manager {
public:
    /// The arguments must outlive this object.
    release_manager(device_context& device, const stream_registry& streams,
                    deferred_release_queue& deferred) noexcept
        : device_(device), streams_(streams), deferred_(deferred) {}

    /// Releases `resource` if that is possible now, and otherwise defers it. May run user code, so the caller
    /// must hold no lock.
    void retire(std::unique_ptr<driver_resource> resource) noexcept;
    /// Defers `resource` without attempting its release. Makes no driver call and runs no user code.
    void defer(std::unique_ptr<driver_resource> resource) noexcept {
        deferred_.push_back(std::move(resource));
    }

    /// Releases deferred resources until it has found a few that are still in use, which bounds its cost. May
    /// run user code, so the caller must hold no lock.
    void release_completed() noexcept {
        if (deferred_.size() != 0) release_completed_and_destroy();
    }
    /// Releases deferred resources as `release_completed` does, and passes each released one to `dispose`.
    void release_completed_batch(blocking_policy policy,
                                 function_ref<void(std::unique_ptr<driver_resource>)> dispose) noexcept;

    /// Attempts the release through the guarded release path. Returns `pending` if it must be retried.
    progress try_release(driver_resource& resource, blocking_policy policy) noexcept;

private:
    void release_completed_and_destroy() noexcept;

    device_context& device_;
    const stream_registry& streams_;
    deferred_release_queue& deferred_;
};

}  // namespace custody::detail
