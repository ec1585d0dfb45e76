#pragma once

#include "simulator/memory/physical_memory.hpp"

namespace custody::mock {

enum class memory_permissions : std::uint8_t { read_only, read_write };

/// Maps the addresses [base, base + size) to part of a `physical_memory`. The methods take offsets from
/// `base`.
struct memory_mapping {
    std::uint64_t base = 0;
    std::uint64_t size = 0;
    std::shared_ptr<physical_memory> physical{};
    /// The offset in `physical` of the byte at `base`.
    std::uint64_t physical_offset = 0;
    /// What kernels may do through this mapping.
    memory_permissions permissions = memory_permissions::read_write;

    bool contains(std::uint64_t address) const noexcept { return address - base < size; }
    std::uint64_t to_physical_offset(std::uint64_t offset) const noexcept { return physical_offset + offset; }
    std::uint64_t to_mapping_offset(std::uint64_t offset_in_physical) const noexcept {
        return offset_in_physical - physical_offset;
    }
    /// Returns the host location of the byte at `base`.
    std::byte* data() const noexcept { return physical->data() + physical_offset; }

    /// Returns true if every byte in [begin, end) has been written.
    bool is_initialized(std::uint64_t begin, std::uint64_t end) const {
        return physical->get_initialized_ranges().find_first_gap(to_physical_offset(begin)) >=
               to_physical_offset(end);
    }
    const race_detector::access_record& get_last_write(std::uint64_t offset) const {
        return physical->get_last_write(to_physical_offset(offset));
    }
    /// Records that the caller has stored values in bytes [begin, end).
    void mark_written(std::uint64_t begin, std::uint64_t end) const {
        physical->mark_written(to_physical_offset(begin), to_physical_offset(end));
    }
    void mark_uninitialized(std::uint64_t begin, std::uint64_t end) const {
        physical->mark_uninitialized(to_physical_offset(begin), to_physical_offset(end));
    }
    /// Sets bytes [begin, end) to zero and marks them as initialized.
    void write_zeros(std::uint64_t begin, std::uint64_t end) const {
        physical->write_zeros(to_physical_offset(begin), to_physical_offset(end));
    }
};

}  // namespace custody::mock
