#include <custody/detail/entry_point.hpp>
#include <custody/pitched.hpp>

namespace custody::detail {

result<layout> layout::create(const size3& size, std::size_t element_bytes, std::size_t row_alignment,
                              std::optional<std::size_t> row_pitch,
                              std::optional<std::size_t> slice_pitch) noexcept {
    layout shape{0, size[1], size[2]};
    const auto make_overflow_error = [&] {
        if (shape.row_count == 1 && shape.slice_count == 1)
            return error{errc::size_overflow, "the total size of {} elements of {} bytes exceeds PTRDIFF_MAX",
                         size[0], element_bytes};
        return error{errc::size_overflow,
                     "the total size of {} x {} x {} elements of {} bytes exceeds PTRDIFF_MAX",
                     size[0],
                     size[1],
                     size[2],
                     element_bytes};
    };
    if (!multiply_sizes(size[0], element_bytes, shape.row_bytes)) return make_overflow_error();
    shape.row_pitch = row_pitch.value_or(row_alignment == 1 ? shape.row_bytes
                                                            : (shape.row_bytes + row_alignment - 1) /
                                                                  row_alignment * row_alignment);
    std::size_t slice_bytes = 0;
    if (!multiply_sizes(shape.row_pitch, shape.row_count, slice_bytes)) return make_overflow_error();
    shape.slice_pitch = slice_pitch.value_or(slice_bytes);
    if (std::size_t bytes = 0; !multiply_sizes(shape.slice_pitch, shape.slice_count, bytes))
        return make_overflow_error();

    if (shape.row_pitch < shape.row_bytes)
        return error{errc::invalid_argument, "row pitch {} is less than the row size of {} bytes",
                     shape.row_pitch, shape.row_bytes};
    if (shape.slice_pitch < slice_bytes)
        return error{errc::invalid_argument, "slice pitch {} is less than the slice size of {} bytes",
                     shape.slice_pitch, slice_bytes};
    if ((row_pitch || slice_pitch) &&
        (shape.row_pitch % row_alignment != 0 || shape.slice_pitch % row_alignment != 0))
        return error{errc::invalid_argument, "row pitch {} and slice pitch {} must be multiples of {} bytes",
                     shape.row_pitch, shape.slice_pitch, row_alignment};
    return shape;
}

result<region> make_subregion(const region& parent, std::size_t element_bytes, const size3& first,
                              const size3& count, call_site site) noexcept {
    return run_api_call(site, [&]() -> result<region> {
        if (parent.memory == nullptr) return error{errc::closed};
        const layout& shape = parent.shape;
        const size3 size{shape.row_bytes / element_bytes, shape.row_count, shape.slice_count};
        constexpr std::array<static_string, 3> reasons{
            "a range of {} elements from index {} exceeds the width of {}",
            "a range of {} rows from row {} exceeds the height of {}",
            "a range of {} slices from slice {} exceeds the depth of {}"};
        for (std::size_t axis = 0; axis < size.size(); ++axis) {
            if (first[axis] > size[axis] || count[axis] > size[axis] - first[axis])
                return error{errc::out_of_range, reasons[axis], count[axis], first[axis], size[axis]};
        }
        region subregion = parent;
        subregion.shape = {count[0] * element_bytes, count[1], count[2], shape.row_pitch, shape.slice_pitch};
        if (!subregion.shape.empty())
            subregion.offset +=
                first[0] * element_bytes + first[1] * shape.row_pitch + first[2] * shape.slice_pitch;
        return subregion;
    });
}

result<void> check_elements(const region& range, std::size_t element_bytes, std::size_t alignment,
                            call_site site) noexcept {
    return run_api_call(site, [&]() -> result<void> {
        if (range.memory == nullptr) return error{errc::closed};
        if (range.shape.row_bytes % element_bytes == 0 && range.get_address() % alignment == 0)
            return success();
        return error{errc::size_mismatch,
                     "a range of {} bytes at offset {} must be a whole number of {}-byte elements, aligned "
                     "to {} bytes",
                     range.shape.row_bytes,
                     range.offset,
                     element_bytes,
                     alignment};
    });
}

result<layout> make_pitched_layout(const copy_endpoint& source, const size3& size, std::size_t element_bytes,
                                   std::size_t alignment, const pitches& requested_pitches,
                                   call_site site) noexcept {
    return run_api_call(site, [&]() -> result<layout> {
        if (source.kind == copy_endpoint::endpoint_kind::tracked && source.region.memory == nullptr)
            return error{errc::closed};
        CUSTODY_TRY_ASSIGN(
            const layout shape,
            layout::create(size, element_bytes, alignment, requested_pitches.row, requested_pitches.slice));
        if (shape.get_footprint_bytes() > source.region.shape.row_bytes)
            return error{errc::out_of_range,
                         "the pitched region spans {} bytes, which exceeds the range's size of {} bytes",
                         shape.get_footprint_bytes(), source.region.shape.row_bytes};
        return shape;
    });
}

}  // namespace custody::detail
