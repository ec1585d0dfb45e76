#pragma once

#include <custody/view.hpp>

namespace custody {

/// A move-only owner of one allocation: a single element (rank 0), a contiguous range (rank 1), or a 2D or 3D
/// region. A buffer is accepted wherever a view of all its elements is; a const buffer is read-only.
///
/// The memory is freed once the buffer and all its views are destroyed and the queued work that uses it has
/// completed. The size and pitch accessors come from `detail::shape_accessors`.
template <class T, memory_space Space, unsigned Rank = 1>
class basic_buffer : public owner,
                     public detail::shape_accessors<basic_buffer<T, Space, Rank>, T, Space, Rank> {
    static_assert(!std::is_const_v<T>,
                  "a buffer's element type must not be const; declare the buffer itself const");

public:
    /// The type of a mutable view of this buffer.
    using view_type = basic_view<T, Space, Rank>;
    /// The type of a read-only view of this buffer.
    using const_view_type = basic_view<const T, Space, Rank>;

    /// Constructs a closed buffer, which has no elements.
    basic_buffer() noexcept = default;

    /// Returns a mutable view of all elements, which keeps the allocation alive.
    view_type view() noexcept { return detail::private_access::make<view_type>(get_region()); }

    /// Returns a read-only view of all elements, which keeps the allocation alive.
    const_view_type view() const noexcept {
        return detail::private_access::make<const_view_type>(get_region());
    }

    // NOLINTBEGIN(google-explicit-constructor)
    /// Converts to a mutable view of all elements, which keeps the allocation alive.
    operator view_type() noexcept { return view(); }
    /// Converts to a read-only view of all elements, which keeps the allocation alive.
    operator const_view_type() const noexcept { return view(); }
    // NOLINTEND(google-explicit-constructor)

    /// Returns a mutable view of `count` elements along each axis, starting at position `first`. Fails with
    /// `errc::out_of_range` if that region exceeds the buffer's extent.
    auto slice(custody::extent<Rank> first, custody::extent<Rank> count, call_site site = {}) noexcept {
        return view().slice(first, count, site);
    }

    /// Returns a read-only view of `count` elements along each axis, starting at position `first`. Fails with
    /// `errc::out_of_range` if that region exceeds the buffer's extent.
    auto slice(custody::extent<Rank> first, custody::extent<Rank> count, call_site site = {}) const noexcept {
        return view().slice(first, count, site);
    }

    /// Returns a mutable view, one rank lower, of the element (rank 1), row (rank 2) or slice (rank 3) at
    /// `index`. Fails with `errc::out_of_range` unless `index` is less than the size of the slowest-varying
    /// axis.
    auto at(std::size_t index, call_site site = {}) noexcept { return view().at(index, site); }

    /// Returns a read-only view, one rank lower, of the element (rank 1), row (rank 2) or slice (rank 3) at
    /// `index`. Fails with `errc::out_of_range` unless `index` is less than the size of the slowest-varying
    /// axis.
    auto at(std::size_t index, call_site site = {}) const noexcept { return view().at(index, site); }

    /// Returns a mutable view that reinterprets the bytes of a rank-1 buffer as elements of type `Other`.
    /// Fails with `errc::size_mismatch` unless they are a whole number of correctly aligned elements.
    template <device_copyable Other>
    auto as(call_site site = {}) noexcept {
        return view().template as<Other>(site);
    }

    /// Returns a read-only view that reinterprets the bytes of a rank-1 buffer as elements of type `Other`.
    /// Fails with `errc::size_mismatch` unless they are a whole number of correctly aligned elements.
    template <device_copyable Other>
    auto as(call_site site = {}) const noexcept {
        return view().template as<Other>(site);
    }

    /// Returns a mutable device view of this pinned memory, which a kernel accesses over the bus.
    auto mapped() noexcept requires(Space == memory_space::host) { return view().mapped(); }

    /// Returns a read-only device view of this pinned memory, which a kernel accesses over the bus.
    auto mapped() const noexcept requires(Space == memory_space::host) { return view().mapped(); }

    /// Blocks until queued writes to the buffer have completed, then returns a read-only `host_guard`.
    ///
    /// Fails with `errc::busy` if a guard or an active `unsafe_scope` is writing the buffer, with
    /// `errc::timed_out` if `timeout` is set and expires, or with the error of a failed callback that the
    /// contents depend on.
    auto read(std::optional<wait_timeout> timeout = {}, call_site site = {}) const noexcept
        requires(detail::is_host_accessible(Space)) {
        return view().read(timeout, site);
    }

    /// Blocks until queued reads and writes of the buffer have completed, then returns a `host_guard` for
    /// reading and writing.
    ///
    /// Fails with `errc::busy` if a guard or an active `unsafe_scope` is using the buffer, with
    /// `errc::timed_out` if `timeout` is set and expires, or with the error of a failed callback that the
    /// wait depends on.
    auto write(std::optional<wait_timeout> timeout = {}, call_site site = {}) noexcept
        requires(detail::is_host_accessible(Space)) {
        return view().write(timeout, site);
    }

protected:
    friend detail::private_access;
    explicit basic_buffer(std::shared_ptr<detail::memory_state> state) noexcept : owner(std::move(state)) {}

    /// Returns the whole allocation as a region, whose `memory` is null if the buffer is closed.
    detail::region get_region() const noexcept {
        const auto* memory = static_cast<const detail::memory_state*>(state_.get());
        if (memory == nullptr) return {.shape = {}, .keep_alive = &state_};
        return {memory, 0, Rank <= 1 ? detail::layout::make_linear(memory->bytes) : memory->shape, &state_};
    }
};

/// A buffer in device memory, created by `stream::allocate`, `stream::upload` or `pool::allocate`.
template <class T, unsigned Rank = 1>
using buffer = basic_buffer<T, memory_space::device, Rank>;

/// A buffer in pinned (page-locked) host memory, created by `context::allocate_host`. The host accesses it
/// through a `host_guard`.
template <class T, unsigned Rank = 1>
using host_buffer = basic_buffer<T, memory_space::host, Rank>;

/// A buffer in managed memory, created by `stream::allocate_managed`. Kernels access it directly, and the
/// host accesses it through a `host_guard`.
template <class T, unsigned Rank = 1>
using managed_buffer = basic_buffer<T, memory_space::managed, Rank>;

/// A CUDA array, which is the storage for textures and surfaces, created by `stream::allocate_array`.
template <class T, unsigned Rank = 1>
using array_buffer = basic_buffer<T, memory_space::array, Rank>;

}  // namespace custody
