#pragma once

#include "device/device_context.hpp"

namespace custody::detail {

/// What must be leaked if a resource may still be in use when its context shuts down.
enum class leak_policy : std::uint8_t {
    none,
    /// The resource: queued work refers to host data that it owns, and the CUDA context keeps running if
    /// another library also holds it.
    resource,
    /// The resource and the CUDA context: another context's work may be using memory that would be freed
    /// with it.
    resource_and_context,
};

/// Identifies a `pool_quota`.
enum class quota_id : std::uint64_t { none };

/// The driver handle of an object. It outlives the object for as long as queued work uses the handle, and
/// does not keep the context alive. It is allocated together with the object, so that a destructor never
/// allocates.
class driver_resource {
public:
    driver_resource() = default;
    driver_resource(const driver_resource&) = delete;
    driver_resource& operator=(const driver_resource&) = delete;
    /// May run after the context has been destroyed, and may run user code, such as a deleter.
    virtual ~driver_resource() = default;

    /// Releases the handle, or returns `pending` without blocking if it is still in use. Called inside
    /// `device_context::release`.
    virtual result<progress> try_release() = 0;
    /// Replaces `try_release` after another library has destroyed the context, and with it every handle that
    /// belonged to the context alone.
    virtual result<progress> try_release_after_loss() { return progress::done; }
    /// Returns true if the driver waits for all of the context's work before it releases the handle.
    virtual bool is_release_blocking() const noexcept { return false; }
    /// If this returns `current_or_none`, `try_release` must be safe to repeat after a failure.
    virtual context_requirement get_context_requirement() const noexcept {
        return context_requirement::current;
    }
    /// Blocks until no work uses the memory, if any, that the release would free.
    virtual result<void> wait_for_memory_accesses() noexcept { return success(); }
    /// Returns the quota against which the resource's memory counts.
    virtual quota_id get_quota_id() const noexcept { return quota_id::none; }
    virtual leak_policy get_leak_policy() noexcept { return leak_policy::none; }

private:
    friend class deferred_release_queue;
    driver_resource* next_in_queue_ = nullptr;
};

}  // namespace custody::detail
