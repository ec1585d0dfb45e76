#pragma once

#include "memory/memory_resource.hpp"

namespace custody::detail {

/// Returns the default number of unused bytes that a pool or the block cache keeps: a sixteenth of the
/// device's memory. With none, each synchronization unmaps a pool's memory and the next allocation is ten
/// times slower; with no limit, other processes run out of memory.
result<std::size_t> get_default_release_threshold(const custody::device& gpu) noexcept;

/// Creates a driver pool on the context's device. The caller must destroy it.
result<CUmemoryPool> create_driver_pool(device_context& device) noexcept;

/// Sets the number of unused bytes that `pool` keeps, or the default if `threshold_bytes` is unset.
result<void> set_release_threshold(device_context& device, CUmemoryPool pool,
                                   std::optional<std::size_t> threshold_bytes) noexcept;

/// Device memory from a driver pool, allocated and freed in stream order. A derived class supplies the pool.
class pool_resource : public memory_resource {
public:
    using memory_resource::memory_resource;

    /// Requires `request.stream`.
    block_result allocate(const block_request& request) override;

    /// Lets all contexts on `peer` access the pool's memory. Fails with `errc::unsupported` if the devices
    /// cannot be peers.
    result<void> grant_access(const custody::device& peer);

protected:
    ~pool_resource() = default;

    virtual result<CUmemoryPool> get_pool() = 0;

private:
    std::atomic<std::uint64_t> granted_devices_{0};
};

/// The pool from which a context allocates unless the user names one. It is created on first use. The
/// device's default pool is not used, because its settings belong to the application.
class context_pool_resource final : public pool_resource {
public:
    using pool_resource::pool_resource;
    ~context_pool_resource();

    /// Frees deferred blocks whose work has completed, so that the pool can reuse them, and then allocates.
    block_result allocate(const block_request& request) override;

    result<void> trim() noexcept override;

private:
    result<CUmemoryPool> get_pool() override;

    ranked_mutex<std::mutex, lock_rank::pool_creation> mutex_;
    CUmemoryPool pool_ = nullptr;
    /// True once `pool_` is created and configured.
    std::atomic<bool> is_ready_{false};
};

/// The resource of a `custody::pool`, which owns the handle.
class user_pool_resource final : public pool_resource {
public:
    using pool_resource::pool_resource;

    /// Set before the first allocation.
    CUmemoryPool pool = nullptr;

private:
    result<CUmemoryPool> get_pool() override { return pool; }
};

}  // namespace custody::detail
