#pragma once

#include <custody/device/span.hpp>
#include <custody/extent.hpp>
#include <custody/result.hpp>

#include <optional>
#include <span>

namespace custody::detail {

/// A size or a position along three axes, with the fastest-varying axis first.
using size3 = std::array<std::size_t, 3>;

/// Stores `left * right` in `product`. Returns false if either operand or the product exceeds `PTRDIFF_MAX`:
/// no object can be larger, and the driver's own rounding would wrap for sizes near 2^64.
inline bool multiply_sizes(std::size_t left, std::size_t right, std::size_t& product) noexcept {
    return !__builtin_mul_overflow(left, right, &product) && (left | right | product) <= PTRDIFF_MAX;
}

/// The shape of a region of bytes in up to three dimensions. Its rows never overlap, and its footprint fits
/// in a `ptrdiff_t`.
struct layout {
    /// Returns the layout of one contiguous row of `bytes` bytes.
    static constexpr layout make_linear(std::size_t bytes) noexcept { return {bytes, 1, 1, bytes, bytes}; }

    /// Returns the validated layout for `size` elements. If `row_pitch` is unset, it is the row size rounded
    /// up to a multiple of `row_alignment`. If `slice_pitch` is unset, the slices have no padding.
    ///
    /// Fails with `errc::size_overflow`, or with `errc::invalid_argument` if a pitch is too small or is not a
    /// multiple of `row_alignment`.
    static result<layout> create(const size3& size, std::size_t element_bytes, std::size_t row_alignment,
                                 std::optional<std::size_t> row_pitch = {},
                                 std::optional<std::size_t> slice_pitch = {}) noexcept;

    /// Returns the number of bytes in the region, excluding padding.
    constexpr std::size_t get_volume_bytes() const noexcept { return row_bytes * row_count * slice_count; }

    /// Returns true if the region has no bytes.
    constexpr bool empty() const noexcept { return row_bytes == 0 || row_count == 0 || slice_count == 0; }

    /// Returns the number of bytes from the region's first byte through its last, including padding.
    constexpr std::size_t get_footprint_bytes() const noexcept {
        return empty() ? 0 : (slice_count - 1) * slice_pitch + (row_count - 1) * row_pitch + row_bytes;
    }

    /// Returns true if there is no padding between the rows or the slices.
    constexpr bool is_packed() const noexcept { return get_footprint_bytes() == get_volume_bytes(); }

    /// The size of one row, excluding padding.
    std::size_t row_bytes = 0;
    /// The number of rows in each slice.
    std::size_t row_count = 1;
    /// The number of slices.
    std::size_t slice_count = 1;
    /// The distance in bytes between the starts of consecutive rows.
    std::size_t row_pitch = 0;
    /// The distance in bytes between the starts of consecutive slices.
    std::size_t slice_pitch = 0;
};

/// Returns the extent of `shape` in elements of type `T`.
template <class T, unsigned Rank>
extent<Rank> get_layout_extent(const layout& shape) noexcept {
    const size3 sizes{shape.row_bytes / sizeof(T), shape.row_count, shape.slice_count};
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) { return extent<Rank>{sizes[Axis]...}; }
    (std::make_index_sequence<Rank>{});
}

/// Returns the layout of `elements` in bytes.
template <class T, unsigned Rank>
layout get_span_layout(const pitched_span<T, Rank>& elements) noexcept {
    return {elements.width() * sizeof(T), elements.height(), elements.depth(), elements.row_pitch(),
            elements.slice_pitch()};
}

/// Returns a `pitched_span` of the elements at `data`, which have the layout `shape`.
template <class T, unsigned Rank>
pitched_span<T, Rank> make_pitched_span(T* data, const layout& shape) noexcept {
    return pitched_span<T, Rank>::unsafe_from(data, shape.row_bytes / sizeof(T), shape.row_count,
                                              shape.slice_count, shape.row_pitch, shape.slice_pitch);
}

/// Returns the elements at `data` in the form in which host code receives them: a reference (rank 0), a
/// `std::span` (rank 1) or a `pitched_span` (rank 2 or 3).
template <class T, unsigned Rank>
decltype(auto) make_host_view(T* data, const layout& shape) noexcept {
    if constexpr (Rank == 0) {
        return *data;
    } else if constexpr (Rank == 1) {
        return std::span<T>{data, shape.row_bytes / sizeof(T)};
    } else {
        return make_pitched_span<T, Rank>(data, shape);
    }
}

}  // namespace custody::detail
