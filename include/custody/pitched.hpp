#pragma once

#include <custody/detail/operands.hpp>

namespace custody {

/// The row and slice pitches of a 2D or 3D region, in bytes.
struct pitches {
    /// The distance between the starts of consecutive rows. If unset, the rows have no padding.
    std::optional<std::size_t> row{};
    /// The distance between the starts of consecutive slices. If unset, the slices have no padding.
    std::optional<std::size_t> slice{};
};

namespace detail {

/// Returns the layout for `pitched`, after validating that it fits in `source`.
result<layout> make_pitched_layout(const copy_endpoint& source, const size3& size, std::size_t element_bytes,
                                   std::size_t alignment, const pitches& requested_pitches,
                                   call_site site) noexcept;

}  // namespace detail

/// Reinterprets the contiguous elements of `source` as a 2D or 3D region with the extent `size`. Nothing is
/// copied.
///
/// For a buffer or view, the result holds a view that keeps the allocation alive. For any other contiguous
/// range, it holds a `pitched_span` for use with `stream::copy`, which must not outlive the range.
///
/// Fails with `errc::out_of_range` if the region does not fit in `source`, with `errc::invalid_argument` if
/// its rows or slices would overlap or be misaligned, with `errc::size_overflow`, or with `errc::closed`.
template <detail::copy_operand Source, unsigned Rank>
auto pitched(Source&& source, extent<Rank> size, pitches requested_pitches = {},
             call_site site = {}) noexcept {
    static_assert(detail::rank_v<Source> == 1 && Rank >= 2,
                  "pitched requires a source of rank 1 and a size of rank 2 or 3");
    using element = detail::element_t<Source>;
    detail::copy_endpoint endpoint = detail::make_copy_endpoint(source);
    return custody::map(
        detail::make_pitched_layout(endpoint, size.to_size3(1), sizeof(element), alignof(element),
                                    requested_pitches, site),
        [&](const detail::layout& shape) {
            if constexpr (detail::tracked_memory<Source>) {
                static_assert(detail::space_v<Source> != memory_space::array,
                              "pitched cannot change the shape of a CUDA array");
                endpoint.region.shape = shape;
                return detail::private_access::make<basic_view<element, detail::space_v<Source>, Rank>>(
                    endpoint.region);
            } else {
                static_assert(
                    std::ranges::borrowed_range<Source>,
                    "source must not be a temporary container, because the pitched_span would dangle");
                return detail::make_pitched_span<element, Rank>(std::span(source).data(), shape);
            }
        });
}

}  // namespace custody
