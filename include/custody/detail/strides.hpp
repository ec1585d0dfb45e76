#pragma once

#include <custody/detail/entry_point.hpp>
#include <custody/detail/operands.hpp>

#include <algorithm>

namespace custody::detail {

/// A description of memory in the convention of mdspan and DLPack: sizes and strides are in elements, with
/// the slowest-varying axis first. No stride is zero.
template <class T, class Index, unsigned Rank>
struct strided_layout {
    T* data;
    std::array<Index, Rank> sizes{};
    std::array<Index, Rank> strides{};
};

/// Returns the address, sizes and strides of `view`. Fails with `errc::closed`, or with
/// `errc::invalid_argument` if a pitch is not a multiple of the element size.
template <class Index, class T, memory_space Space, unsigned Rank>
result<strided_layout<T, Index, Rank>> get_strided_layout(const basic_view<T, Space, Rank>& view,
                                                          call_site site) noexcept {
    static_assert(Space != memory_space::array,
                  "a CUDA array is not addressable, so it cannot be converted to an mdspan or a tensor");
    return run_api_call(site, [&]() -> result<strided_layout<T, Index, Rank>> {
        if (!view.is_open()) return error{errc::closed};
        const region viewed_region = private_access::get_region(view);
        const size3 sizes = view.extent().to_size3(1);
        const size3 pitches{sizeof(T), viewed_region.shape.row_pitch, viewed_region.shape.slice_pitch};

        strided_layout<T, Index, Rank> strided{viewed_region.get_pointer<T>()};
        for (unsigned axis = 0; axis != Rank; ++axis) {
            if (pitches[axis] % sizeof(T) != 0) {
                return error{errc::invalid_argument,
                             "pitch of {} bytes is not a multiple of the element size of {} bytes",
                             pitches[axis], sizeof(T)};
            }
            strided.sizes[Rank - 1 - axis] = static_cast<Index>(sizes[axis]);
            strided.strides[Rank - 1 - axis] =
                std::max<Index>(static_cast<Index>(pitches[axis] / sizeof(T)), 1);
        }
        return strided;
    });
}

}  // namespace custody::detail
