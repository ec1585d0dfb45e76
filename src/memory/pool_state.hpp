#pragma once

#include "lifetime/owned_handle.hpp"
#include "memory/resources/pool_resource.hpp"
#include "memory/resources/quota_resource.hpp"

#include <custody/pool.hpp>

namespace custody::detail {

/// The state of a `custody::pool`. The driver pool is destroyed only after its last allocation is freed.
/// cuda.h permits destroying it earlier, but driver 580 has crashed in programs that did so and then created
/// another pool.
class pool_state final : public object_state {
public:
    explicit pool_state(std::shared_ptr<context_core> parent);

    /// Creates the driver pool. Call this or `wrap` once, before any other member.
    result<void> open(const pool_options& options) noexcept;
    /// Adopts or borrows `external_pool`.
    void wrap(CUmemoryPool external_pool, ownership mode) noexcept;

    /// Returns the resource from which the pool's buffers are allocated.
    memory_resource& get_resource() const noexcept { return *limited_resource_; }
    const pool_quota& get_quota() const noexcept { return limited_resource_->quota; }

    /// Lets all contexts on `peer` access the pool's memory.
    result<void> grant_access(const custody::device& peer) const {
        return pool_resource_->grant_access(peer);
    }
    /// Frees the blocks of destroyed buffers. If `policy` allows blocking, it waits for their work; otherwise
    /// it skips those that cannot be freed yet.
    void release_deferred_blocks(blocking_policy policy) const noexcept;

    owned_handle<call::mem_pool_destroy> handle{*context};

private:
    const std::shared_ptr<user_pool_resource> pool_resource_;
    const std::shared_ptr<quota_resource> limited_resource_;
};

}  // namespace custody::detail
