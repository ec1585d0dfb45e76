#pragma once

#include "common/saturating_math.hpp"
#include "simulator/memory/access_checker.hpp"

#include <bit>
#include <functional>

// Copies and fills whose arguments have been validated.
namespace custody::mock {

/// The size of a copy or fill: `depth` slices of `height` rows of `width` bytes.
struct copy_extent {
    std::uint64_t width = 0;
    std::uint64_t height = 1;
    std::uint64_t depth = 1;

    std::uint64_t get_byte_count() const noexcept {
        return saturating_multiply(width, saturating_multiply(height, depth));
    }
};

/// The source or destination of a copy or fill. In the methods, `relative_offset` is relative to `address`.
struct copy_endpoint {
    std::uint64_t address = 0;
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;
    /// The allocation that contains `address`, or null for pageable host memory.
    allocation_ptr block{};

    bool is_on_host() const noexcept { return !block || block->is_host_memory(); }
    /// Returns true if a call without the Async suffix waits for its work on this memory.
    bool is_accessed_synchronously() const noexcept {
        return is_on_host() || block->synchronizes_memory_operations;
    }
    /// Returns the distance from the first byte of `extent` to its end, including the padding in between.
    std::uint64_t get_span_bytes(const copy_extent& extent) const noexcept {
        return saturating_add(extent.width,
                              saturating_add(saturating_multiply(extent.height - 1, row_pitch),
                                             saturating_multiply(extent.depth - 1, slice_pitch)));
    }
    std::uint64_t to_block_offset(std::uint64_t relative_offset) const noexcept {
        return address - block->base + relative_offset;
    }
    std::uint64_t to_physical_offset(std::uint64_t relative_offset) const noexcept {
        return block->to_physical_offset(to_block_offset(relative_offset));
    }
    std::byte* to_host_pointer(std::uint64_t relative_offset) const noexcept {
        return block ? block->data() + to_block_offset(relative_offset)
                     : std::bit_cast<std::byte*>(address + relative_offset);
    }
};

/// A copy between two endpoints.
struct transfer {
    copy_endpoint source;
    copy_endpoint destination;
    copy_extent extent;

    /// Calls `visit(source_offset, destination_offset, byte_count)` for each range that is contiguous in both
    /// endpoints. The offsets are relative to the addresses of the endpoints.
    void for_each_contiguous_range(
        const std::function<void(std::uint64_t, std::uint64_t, std::uint64_t)>& visit) const;
    /// Returns true if the source and the destination share a byte of physical memory.
    bool has_overlap() const;
    /// Copies the source into a staging buffer, which replaces it. The returned buffer must outlive the
    /// transfer.
    std::shared_ptr<const std::byte[]> stage_source();
    std::size_t hash_source() const;

    /// Copies the bytes, and records the accesses as made by `accessor`. Uninitialized bytes stay
    /// uninitialized in a copy on the device, and are reported as a finding when they are copied to the host.
    void run(access_checker& checker, finding_log& findings, const operation_ptr& accessor) const;
};

/// Fills `extent` at `destination` with copies of the low `element_size` bytes of `value`.
void fill_memory(access_checker& checker, const operation_ptr& accessor, const copy_endpoint& destination,
                 const copy_extent& extent, std::uint32_t value, unsigned element_size);

}  // namespace custody::mock
