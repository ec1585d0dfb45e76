#pragma once

#include "lifetime/driver_resource.hpp"
#include "memory/pool_quota.hpp"
#include "sync/access_tracker.hpp"

namespace custody::detail {

/// Physical memory: one driver allocation, and the tracker of its pending accesses. A `memory_resource`
/// creates it, and an `allocation` maps it.
class memory_block : public driver_resource {
public:
    /// Makes the driver call that frees the memory at an address.
    using free_function = result<void> (*)(driver_state&, CUdeviceptr) noexcept;

    memory_block(device_context& owner, memory_space space, std::size_t size_bytes) noexcept
        : device(owner), tracker(space), bytes(size_bytes) {}
    ~memory_block() override;

    result<progress> try_release() override;
    result<progress> try_release_after_loss() override;
    bool is_release_blocking() const noexcept override { return free_memory != nullptr; }
    result<void> wait_for_memory_accesses() noexcept override { return tracker.wait_for_all_accesses(); }
    quota_id get_quota_id() const noexcept override { return quota ? quota->get_id() : quota_id::none; }
    leak_policy get_leak_policy() noexcept override;

    device_context& device;
    access_tracker tracker;
    const std::size_t bytes;
    /// The address at which the driver mapped the memory; for an array, its handle.
    CUdeviceptr address = 0;
    /// True if the `block_cache` that returned the block keeps it when it is deallocated.
    bool is_cacheable = false;
    /// See `memory_state::granted_devices`.
    const std::atomic<std::uint64_t>* granted_devices = nullptr;
    /// The synchronous free, which waits for all of the context's work. Null if the block is empty, borrowed,
    /// or freed in stream order.
    free_function free_memory = nullptr;
    /// The quota in which `bytes` are reserved, if any.
    std::shared_ptr<pool_quota> quota;
    /// The user's object that owns borrowed or registered memory.
    std::shared_ptr<void> keep_alive;

protected:
    /// Returns the block's bytes to its quota, once.
    void release_quota() noexcept;
};

}  // namespace custody::detail
