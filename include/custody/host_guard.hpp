#pragma once

#include <custody/detail/region.hpp>

#include <utility>

namespace custody {

/// Grants the host access to a region of pinned or managed memory, and keeps the allocation alive. Returned
/// by `read` and `write` on a buffer or view. A guard of rank 1 is a contiguous range.
///
/// While the guard exists, any operation or other guard that conflicts with it fails with `errc::busy`.
/// Pointers, references and spans obtained from it must not be used after it is destroyed. An out-of-range
/// index aborts the program. No member function blocks.
template <class T, unsigned Rank = 1>
class host_guard {
public:
    /// The element type, which is const for a guard returned by `read`.
    using element_type = T;

    /// Takes over the access that `other` holds, leaving `other` empty.
    host_guard(host_guard&& other) noexcept { swap(other); }

    /// Ends this guard's access, and takes over the access that `other` holds.
    host_guard& operator=(host_guard other) noexcept {
        swap(other);
        return *this;
    }

    /// Ends the host's access, after which conflicting operations can be submitted again.
    ~host_guard() {
        if (access_flag_ != nullptr) access_flag_->store(false, std::memory_order_release);
    }

    /// Returns the number of elements, excluding padding.
    std::size_t size() const noexcept { return shape_.get_volume_bytes() / sizeof(T); }

    /// Returns true if there are no elements.
    bool empty() const noexcept { return shape_.empty(); }

    /// Returns the element of a rank-0 guard. Aborts the program if the guard has been moved from.
    T& operator*() const noexcept requires(Rank == 0) { return data_[detail::check_index(0, size())]; }

    /// Returns a pointer to the element of a rank-0 guard. Aborts the program if the guard has been moved
    /// from.
    T* operator->() const noexcept requires(Rank == 0) { return &**this; }

    /// Returns the element at `index`. Aborts the program unless `index < size()`.
    T& operator[](std::size_t index) const noexcept requires(Rank == 1) {
        return data_[detail::check_index(index, size())];
    }

    /// Returns a pointer to the first element, which is valid until the guard is destroyed.
    T* data() const& noexcept requires(Rank == 1) { return data_; }
    /// Deleted, because a pointer into a temporary guard would dangle.
    void data() const&& = delete;

    /// Returns an iterator to the first element, which is valid until the guard is destroyed.
    T* begin() const& noexcept requires(Rank == 1) { return data_; }
    /// Deleted, because an iterator into a temporary guard would dangle.
    void begin() const&& = delete;

    /// Returns an iterator past the last element.
    T* end() const noexcept requires(Rank == 1) { return data_ + size(); }

    /// Returns the element in column `x` of row `y` of slice `z`. Aborts the program if an index is out of
    /// range.
    T& operator()(std::size_t x, std::size_t y, std::size_t z = 0) const noexcept requires(Rank >= 2) {
        return span()(x, y, z);
    }

    /// Returns the elements as a `std::span` (rank 1) or a `pitched_span` (rank 2 or 3), which is valid until
    /// the guard is destroyed.
    auto span() const& noexcept requires(Rank >= 1) { return detail::make_host_view<T, Rank>(data_, shape_); }
    /// Deleted, because a span of a temporary guard would dangle.
    void span() const&& = delete;

private:
    friend detail::private_access;
    host_guard(const detail::region& guarded_region, detail::host_access_flag* access_flag) noexcept
        : state_(*guarded_region.keep_alive),
          data_(guarded_region.get_pointer<T>()),
          shape_(guarded_region.shape),
          access_flag_(access_flag) {}

    void swap(host_guard& other) noexcept {
        std::swap(state_, other.state_);
        std::swap(data_, other.data_);
        std::swap(shape_, other.shape_);
        std::swap(access_flag_, other.access_flag_);
    }

    std::shared_ptr<detail::object_state> state_;
    T* data_ = nullptr;
    detail::layout shape_;
    detail::host_access_flag* access_flag_ = nullptr;
};

}  // namespace custody
