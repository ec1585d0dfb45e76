#include "memory/resources/block_cache.hpp"

#include "memory/resources/pool_resource.hpp"

#include <algorithm>

namespace custody::detail {

// Blocks remain only if the process epoch has expired, when they can no longer be freed.
block_cache::~block_cache() {
    for (std::size_t index = 0; index < entry_count_; ++index) delete entries_[index].block;
}

std::size_t block_cache::get_capacity_bytes() const noexcept {
    const tuning limits = context_.device.cuda.get_tuning();
    if (space_ == memory_space::host) return limits.pinned_cache_bytes;
    return limits.device_cache_bytes.value_or(default_capacity_bytes_.load(std::memory_order_relaxed));
}

result<void> block_cache::initialize_default_capacity() noexcept {
    if (space_ == memory_space::host || default_capacity_bytes_ != 0 ||
        context_.device.cuda.get_tuning().device_cache_bytes)
        return success();
    CUSTODY_TRY_ASSIGN(default_capacity_bytes_, get_default_release_threshold(context_.device.gpu));
    return success();
}

std::unique_ptr<memory_block> block_cache::take_oldest(std::size_t bytes) noexcept {
    const std::lock_guard lock{mutex_};
    const std::span entries{entries_.data(), entry_count_};
    const auto match = std::ranges::find(entries, bytes, &entry::bytes);
    return match == entries.end() ? nullptr : remove_entry(static_cast<std::size_t>(match - entries.begin()));
}

block_result block_cache::allocate(const block_request& request) {
    if (!request.is_cacheable) return upstream_.allocate(request);
    CUSTODY_TRY(initialize_default_capacity());
    if (auto block = take_oldest(request.bytes)) {
        if (block->tracker.poll_idle() && block->tracker.try_reassign_to(nullptr)) return block;
        deallocate(std::move(block));
    }
    CUSTODY_TRY_ASSIGN(auto block, upstream_.allocate(request));
    block->is_cacheable = request.bytes != 0 && request.bytes <= get_capacity_bytes();
    return block;
}

void block_cache::deallocate(std::unique_ptr<memory_block> block) noexcept {
    const std::size_t capacity_bytes = get_capacity_bytes();
    if (!block->is_cacheable || block->bytes > capacity_bytes ||
        context_.device.cuda.is_process_epoch_expired())
        return upstream_.deallocate(std::move(block));
    for (;;) {
        std::unique_lock lock{mutex_};
        if (entry_count_ < entries_.size() && get_cached_bytes() <= capacity_bytes - block->bytes) {
            cached_bytes_.store(get_cached_bytes() + block->bytes, std::memory_order_relaxed);
            entries_[entry_count_++] = {block->bytes, block.release()};
            return;
        }
        auto oldest_block = remove_entry(0);
        lock.unlock();
        upstream_.deallocate(std::move(oldest_block));
    }
}

result<void> block_cache::trim() noexcept {
    const std::lock_guard lock{mutex_};
    while (entry_count_ > 0) context_.releases.defer(remove_entry(entry_count_ - 1));
    return success();
}

}  // namespace custody::detail
