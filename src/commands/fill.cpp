#include "commands/fill.hpp"

#include "commands/pitched_region.hpp"
#include "stream/operand_validation.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace custody::detail {
namespace {

using byte_pattern = std::span<const std::byte>;

/// Returns true if `element` consists of repetitions of its first `period` bytes.
bool has_period(byte_pattern element, std::size_t period) noexcept {
    return std::mismatch(element.begin() + static_cast<std::ptrdiff_t>(period), element.end(),
                         element.begin())
               .first == element.end();
}

/// Extends a filled prefix of `filled_count` units (bytes, rows or slices) to `total_count` units by doubling
/// it repeatedly. `copy_prefix(first, count)` must copy the first `count` units to index `first`.
template <class CopyPrefix>
result<void> fill_by_doubling(std::size_t filled_count, std::size_t total_count, CopyPrefix copy_prefix) {
    for (; filled_count < total_count; filled_count *= 2)
        CUSTODY_TRY(copy_prefix(filled_count, std::min(filled_count, total_count - filled_count)));
    return success();
}

/// Adds a memset that repeats `word`, which has 1, 2 or 4 bytes, over the rows of `shape`.
result<void> write_memset(command_writer& writer, CUdeviceptr destination, byte_pattern word,
                          const layout& shape) {
    unsigned value = 0;
    for (std::size_t i = 0; i < word.size(); ++i) value |= std::to_integer<unsigned>(word[i]) << 8 * i;
    return writer.add_memset({destination, shape.row_count == 1 ? shape.row_bytes : shape.row_pitch, value,
                              static_cast<unsigned>(word.size()), shape.row_bytes / word.size(),
                              shape.row_count});
}

/// Fills a region that has one slice. A driver memset repeats an aligned word of at most four bytes. An
/// element that is not a repetition of such a word is written once, one word at a time, and then doubled by
/// copies.
result<void> fill_slice(command_writer& writer, const pitched_region& destination, byte_pattern element) {
    const layout& shape = destination.shape;
    const memory_address start = destination.get_start();
    const std::size_t alignment_bits =
        start.address | element.size() | (shape.row_count == 1 ? 0 : shape.row_pitch);
    const std::size_t max_word_bytes = std::size_t{1} << std::countr_zero(alignment_bits | 4);
    for (std::size_t word_bytes = 1;
         word_bytes <= max_word_bytes && (shape.row_count == 1 || shape.row_pitch <= max_pitch);
         word_bytes *= 2) {
        if (has_period(element, word_bytes))
            return write_memset(writer, start.address, element.first(word_bytes), shape);
    }
    if (shape.row_count > 1) {
        CUSTODY_TRY(fill_slice(writer, destination.get_rows(0, 1), element));
        return fill_by_doubling(1, shape.row_count, [&](std::size_t first, std::size_t count) {
            return write_copy(writer, destination.get_rows(first, count), destination.get_rows(0, count));
        });
    }
    for (std::size_t offset = 0; offset < element.size(); offset += max_word_bytes)
        CUSTODY_TRY(write_memset(writer, start.address + offset, element.subspan(offset, max_word_bytes),
                                 layout::make_linear(max_word_bytes)));
    return fill_by_doubling(element.size(), shape.row_bytes, [&](std::size_t first, std::size_t count) {
        return writer.add_linear_copy({start.address + first, start.space}, start, count);
    });
}

result<void> fill_on_device(command_writer& writer, const pitched_region& destination, byte_pattern element) {
    CUSTODY_TRY(fill_slice(writer, destination.get_slices(0, 1), element));
    return fill_by_doubling(1, destination.shape.slice_count, [&](std::size_t first, std::size_t count) {
        return write_copy(writer, destination.get_slices(first, count), destination.get_slices(0, count));
    });
}

void fill_on_host(const pitched_region& destination, byte_pattern element) noexcept {
    const auto get_row = [&](std::size_t row) {
        return std::bit_cast<std::byte*>(destination.base + destination.get_row_offset(row));
    };
    std::byte* const first_row = get_row(0);
    std::ranges::copy(element, first_row);
    static_cast<void>(fill_by_doubling(element.size(), destination.shape.row_bytes,
                                       [&](std::size_t first, std::size_t count) -> result<void> {
                                           std::memcpy(first_row + first, first_row, count);
                                           return success();
                                       }));
    for (std::size_t row = 1; row < destination.shape.row_count * destination.shape.slice_count; ++row)
        std::memcpy(get_row(row), first_row, destination.shape.row_bytes);
}

/// Returns a layout that covers the same bytes as `shape` with as few dimensions as possible.
layout flatten_layout(const layout& shape) noexcept {
    if (shape.is_packed()) return layout::make_linear(shape.get_volume_bytes());
    if (shape.row_count == 1)
        return {shape.row_bytes, shape.slice_count, 1, shape.slice_pitch,
                shape.slice_pitch * shape.slice_count};
    if (shape.slice_pitch != shape.row_count * shape.row_pitch) return shape;
    return {shape.row_bytes, shape.row_count * shape.slice_count, 1, shape.row_pitch,
            shape.slice_pitch * shape.slice_count};
}

}  // namespace

result<void> fill_region(command_sink& sink, const region& destination, byte_pattern element) {
    access write_access = destination.get_access(access_kind::write);
    const bool is_pinned = destination.memory != nullptr && destination.memory->space == memory_space::host;
    CUSTODY_TRY(is_pinned ? validate_shared_operand(sink.owner, destination.memory)
                          : validate_reachable(sink.owner, write_access));
    if (destination.shape.empty()) return success();
    pitched_region flat_region = pitched_region::from_region(destination);
    flat_region.shape = flatten_layout(flat_region.shape);

    std::shared_ptr<host_task> task;
    if (is_pinned) {
        task = make_host_task([flat_region, value = std::vector(element.begin(), element.end())] {
            fill_on_host(flat_region, value);
        });
    }
    return sink.submit(operation_kind::fill, {&write_access, 1}, [&](command_writer& writer) {
        return task ? writer.add_host_task(task) : fill_on_device(writer, flat_region, element);
    });
}

}  // namespace custody::detail
