#include "memory/resources/quota_resource.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {

block_result quota_resource::allocate(const block_request& request) {
    // Blocks whose work has completed are freed first, so that the reservation waits only if it must.
    if (request.bytes != 0) context_.releases.release_completed();
    CUSTODY_TRY(quota.reserve_bytes(request.bytes, context_.reclaimer));
    auto block = catch_exceptions([&] { return upstream_->allocate(request); });
    if (block) {
        block.value()->quota = {shared_from_this(), &quota};
        if (request.bytes != 0) quota.update_peak();
    } else {
        quota.release_bytes(request.bytes);
        quota.mark_reclaimable(request.bytes);
    }
    return block;
}

void quota_resource::deallocate(std::unique_ptr<memory_block> block) noexcept {
    const auto self = shared_from_this();  // the block may hold the last reference
    const std::size_t bytes = block->bytes;
    upstream_->deallocate(std::move(block));
    quota.mark_reclaimable(bytes);  // only now can a reservation find the block to wait for it
}

void quota_resource::disown(std::unique_ptr<memory_block> block) noexcept {
    const auto self = shared_from_this();  // the block may hold the last reference
    quota.mark_reclaimable(block->bytes);
    upstream_->disown(std::move(block));
}

}  // namespace custody::detail
