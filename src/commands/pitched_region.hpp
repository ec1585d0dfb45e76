#pragma once

#include "commands/command_sink.hpp"

namespace custody::detail {

/// A non-empty 1D, 2D or 3D region of memory, described in the terms that driver copies and memsets need.
/// Unlike a `region`, it can describe untracked host memory.
struct pitched_region {
    /// Converts `tracked`, which must be open and non-empty. The result must not outlive its allocation.
    static pitched_region from_region(const region& tracked) noexcept {
        const memory_state& memory = *tracked.memory;
        return {memory.address, tracked.offset, tracked.shape, memory.space, &memory.shape};
    }

    /// Returns the address of the first byte. The region must not be in an array.
    memory_address get_start() const noexcept { return {base + offset, space, context}; }

    /// Returns true if the region is a single address range: it has no padding and is not in an array.
    bool is_contiguous() const noexcept { return space != memory_space::array && shape.is_packed(); }

    /// Returns `count` rows of the first slice, starting at row `first`.
    pitched_region get_rows(std::size_t first, std::size_t count) const noexcept {
        pitched_region subregion = *this;
        subregion.offset += first * shape.row_pitch;
        subregion.shape.row_count = count;
        subregion.shape.slice_count = 1;
        return subregion;
    }

    /// Returns `count` slices, starting at slice `first`.
    pitched_region get_slices(std::size_t first, std::size_t count) const noexcept {
        pitched_region subregion = *this;
        subregion.offset += first * shape.slice_pitch;
        subregion.shape.slice_count = count;
        return subregion;
    }

    /// Returns the byte offset of a row from `base`. Rows are numbered consecutively across all slices.
    std::size_t get_row_offset(std::size_t row) const noexcept {
        return offset + row / shape.row_count * shape.slice_pitch + row % shape.row_count * shape.row_pitch;
    }

    /// The base address of the memory or, for an array, its `CUarray` handle.
    CUdeviceptr base;
    /// The byte offset of the region from `base`.
    std::size_t offset;
    layout shape;
    memory_space space;
    /// For an array, the layout of the entire array, which converts `offset` to coordinates.
    const layout* array_layout = nullptr;
    /// The context that owns the memory. It is set at both endpoints of a peer copy, and is otherwise null.
    CUcontext context = nullptr;
};

/// The value of `CU_DEVICE_ATTRIBUTE_MAX_PITCH`, which is the same on every device.
inline constexpr std::size_t max_pitch = (std::size_t{1} << 31) - 1;

/// Returns the driver's parameters for a 3D copy. The regions must have equal extents, pitches that the
/// driver accepts, and no `context`.
CUDA_MEMCPY3D make_copy_parameters(const pitched_region& destination, const pitched_region& source) noexcept;

/// Returns the driver's parameters for a 3D peer copy. The regions must have equal extents, pitches that the
/// driver accepts, and a `context`.
CUDA_MEMCPY3D_PEER make_peer_copy_parameters(const pitched_region& destination,
                                             const pitched_region& source) noexcept;

/// Adds a copy between regions of equal extent, at least one of which is not contiguous. If the driver does
/// not accept their pitches, the copy is split into slices or rows.
result<void> write_pitched_copy(command_writer& writer, const pitched_region& destination,
                                const pitched_region& source);

/// Adds a copy between any two regions of equal extent to `writer`, in as few commands as the driver allows.
template <class Writer>
result<void> write_copy(Writer& writer, const pitched_region& destination, const pitched_region& source) {
    if (destination.is_contiguous() && source.is_contiguous())
        return writer.add_linear_copy(destination.get_start(), source.get_start(),
                                      destination.shape.get_volume_bytes());
    return write_pitched_copy(writer, destination, source);
}

/// Returns true if two regions whose offsets are relative to the same memory have a byte in common. Padding
/// does not count.
bool has_overlap(const pitched_region& left, const pitched_region& right) noexcept;

}  // namespace custody::detail
