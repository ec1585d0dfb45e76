#pragma once

#include "common/range_set.hpp"
#include "simulator/memory/backing_store.hpp"
#include "simulator/memory/race_detector.hpp"

namespace custody::mock {

/// A block of simulated memory, independent of the addresses that map it. It owns the bytes, the initialized
/// ranges and the race detector, so accesses through different mappings conflict with each other. All offsets
/// are relative to the start of the block.
class physical_memory {
public:
    /// Allocates `size` bytes. Host-visible memory counts as initialized, because the simulator cannot see
    /// the host's writes.
    physical_memory(std::size_t size, bool is_host_visible);
    /// Refers to host memory that the program has registered and continues to own.
    explicit physical_memory(std::span<std::byte> registered_bytes);

    /// Returns the first byte. It is invalid after the last mapping has been removed.
    std::byte* data() const noexcept { return backing_store_->data(); }

    void add_mapping() noexcept { ++mapping_count_; }
    /// Frees the bytes if this was the last mapping. The access history remains available for findings.
    void remove_mapping() noexcept {
        if (--mapping_count_ == 0) backing_store_.reset();
    }

    /// Returns true if every byte outside `get_dirty_ranges()` is zero, so that a copy can skip those bytes.
    bool is_sparse() const noexcept {
        return backing_store_ && backing_store_->is_demand_paged() && !is_host_visible_;
    }
    /// Returns the ranges that may be nonzero. They are tracked only if `is_sparse()`.
    const range_set& get_dirty_ranges() const noexcept { return dirty_ranges_; }
    const range_set& get_initialized_ranges() const noexcept { return initialized_ranges_; }

    /// Records that the caller has stored values in bytes [begin, end).
    void mark_written(std::uint64_t begin, std::uint64_t end) {
        initialized_ranges_.add(begin, end);
        if (is_sparse()) dirty_ranges_.add(begin, end);
    }
    void mark_uninitialized(std::uint64_t begin, std::uint64_t end) {
        initialized_ranges_.remove(begin, end);
    }
    /// Sets bytes [begin, end) to zero and marks them as initialized.
    void write_zeros(std::uint64_t begin, std::uint64_t end);

    /// Records an access to bytes [begin, end), and returns the first earlier access that conflicts with it.
    std::optional<race_detector::conflict> record_access(const race_detector::access_record& access,
                                                         std::uint64_t begin, std::uint64_t end);
    const race_detector::access_record& get_last_write(std::uint64_t offset) const {
        return races_.get_last_write(offset);
    }
    /// Returns the number of writes, signals and frees that `record_access` has recorded.
    std::uint64_t get_write_count() const noexcept { return write_count_; }

private:
    std::optional<backing_store> backing_store_;
    bool is_host_visible_;
    std::size_t mapping_count_ = 0;
    range_set initialized_ranges_;
    range_set dirty_ranges_;
    race_detector races_;
    std::uint64_t write_count_ = 0;
};

}  // namespace custody::mock
