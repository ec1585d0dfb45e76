#include "commands/pitched_region.hpp"

#include <bit>

namespace custody::detail {
namespace {

/// The fields that a `CUDA_MEMCPY3D` has for each endpoint, without their `src` or `dst` prefix.
struct memcpy_endpoint {
    explicit memcpy_endpoint(const pitched_region& endpoint) noexcept {
        if (endpoint.space == memory_space::array) {
            type = CU_MEMORYTYPE_ARRAY;
            array = std::bit_cast<CUarray>(endpoint.base);
            origin = {endpoint.offset % endpoint.array_layout->row_pitch,
                      endpoint.offset % endpoint.array_layout->slice_pitch / endpoint.array_layout->row_pitch,
                      endpoint.offset / endpoint.array_layout->slice_pitch};
            return;
        }
        if (endpoint.space == memory_space::host) {
            type = CU_MEMORYTYPE_HOST;
            host = std::bit_cast<void*>(endpoint.get_start().address);
        } else {
            type = endpoint.space == memory_space::device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
            device = endpoint.get_start().address;
        }
        const layout& shape = endpoint.shape;
        pitch = shape.row_count == 1 && shape.slice_count == 1 ? shape.row_bytes : shape.row_pitch;
        height = shape.slice_count == 1 ? shape.row_count : shape.slice_pitch / shape.row_pitch;
    }

    size3 origin{};
    CUmemorytype type;
    void* host = nullptr;
    CUdeviceptr device = 0;
    CUarray array = nullptr;
    std::size_t pitch = 0;
    std::size_t height = 0;
};

/// Builds a `CUDA_MEMCPY3D` or a `CUDA_MEMCPY3D_PEER`. They differ only in that the latter has contexts where
/// the former has reserved fields.
template <class Parameters>
Parameters make_memcpy_parameters(const pitched_region& destination, const pitched_region& source) noexcept {
    const memcpy_endpoint src{source};
    const memcpy_endpoint dst{destination};
    // clang-format off
    return {src.origin[0], src.origin[1], src.origin[2], 0,
            src.type, src.host, src.device, src.array, source.context, src.pitch, src.height,
            dst.origin[0], dst.origin[1], dst.origin[2], 0,
            dst.type, dst.host, dst.device, dst.array, destination.context, dst.pitch, dst.height,
            destination.shape.row_bytes, destination.shape.row_count, destination.shape.slice_count};
    // clang-format on
}

}  // namespace

CUDA_MEMCPY3D make_copy_parameters(const pitched_region& destination, const pitched_region& source) noexcept {
    return make_memcpy_parameters<CUDA_MEMCPY3D>(destination, source);
}

CUDA_MEMCPY3D_PEER make_peer_copy_parameters(const pitched_region& destination,
                                             const pitched_region& source) noexcept {
    return make_memcpy_parameters<CUDA_MEMCPY3D_PEER>(destination, source);
}

result<void> write_pitched_copy(command_writer& writer, const pitched_region& destination,
                                const pitched_region& source) {
    const layout& shape = destination.shape;
    const bool are_row_pitches_valid = shape.row_pitch <= max_pitch && source.shape.row_pitch <= max_pitch;
    // The driver takes the slice pitch as a number of rows.
    const auto is_slice_pitch_valid = [](const layout& candidate) {
        return candidate.slice_pitch % candidate.row_pitch == 0;
    };
    if (shape.slice_count > 1 &&
        !(are_row_pitches_valid && is_slice_pitch_valid(shape) && is_slice_pitch_valid(source.shape))) {
        for (std::size_t slice = 0; slice < shape.slice_count; ++slice)
            CUSTODY_TRY(write_copy(writer, destination.get_slices(slice, 1), source.get_slices(slice, 1)));
    } else if (shape.row_count > 1 && !are_row_pitches_valid) {
        for (std::size_t row = 0; row < shape.row_count; ++row)
            CUSTODY_TRY(write_copy(writer, destination.get_rows(row, 1), source.get_rows(row, 1)));
    } else {
        return writer.add_pitched_copy(destination, source);
    }
    return success();
}

bool has_overlap(const pitched_region& left, const pitched_region& right) noexcept {
    const auto get_bounds = [](const pitched_region& area) {
        return byte_range{area.offset, area.offset + area.shape.get_footprint_bytes()};
    };
    if (!get_bounds(left).overlaps(get_bounds(right))) return false;
    // The rows of each region are sorted by address, so one merge pass finds any overlap.
    const auto get_row_range = [](const pitched_region& area, std::size_t row) {
        return byte_range{area.get_row_offset(row), area.get_row_offset(row) + area.shape.row_bytes};
    };
    for (std::size_t left_row = 0, right_row = 0;
         left_row < left.shape.row_count * left.shape.slice_count &&
         right_row < right.shape.row_count * right.shape.slice_count;) {
        const byte_range left_range = get_row_range(left, left_row);
        const byte_range right_range = get_row_range(right, right_row);
        if (left_range.overlaps(right_range)) return true;
        ++(left_range.begin < right_range.begin ? left_row : right_row);
    }
    return false;
}

}  // namespace custody::detail
