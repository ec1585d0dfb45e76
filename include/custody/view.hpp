#pragma once

#include <custody/detail/shape_accessors.hpp>
#include <custody/host_guard.hpp>

namespace custody {

/// A copyable reference to a single element (rank 0), a contiguous range (rank 1), or a 2D or 3D region of an
/// allocation. A view keeps the allocation alive, and its copies refer to the same elements. A view of
/// `const T` is read-only.
///
/// The size and pitch accessors come from `detail::shape_accessors`.
template <class T, memory_space Space, unsigned Rank = 1>
class basic_view : public object, public detail::shape_accessors<basic_view<T, Space, Rank>, T, Space, Rank> {
public:
    /// The element type, which is const for a read-only view.
    using element_type = T;

    /// Constructs a closed view, which has no elements.
    basic_view() noexcept = default;

    /// Converts a mutable view to a read-only view of the same elements.
    template <class Mutable>
    requires std::is_same_v<const Mutable, T>
    // NOLINTNEXTLINE(google-explicit-constructor)
    basic_view(const basic_view<Mutable, Space, Rank>& other)
    noexcept : basic_view(detail::private_access::get_region(other)) {}

    /// Returns a copy of this view, so that generic code can call `view()` on buffers and views alike.
    basic_view view() const noexcept { return *this; }

    /// Returns a view of `count` elements along each axis, starting at position `first`: for example,
    /// `slice(2, 10)` or `slice({x, y}, {width, height})`. The result has this view's pitches. Fails with
    /// `errc::out_of_range` if that region exceeds this view's extent.
    result<basic_view> slice(custody::extent<Rank> first, custody::extent<Rank> count,
                             call_site site = {}) const noexcept requires(Rank >= 1) {
        return make_subview<Rank>(first.to_size3(0), count.to_size3(1), site);
    }

    /// Returns a view, one rank lower, of the element (rank 1), row (rank 2) or slice (rank 3) at `index`.
    /// Fails with `errc::out_of_range` unless `index` is less than the size of the slowest-varying axis.
    auto at(std::size_t index, call_site site = {}) const noexcept requires(Rank >= 1) {
        detail::size3 first{};
        detail::size3 count = this->extent().to_size3(1);
        first[Rank - 1] = index;
        count[Rank - 1] = 1;
        return make_subview<Rank - 1>(first, count, site);
    }

    /// Returns a view that reinterprets the same bytes as elements of type `Other`, preserving constness.
    /// Fails with `errc::size_mismatch` unless they are a whole number of correctly aligned elements.
    template <device_copyable Other>
    auto as(call_site site = {}) const noexcept requires(Rank == 1 && Space != memory_space::array) {
        using reinterpreted_view =
            basic_view<std::conditional_t<std::is_const_v<T>, const Other, Other>, Space>;
        return custody::map(detail::check_elements(get_region(), sizeof(Other), alignof(Other), site),
                            [&] { return detail::private_access::make<reinterpreted_view>(get_region()); });
    }

    /// Returns a device view of this pinned memory, to pass as a kernel argument. The kernel accesses the
    /// memory over the bus; nothing is copied.
    basic_view<T, memory_space::device, Rank> mapped() const noexcept requires(Space == memory_space::host) {
        return detail::private_access::make<basic_view<T, memory_space::device, Rank>>(get_region());
    }

    /// Blocks until queued writes to these elements have completed, then returns a read-only `host_guard`.
    ///
    /// Fails with `errc::busy` if a guard or an active `unsafe_scope` is writing the elements, with
    /// `errc::timed_out` if `timeout` is set and expires, or with the error of a failed callback that the
    /// contents depend on.
    auto read(std::optional<wait_timeout> timeout = {}, call_site site = {}) const noexcept
        requires(detail::is_host_accessible(Space)) {
        return make_guard<const T>(timeout, site);
    }

    /// Blocks until queued reads and writes of these elements have completed, then returns a `host_guard` for
    /// reading and writing.
    ///
    /// Fails with `errc::busy` if a guard or an active `unsafe_scope` is using the elements, with
    /// `errc::timed_out` if `timeout` is set and expires, or with the error of a failed callback that the
    /// wait depends on.
    auto write(std::optional<wait_timeout> timeout = {}, call_site site = {}) const noexcept
        requires(detail::is_host_accessible(Space) && !std::is_const_v<T>) {
        return make_guard<T>(timeout, site);
    }

private:
    friend detail::private_access;
    explicit basic_view(const detail::region& viewed_region) noexcept
        : object(*viewed_region.keep_alive), offset_(viewed_region.offset), shape_(viewed_region.shape) {}

    /// Returns the viewed region, whose `memory` is null if the view is closed.
    detail::region get_region() const noexcept {
        if (!state_) return {.shape = {}, .keep_alive = &state_};
        return {static_cast<const detail::memory_state*>(state_.get()), offset_,
                Rank <= 1 ? detail::layout::make_linear(shape_.row_bytes) : shape_, &state_};
    }

    template <unsigned SubviewRank>
    result<basic_view<T, Space, SubviewRank>> make_subview(const detail::size3& first,
                                                           const detail::size3& count,
                                                           call_site site) const noexcept {
        CUSTODY_TRY_ASSIGN(const auto subregion,
                           detail::make_subregion(get_region(), sizeof(T), first, count, site));
        return detail::private_access::make<basic_view<T, Space, SubviewRank>>(subregion);
    }

    template <class Element>
    result<host_guard<Element, Rank>> make_guard(std::optional<wait_timeout> timeout,
                                                 call_site site) const noexcept {
        CUSTODY_TRY_ASSIGN(
            auto* const access_flag,
            detail::begin_host_access(get_region(), detail::access_kind_v<Element>, timeout, site));
        return detail::private_access::make<host_guard<Element, Rank>>(get_region(), access_flag);
    }

    std::size_t offset_ = 0;
    detail::layout shape_;
};

/// A view of device memory.
template <class T, unsigned Rank = 1>
using device_view = basic_view<T, memory_space::device, Rank>;

/// A view of pinned (page-locked) host memory.
template <class T, unsigned Rank = 1>
using host_view = basic_view<T, memory_space::host, Rank>;

/// A view of managed memory.
template <class T, unsigned Rank = 1>
using managed_view = basic_view<T, memory_space::managed, Rank>;

/// A view of a CUDA array.
template <class T, unsigned Rank = 1>
using array_view = basic_view<T, memory_space::array, Rank>;

}  // namespace custody
