#pragma once

#include "memory/memory_resource.hpp"

namespace custody::detail {

/// An adaptor that keeps deallocated blocks for the next request of exactly the same size. A block keeps its
/// tracker, so its next owner's work is ordered after its previous owner's. The driver's `tuning` sets the
/// capacity.
class block_cache final : public memory_resource {
public:
    /// Caches the blocks of `upstream`, which must outlive this object and allocate in `space`.
    block_cache(context_core& context, memory_resource& upstream, memory_space space) noexcept
        : memory_resource(context), upstream_(upstream), space_(space) {}
    ~block_cache();

    /// The fast path of `allocate`, which makes no driver call. Returns a block of `bytes` that no stream
    /// other than `next_timeline` may still be using, or null.
    std::unique_ptr<memory_block> try_allocate(std::size_t bytes,
                                               const stream_timeline* next_timeline) noexcept;

    /// Returns the oldest cached block of the requested size if a query shows that its work has completed,
    /// and otherwise allocates upstream.
    block_result allocate(const block_request& request) override;
    /// Caches the block, and deallocates the oldest ones upstream until the rest fit in the capacity.
    void deallocate(std::unique_ptr<memory_block> block) noexcept override;
    void disown(std::unique_ptr<memory_block> block) noexcept override { upstream_.disown(std::move(block)); }
    /// Moves every cached block to the deferred release queue. It makes no driver call and cannot fail.
    result<void> trim() noexcept override;

    std::size_t get_cached_bytes() const noexcept { return cached_bytes_.load(std::memory_order_relaxed); }

private:
    struct entry {
        std::size_t bytes = 0;
        /// Owned. A raw pointer keeps the entries trivially copyable.
        memory_block* block = nullptr;
    };

    std::size_t get_capacity_bytes() const noexcept;
    result<void> initialize_default_capacity() noexcept;
    std::unique_ptr<memory_block> take_oldest(std::size_t bytes) noexcept;
    /// Requires `mutex_`.
    std::unique_ptr<memory_block> remove_entry(std::size_t index) noexcept;

    memory_resource& upstream_;
    const memory_space space_;
    /// Never held across a driver call.
    ranked_mutex<spin_mutex, lock_rank::block_cache> mutex_;
    std::size_t entry_count_ = 0;
    std::atomic<std::size_t> cached_bytes_{0};
    /// The capacity for device memory if `tuning::device_cache_bytes` is unset; 0 until it is first needed.
    std::atomic<std::size_t> default_capacity_bytes_{0};
    std::array<entry, 512> entries_;  // oldest first
};

// These functions are inline because a cache hit uses them.

inline std::unique_ptr<memory_block> block_cache::remove_entry(std::size_t index) noexcept {
    const entry removed = entries_[index];
    if (index != --entry_count_) std::copy_n(&entries_[index + 1], entry_count_ - index, &entries_[index]);
    cached_bytes_.store(get_cached_bytes() - removed.bytes, std::memory_order_relaxed);
    return std::unique_ptr<memory_block>{removed.block};
}

inline std::unique_ptr<memory_block> block_cache::try_allocate(
    std::size_t bytes, const stream_timeline* next_timeline) noexcept {
    if (get_cached_bytes() == 0 || !context_.device.has_no_known_error()) return nullptr;
    // A reset of the context unmaps its pinned memory, which the host would then access directly.
    if (space_ == memory_space::host && context_.device.check_alive() != CUDA_SUCCESS) return nullptr;
    const std::lock_guard lock{mutex_};
    for (std::size_t index = entry_count_; index-- > 0;) {
        if (entries_[index].bytes == bytes && entries_[index].block->tracker.try_reassign_to(next_timeline))
            return remove_entry(index);
    }
    return nullptr;
}

}  // namespace custody::detail
