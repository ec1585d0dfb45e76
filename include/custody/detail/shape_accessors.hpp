#pragma once

#include <custody/detail/region.hpp>
#include <custody/device_copyable.hpp>

namespace custody::detail {

/// The size and layout accessors that buffers and views share. `Memory` is the derived class. A closed buffer
/// or view has no elements.
template <class Memory, class T, memory_space Space, unsigned Rank>
class shape_accessors {
    static_assert(Rank <= 3, "Rank must be between 0 and 3");
    static_assert(device_copyable<std::remove_const_t<T>> ||
                      (view_aggregate<std::remove_const_t<T>> && Rank == 0 && Space == memory_space::device),
                  "the element type is not device-copyable; see custody::enable_device_copy");

public:
    /// The memory space that holds the elements.
    static constexpr memory_space space = Space;
    /// The number of dimensions, from 0 (a single element) to 3.
    static constexpr unsigned rank = Rank;

    /// Returns the number of elements, excluding padding.
    std::size_t size() const noexcept { return size_bytes() / sizeof(T); }

    /// Returns the total size of the elements in bytes, excluding padding.
    std::size_t size_bytes() const noexcept { return get_derived_region().shape.get_volume_bytes(); }

    /// Returns true if there are no elements.
    bool empty() const noexcept { return get_derived_region().shape.empty(); }

    /// Returns the number of elements along each axis, with the fastest-varying axis first.
    custody::extent<Rank> extent() const noexcept {
        return get_layout_extent<T, Rank>(get_derived_region().shape);
    }

    /// Returns the distance in bytes between the starts of consecutive rows.
    std::size_t row_pitch() const noexcept requires(Rank >= 2 && Space != memory_space::array) {
        return get_derived_region().shape.row_pitch;
    }

    /// Returns the distance in bytes between the starts of consecutive slices.
    std::size_t slice_pitch() const noexcept requires(Rank == 3 && Space != memory_space::array) {
        return get_derived_region().shape.slice_pitch;
    }

    /// Returns the `CUdeviceptr` of the first element, or 0 if there are no elements. For a CUDA array,
    /// returns the `CUarray` of the whole array. Custody does not order work that uses the handle directly,
    /// and does not keep the memory allocated for it; prefer `work_queue::unsafe_scope`.
    auto unsafe_handle() const noexcept {
        if constexpr (Space == memory_space::array) {
            const memory_state* const memory = get_derived_region().memory;
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            return reinterpret_cast<CUarray>(memory != nullptr ? memory->address : 0);
        } else {
            return get_derived_region().get_address();
        }
    }

private:
    region get_derived_region() const noexcept {
        return private_access::get_region(static_cast<const Memory&>(*this));
    }
};

}  // namespace custody::detail
