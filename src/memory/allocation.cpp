#include "memory/allocation.hpp"

#include <numeric>

namespace custody::detail {
namespace {

/// A row that starts on a cache line is read in the fewest transactions, and that alignment also suffices for
/// a texture. Other libraries express pitches in elements, so the pitch is a whole number of elements unless
/// that would waste too much memory.
std::size_t get_device_row_alignment(const allocation_request& request) noexcept {
    const std::size_t line_bytes = std::max<std::size_t>(128, request.alignment);
    return request.element_bytes <= 64 ? std::lcm(line_bytes, request.element_bytes) : line_bytes;
}

}  // namespace

allocation::~allocation() {
    if (!block_) return;
    if (block_->is_cacheable) {
        static_cast<block_cache*>(resource_)->deallocate(std::move(block_));  // avoids the virtual call
    } else {
        resource_->deallocate(std::move(block_));
    }
}

result<layout> allocation::compute_layout(const allocation_request& request) noexcept {
    const bool is_padded = request.rank >= 2 && is_kernel_accessible(request.space);
    return layout::create(request.size, request.element_bytes,
                          is_padded ? get_device_row_alignment(request) : 1);
}

result<void> allocation::allocate_from(memory_resource& resource, const block_request& request) {
    CUSTODY_TRY_ASSIGN(auto block, resource.allocate(request));
    map_block(resource, std::move(block));
    return success();
}

result<void> allocation::release_ownership(const void* container) {
    if (block_->keep_alive.get() != container)
        return error{errc::invalid_argument,
                     "the memory of buffer {} belongs to a container; see pinned::unpin", id.number};
    CUSTODY_TRY(tracker->wait_for_all_accesses());
    CUSTODY_TRY(tracker->take_callback_failure(access_kind::write));
    resource_->disown(std::move(block_));
    return success();
}

}  // namespace custody::detail
