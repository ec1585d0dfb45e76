#include "simulator/memory/physical_memory.hpp"

#include "simulator/memory/range_iteration.hpp"

namespace custody::mock {

physical_memory::physical_memory(std::size_t size, bool is_host_visible)
    : backing_store_(std::in_place, size), is_host_visible_(is_host_visible), races_(size) {
    if (is_host_visible) initialized_ranges_.add(0, size);
}

physical_memory::physical_memory(std::span<std::byte> registered_bytes)
    : backing_store_(std::in_place, registered_bytes),
      is_host_visible_(true),
      races_(registered_bytes.size()) {
    initialized_ranges_.add(0, registered_bytes.size());
}

void physical_memory::write_zeros(std::uint64_t begin, std::uint64_t end) {
    initialized_ranges_.add(begin, end);
    if (!is_sparse()) return backing_store_->fill_with_zero(begin, end - begin);
    for_each_member_range(dirty_ranges_, begin, end, [&](std::uint64_t dirty_begin, std::uint64_t dirty_end) {
        backing_store_->fill_with_zero(dirty_begin, dirty_end - dirty_begin);
    });
    dirty_ranges_.remove(begin, end);
}

std::optional<race_detector::conflict> physical_memory::record_access(
    const race_detector::access_record& access, std::uint64_t begin, std::uint64_t end) {
    if (access.kind != access_kind::read && access.kind != access_kind::poll) ++write_count_;
    return races_.record_access(access, begin, end);
}

}  // namespace custody::mock
