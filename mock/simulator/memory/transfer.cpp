#include "simulator/memory/transfer.hpp"

#include "simulator/memory/range_iteration.hpp"

#include <cstring>
#include <utility>

namespace custody::mock {
namespace {

bool has_same_physical_memory(const copy_endpoint& first, const copy_endpoint& second) noexcept {
    return first.block && second.block && first.block->physical == second.block->physical;
}

/// Copies one contiguous range, without accessing the pages that are zero in both endpoints.
void copy_contiguous_range(const transfer& copy, std::uint64_t source_offset,
                           std::uint64_t destination_offset, std::uint64_t byte_count) {
    const copy_endpoint& source = copy.source;
    const copy_endpoint& destination = copy.destination;
    const auto copy_subrange = [&](std::uint64_t begin, std::uint64_t end) {
        std::memmove(destination.to_host_pointer(destination_offset + begin),
                     source.to_host_pointer(source_offset + begin), end - begin);
        if (destination.block)
            destination.block->mark_written(destination.to_block_offset(destination_offset + begin),
                                            destination.to_block_offset(destination_offset + end));
    };
    const auto zero_subrange = [&](std::uint64_t begin, std::uint64_t end) {
        if (destination.block)
            return destination.block->write_zeros(destination.to_block_offset(destination_offset + begin),
                                                  destination.to_block_offset(destination_offset + end));
        std::memset(destination.to_host_pointer(destination_offset + begin), 0, end - begin);
    };
    if (!source.block || !source.block->physical->is_sparse()) return copy_subrange(0, byte_count);
    const std::uint64_t source_begin = source.to_physical_offset(source_offset);
    if (has_same_physical_memory(source, destination)) {
        const std::uint64_t destination_begin = destination.to_physical_offset(destination_offset);
        const std::uint64_t distance =
            std::max(source_begin, destination_begin) - std::min(source_begin, destination_begin);
        if (distance < byte_count) return copy_subrange(0, byte_count);
    }
    const range_set& dirty_ranges = source.block->physical->get_dirty_ranges();
    for_each_gap(dirty_ranges, source_begin, source_begin + byte_count,
                 [&](std::uint64_t begin, std::uint64_t end) {
                     zero_subrange(begin - source_begin, end - source_begin);
                 });
    for_each_member_range(dirty_ranges, source_begin, source_begin + byte_count,
                          [&](std::uint64_t begin, std::uint64_t end) {
                              copy_subrange(begin - source_begin, end - source_begin);
                          });
}

}  // namespace

void transfer::for_each_contiguous_range(
    const std::function<void(std::uint64_t, std::uint64_t, std::uint64_t)>& visit) const {
    copy_extent merged = extent;
    if (merged.height == 1 || (source.row_pitch == merged.width && destination.row_pitch == merged.width)) {
        merged.width *= std::exchange(merged.height, 1);
        if (source.slice_pitch == merged.width && destination.slice_pitch == merged.width)
            merged.width *= std::exchange(merged.depth, 1);
    }
    for (std::uint64_t z = 0; z < merged.depth; ++z) {
        for (std::uint64_t y = 0; y < merged.height; ++y)
            visit(z * source.slice_pitch + y * source.row_pitch,
                  z * destination.slice_pitch + y * destination.row_pitch, merged.width);
    }
}

bool transfer::has_overlap() const {
    if (!has_same_physical_memory(source, destination)) return false;
    range_set source_ranges;
    for_each_contiguous_range([&](std::uint64_t source_offset, std::uint64_t, std::uint64_t byte_count) {
        source_ranges.add(source.to_physical_offset(source_offset),
                          source.to_physical_offset(source_offset + byte_count));
    });
    bool is_overlapping = false;
    for_each_contiguous_range([&](std::uint64_t, std::uint64_t destination_offset, std::uint64_t byte_count) {
        const std::uint64_t begin = destination.to_physical_offset(destination_offset);
        is_overlapping = is_overlapping || source_ranges.find_first_member(begin) < begin + byte_count;
    });
    return is_overlapping;
}

std::shared_ptr<const std::byte[]> transfer::stage_source() {
    const std::shared_ptr<std::byte[]> staging_buffer{new std::byte[extent.get_byte_count()]};
    const transfer gather{
        source,
        {std::bit_cast<std::uint64_t>(staging_buffer.get()), extent.width, extent.width * extent.height},
        extent};
    gather.for_each_contiguous_range(
        [&](std::uint64_t source_offset, std::uint64_t destination_offset, std::uint64_t byte_count) {
            copy_contiguous_range(gather, source_offset, destination_offset, byte_count);
        });
    source = gather.destination;
    return staging_buffer;
}

std::size_t transfer::hash_source() const {
    std::size_t hash = 0;
    for_each_contiguous_range([&](std::uint64_t source_offset, std::uint64_t, std::uint64_t byte_count) {
        hash = 31 * hash +
               std::hash<std::string_view>{}(
                   {reinterpret_cast<const char*>(source.to_host_pointer(source_offset)), byte_count});
    });
    return hash;
}

void transfer::run(access_checker& checker, finding_log& findings, const operation_ptr& accessor) const {
    const bool is_copy_to_host = !destination.block || destination.block->is_host_visible();
    bool has_reported = false;
    for_each_contiguous_range([&](std::uint64_t source_offset, std::uint64_t destination_offset,
                                  std::uint64_t byte_count) {
        // These ranges are relative to the start of the contiguous range.
        std::vector<std::pair<std::uint64_t, std::uint64_t>> uninitialized_ranges;
        if (source.block) {
            checker.record_access(*source.block, accessor, access_kind::read,
                                  source.to_block_offset(source_offset),
                                  source.to_block_offset(source_offset + byte_count));
            const std::uint64_t source_begin = source.to_physical_offset(source_offset);
            for_each_gap(source.block->physical->get_initialized_ranges(), source_begin,
                         source_begin + byte_count, [&](std::uint64_t begin, std::uint64_t end) {
                             uninitialized_ranges.emplace_back(begin - source_begin, end - source_begin);
                         });
        }
        if (destination.block)
            checker.record_access(*destination.block, accessor, access_kind::write,
                                  destination.to_block_offset(destination_offset),
                                  destination.to_block_offset(destination_offset + byte_count));
        copy_contiguous_range(*this, source_offset, destination_offset, byte_count);
        for (const auto& [begin, end] : uninitialized_ranges) {
            if (!is_copy_to_host) {
                destination.block->mark_uninitialized(destination.to_block_offset(destination_offset + begin),
                                                      destination.to_block_offset(destination_offset + end));
            } else if (!std::exchange(has_reported, true)) {
                findings.report(
                    finding_kind::uninitialized_read,
                    concatenate(*accessor, " copies uninitialized bytes ",
                         source.to_block_offset(source_offset + begin), " to ",
                         source.to_block_offset(source_offset + end), " of ", *source.block,
                         " to the host\n  ", *source.block, " was created by ", source.block->created_by));
            }
        }
    });
}

void fill_memory(access_checker& checker, const operation_ptr& accessor, const copy_endpoint& destination,
                 const copy_extent& extent, std::uint32_t value, unsigned element_size) {
    transfer{destination, destination, extent}.for_each_contiguous_range(
        [&](std::uint64_t, std::uint64_t offset, std::uint64_t byte_count) {
            const std::uint64_t begin = destination.to_block_offset(offset);
            checker.record_access(*destination.block, accessor, access_kind::write, begin,
                                  begin + byte_count);
            if (value == 0) return destination.block->write_zeros(begin, begin + byte_count);
            destination.block->mark_written(begin, begin + byte_count);
            std::byte* const row = destination.to_host_pointer(offset);
            std::memcpy(row, &value, element_size);
            for (std::uint64_t filled_bytes = element_size; filled_bytes < byte_count; filled_bytes *= 2)
                std::memcpy(row + filled_bytes, row, std::min(filled_bytes, byte_count - filled_bytes));
        });
}

}  // namespace custody::mock
