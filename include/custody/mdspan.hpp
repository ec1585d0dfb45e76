#pragma once

/// @file
/// Converts buffers and views to `cuda::std::mdspan`. This header requires CCCL, so custody.hpp does not
/// include it.

#include <custody/detail/strides.hpp>
#include <custody/work_queue.hpp>

#include <cuda/std/array>
#include <cuda/std/mdspan>

namespace custody {

/// The `cuda::std::mdspan` type for a buffer or view: `layout_right` up to rank 1, and `layout_stride` above.
/// Unlike in `extent`, the slowest-varying axis comes first, so a 2D element is indexed as `pixels(y, x)`.
template <class T, unsigned Rank = 1>
using mdspan =
    cuda::std::mdspan<T, cuda::std::dextents<std::size_t, Rank>,
                      std::conditional_t<(Rank <= 1), cuda::std::layout_right, cuda::std::layout_stride>>;

/// Returns an `mdspan` of the elements of a buffer or view. The result does not keep the memory alive, and
/// custody does not order the work that uses it; prefer `unsafe_mdspan_scope`.
///
/// Does not block. Fails with `errc::closed`, or with `errc::invalid_argument` if a pitch is not a multiple
/// of the element size.
template <detail::tracked_memory Memory>
auto unsafe_mdspan(Memory&& memory, call_site site = {}) noexcept
    -> result<mdspan<detail::element_t<Memory>, detail::rank_v<Memory>>> {
    constexpr unsigned rank = detail::rank_v<Memory>;
    using mdspan_type = mdspan<detail::element_t<Memory>, rank>;
    CUSTODY_TRY_ASSIGN(const auto strided, detail::get_strided_layout<std::size_t>(memory.view(), site));
    const auto sizes = std::make_from_tuple<typename mdspan_type::extents_type>(strided.sizes);
    if constexpr (rank <= 1) {
        return mdspan_type{strided.data, sizes};
    } else {
        cuda::std::array<std::size_t, rank> strides{};
        std::copy(strided.strides.begin(), strided.strides.end(), strides.begin());
        return mdspan_type{strided.data, typename mdspan_type::mapping_type{sizes, strides}};
    }
}

/// Lets another library queue work on `queue`, under the rules of `work_queue::unsafe_scope`, but passes an
/// `mdspan` for each view instead of a pointer: it calls `function(CUstream, mdspans...)` before returning.
/// An operand that is declared with `reads` has const elements.
///
/// Fails with `errc::closed` if a view is closed, or with `errc::invalid_argument` if a pitch is not a
/// multiple of the element size; `function` is then not called, and nothing is queued. Otherwise returns the
/// result of `work_queue::unsafe_scope`.
template <class... Views, class Function>
result<void> unsafe_mdspan_scope(const work_queue& queue, const uses<Views...>& operands, Function&& function,
                                 call_site site = {}) noexcept {
    const auto run_scope = [&](const auto&... converted) -> result<void> {
        const std::array<const error*, sizeof...(Views)> failures{converted ? nullptr
                                                                            : &converted.error()...};
        for (const error* failure : failures) {
            if (failure != nullptr) return *failure;
        }
        return queue.unsafe_scope(
            operands,
            [&](CUstream stream_handle, auto...) { return function(stream_handle, converted.value()...); },
            site);
    };
    return std::apply([&](const Views&... views) { return run_scope(unsafe_mdspan(views, site)...); },
                      operands.views);
}

}  // namespace custody
