#include "memory/pool_state.hpp"

namespace custody::detail {

pool_state::pool_state(std::shared_ptr<context_core> parent)
    : object_state("pool", std::move(parent)),
      pool_resource_(std::make_shared<user_pool_resource>(*context)),
      limited_resource_(std::make_shared<quota_resource>(*context, pool_resource_)) {
    handle.set_pool_usage({limited_resource_, &get_quota().used_bytes});
}

// The driver's maxSize is not used: it is rounded to tens of megabytes, and it counts fragmentation.
result<void> pool_state::open(const pool_options& options) noexcept {
    limited_resource_->quota.max_bytes = options.max_bytes.value_or(SIZE_MAX);
    CUSTODY_TRY_ASSIGN(CUmemoryPool new_pool, create_driver_pool(context->device));
    wrap(new_pool, ownership::owned);
    return set_release_threshold(context->device, new_pool, options.release_threshold_bytes);
}

void pool_state::wrap(CUmemoryPool external_pool, ownership mode) noexcept {
    handle.set(external_pool, mode);
    pool_resource_->pool = external_pool;
}

void pool_state::release_deferred_blocks(blocking_policy policy) const noexcept {
    context->reclaimer.reclaim_quota(get_quota().get_id(),
                                     [&] { return policy == blocking_policy::allowed; });
}

}  // namespace custody::detail
