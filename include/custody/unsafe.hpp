#pragma once

#include <custody/context.hpp>
#include <custody/pitched.hpp>

/// @file
/// Conversions between custody's objects and raw driver handles.
///
/// `unsafe_adopt` transfers ownership of a handle to custody, which releases it. `unsafe_borrow` wraps a
/// handle that the caller continues to own; it must outlive the object and all the work that is queued
/// through the object. If either function fails, the caller still owns the handle. `unsafe_release`
/// transfers ownership of a handle to the caller.
///
/// Custody does not know what else uses a raw handle. In particular, accesses through two objects that
/// wrap the same memory are not ordered against each other.

namespace custody {

namespace detail {

// The non-template implementations of `unsafe_adopt` and `unsafe_borrow`.
result<context> wrap_handle(const driver& cuda, CUcontext handle, ownership handle_ownership,
                            call_site site) noexcept;
result<stream> wrap_handle(const context& parent, CUstream handle, ownership handle_ownership,
                           call_site site) noexcept;
result<event> wrap_handle(const context& parent, CUevent handle, ownership handle_ownership,
                          call_site site) noexcept;
result<custody::module> wrap_handle(const context& parent, CUmodule handle, ownership handle_ownership,
                                    call_site site) noexcept;
result<linker> wrap_handle(const context& parent, CUlinkState handle, ownership handle_ownership,
                           call_site site) noexcept;
result<pool> wrap_handle(const context& parent, CUmemoryPool handle, ownership handle_ownership,
                         call_site site) noexcept;
result<graph> wrap_handle(const context& parent, CUgraphExec handle, std::span<const access> accesses,
                          ownership handle_ownership, call_site site) noexcept;
result<std::shared_ptr<object_state>> wrap_sampler(const region& storage, unsigned long long handle,
                                                   bool is_surface, ownership handle_ownership,
                                                   call_site site) noexcept;
memory_result wrap_memory(const stream& ordering_stream, const void* handle,
                          const allocation_request& request, const pitches& requested_pitches,
                          ownership handle_ownership, const std::shared_ptr<void>& keep_alive,
                          call_site site) noexcept;

/// The raw handle type for memory in `Space`: `CUarray` for a CUDA array, and otherwise a pointer.
template <class T, memory_space Space>
using raw_memory = std::conditional_t<Space == memory_space::array, CUarray, T*>;

/// Wraps `handle` as a `Sampler`, which is `texture` or `surface`.
template <class Sampler, class Memory>
result<Sampler> make_sampler(Memory& storage, unsigned long long handle, ownership handle_ownership,
                             call_site site) noexcept {
    constexpr bool is_surface = std::is_same_v<Sampler, surface>;
    static_assert(!is_surface || !std::is_const_v<element_t<Memory>>,
                  "the storage of a surface must not be const");
    CUSTODY_TRY_ASSIGN(auto state, wrap_sampler(private_access::get_region(storage), handle, is_surface,
                                                handle_ownership, site));
    return private_access::make<Sampler>(std::move(state));
}

}  // namespace detail

/// Takes ownership of `handle`, and returns the corresponding custody object. Does not block.
///
/// Adopting a primary context takes over one `cuDevicePrimaryCtxRetain` reference. An adopted link must not
/// be complete; the driver writes its logs to the option arrays that it was created with, so those must
/// outlive the `linker`.
///
/// Fails with `errc::invalid_argument` for a null handle, a default stream, or a context that custody already
/// owns, or with `errc::context_mismatch` for a stream of another context. On failure, the caller still owns
/// `handle`.
///
/// @param parent A `driver` for a `CUcontext`. A `context` for a `CUstream`, `CUevent`, `CUmodule`,
///   `CUlinkState` or `CUmemoryPool`.
template <class Parent, class Handle>
auto unsafe_adopt(const Parent& parent, Handle* handle, call_site site = {}) noexcept
    -> decltype(detail::wrap_handle(parent, handle, {}, site)) {
    return detail::wrap_handle(parent, handle, detail::ownership::owned, site);
}

/// Wraps `handle` without taking ownership, and returns the corresponding custody object. The handle must
/// outlive the object and the work that is queued through it. Does not block.
///
/// A borrowed stream is an exception: it can be destroyed as soon as the object is. Operations on it fail
/// with `errc::unsupported` while its owner is capturing it. The inputs that are added to a borrowed link are
/// freed with the `linker` object.
///
/// Fails with `errc::invalid_argument` for a null handle or a default stream, or with
/// `errc::context_mismatch` for a stream of another context.
///
/// @param parent A `driver` for a `CUcontext`. A `context` for a `CUstream`, `CUevent`, `CUmodule`,
///   `CUlinkState` or `CUmemoryPool`.
template <class Parent, class Handle>
auto unsafe_borrow(const Parent& parent, Handle* handle, call_site site = {}) noexcept
    -> decltype(detail::wrap_handle(parent, handle, {}, site)) {
    return detail::wrap_handle(parent, handle, detail::ownership::borrowed, site);
}

/// Takes ownership of the executable graph `handle`. `operands` must list all of custody's memory that the
/// graph accesses; the `graph` keeps that memory alive, and orders its replays against other accesses to it.
///
/// Does not block. Fails with `errc::invalid_argument` if `handle` is null, or with `errc::context_mismatch`
/// if `parent` cannot access an operand. On failure, the caller still owns `handle`.
template <class... Views>
result<graph> unsafe_adopt(const context& parent, CUgraphExec handle, const uses<Views...>& operands,
                           call_site site = {}) noexcept {
    return detail::wrap_handle(parent, handle, operands.get_accesses(), detail::ownership::owned, site);
}

/// Wraps the executable graph `handle` without taking ownership; it must outlive the `graph` and its replays.
/// `operands` must list all of custody's memory that the graph accesses; the `graph` keeps that memory alive,
/// and orders its replays against other accesses to it.
///
/// Does not block. Fails with `errc::invalid_argument` if `handle` is null, or with `errc::context_mismatch`
/// if `parent` cannot access an operand.
template <class... Views>
result<graph> unsafe_borrow(const context& parent, CUgraphExec handle, const uses<Views...>& operands,
                            call_site site = {}) noexcept {
    return detail::wrap_handle(parent, handle, operands.get_accesses(), detail::ownership::borrowed, site);
}

/// Takes ownership of the texture or surface object `handle`, which must have been created over `storage`:
/// for example, `unsafe_adopt<texture>(pixels, handle)`. The result keeps `storage` alive.
///
/// Does not block. Fails with `errc::invalid_argument` if `handle` is 0. On failure, the caller still owns
/// `handle`.
template <std::derived_from<detail::sampler> Sampler, detail::tracked_memory Memory>
result<Sampler> unsafe_adopt(Memory&& storage, unsigned long long handle, call_site site = {}) noexcept {
    return detail::make_sampler<Sampler>(storage, handle, detail::ownership::owned, site);
}

/// Wraps the texture or surface object `handle` without taking ownership: for example,
/// `unsafe_borrow<texture>(pixels, handle)`. The handle must have been created over `storage`, which the
/// result keeps alive, and must outlive the result and the launches that use it.
///
/// Does not block. Fails with `errc::invalid_argument` if `handle` is 0.
template <std::derived_from<detail::sampler> Sampler, detail::tracked_memory Memory>
result<Sampler> unsafe_borrow(Memory&& storage, unsigned long long handle, call_site site = {}) noexcept {
    return detail::make_sampler<Sampler>(storage, handle, detail::ownership::borrowed, site);
}

/// Takes ownership of a whole allocation or CUDA array: for example,
/// `unsafe_adopt<buffer<float>>(stream, pointer, count)`. Every access through the buffer is ordered after
/// the work queued so far on `ordering_stream`. Does not block.
///
/// The memory is validated with the driver. Fails with `errc::invalid_argument` if `handle` is unknown,
/// misaligned, not the start of its allocation or in another memory space, if an array's extent or format
/// differs, or if the pitches are invalid. Fails with `errc::out_of_range` if the allocation is too small for
/// `size`, with `errc::context_mismatch` if it is on another device, or with `errc::size_overflow`. On
/// failure, the caller still owns the memory.
///
/// @param handle A pointer to the first element, or a `CUarray` for an `array_buffer`.
template <class Buffer, class View = typename Buffer::view_type>
result<Buffer> unsafe_adopt(const stream& ordering_stream,
                            detail::raw_memory<typename View::element_type, View::space> handle,
                            extent<View::rank> size, pitches requested_pitches = {},
                            call_site site = {}) noexcept {
    const auto request =
        detail::allocation_request::create<typename View::element_type, View::space>(size, {});
    return detail::to_buffer<Buffer>(detail::wrap_memory(ordering_stream, handle, request, requested_pitches,
                                                         detail::ownership::owned, nullptr, site));
}

/// Returns a view of any part of an allocation, or of a whole CUDA array, without taking ownership: for
/// example, `unsafe_borrow<device_view<const float>>(stream, pointer, count)`. The memory must outlive the
/// view, its copies and the work that uses them. Every access through the view is ordered after the work
/// queued so far on `ordering_stream`. Does not block.
///
/// The memory is validated with the driver. Fails with `errc::invalid_argument` if `handle` is unknown,
/// misaligned or in another memory space, if an array's extent or format differs, or if the pitches are
/// invalid. Fails with `errc::out_of_range` if the allocation is too small for `size`, with
/// `errc::context_mismatch` if it is on another device, or with `errc::size_overflow`.
///
/// @param handle A pointer to the first element, or a `CUarray` for an `array_view`.
/// @param keep_alive Released once the last view is destroyed and its work has completed, which may be during
///   a later custody call on any thread. If it owns an object of this context, the context cannot be
///   destroyed until such a call is made.
template <class View, class T = typename View::element_type>
result<View> unsafe_borrow(const stream& ordering_stream, detail::raw_memory<T, View::space> handle,
                           extent<View::rank> size, pitches requested_pitches = {},
                           const std::shared_ptr<void>& keep_alive = nullptr, call_site site = {}) noexcept {
    using buffer_type = basic_buffer<std::remove_const_t<T>, View::space, View::rank>;
    const auto request = detail::allocation_request::create<std::remove_const_t<T>, View::space>(size, {});
    CUSTODY_TRY_ASSIGN(auto memory, detail::to_buffer<buffer_type>(detail::wrap_memory(
                                        ordering_stream, handle, request, requested_pitches,
                                        detail::ownership::borrowed, keep_alive, site)));
    return View{memory.view()};
}

/// Blocks until custody's work in the context has completed, closes `released_object`, and transfers
/// ownership of its handle to the caller. For a primary context, the caller receives one reference to release
/// with `cuDevicePrimaryCtxRelease`.
///
/// Fails with `errc::busy`, leaving the context open, while any other object refers to it.
result<CUcontext> unsafe_release(context& released_object, call_site site = {}) noexcept;

/// Blocks until the stream's work has completed, closes `released_object`, and transfers ownership of its
/// handle to the caller.
///
/// Fails with `errc::busy`, leaving the stream open, while another reference, such as a DLPack tensor, keeps
/// it alive.
result<CUstream> unsafe_release(stream& released_object, call_site site = {}) noexcept;

/// Closes `released_object`, and transfers ownership of its handle to the caller. Does not block.
result<CUevent> unsafe_release(event& released_object, call_site site = {}) noexcept;

/// Blocks until the work on custody's streams in the context, and any other work that uses the module's
/// variables, has completed. Then closes `released_object`, and transfers ownership of its handle to the
/// caller.
///
/// Fails with `errc::busy`, leaving the module open, while a kernel, a view of a variable or a graph refers
/// to it.
result<CUmodule> unsafe_release(custody::module& released_object, call_site site = {}) noexcept;

/// Closes `released_object`, and transfers ownership of its handle to the caller, together with the storage
/// that the driver points into. Does not block.
result<released_link> unsafe_release(linker& released_object, call_site site = {}) noexcept;

/// Blocks until the work on custody's streams in the context has completed, closes `released_object`, and
/// transfers ownership of its handle to the caller.
///
/// Fails with `errc::busy`, leaving the pool open, while any of its buffers is still allocated.
result<CUmemoryPool> unsafe_release(pool& released_object, call_site site = {}) noexcept;

/// Blocks until the work on custody's streams in the context has completed, closes `released_object`, and
/// transfers ownership of its handle to the caller. Custody no longer keeps the graph's memory and kernels
/// alive.
///
/// Fails with `errc::unsupported`, leaving the graph open, if it has host nodes: callbacks, or copies and
/// fills that access only pinned memory.
result<CUgraphExec> unsafe_release(graph& released_object, call_site site = {}) noexcept;

/// Blocks until the work on custody's streams in the context has completed, closes the texture or surface
/// `released_object`, and transfers ownership of its handle to the caller. Custody no longer keeps its
/// storage alive.
///
/// Fails with `errc::busy`, leaving the object open, while a graph, bundle or `kernel_argument` refers to it.
result<unsigned long long> unsafe_release(detail::sampler& released_object, call_site site = {}) noexcept;

/// Blocks until the work that uses the buffer has completed, closes `released_object`, and transfers
/// ownership of its memory to the caller.
///
/// Free device and managed memory with `cuMemFree`, pinned memory with `cuMemFreeHost`, and a CUDA array with
/// `cuArrayDestroy`. Do so while its `pool` object, or for other memory an object of its context, still
/// exists, because the pool that it came from is destroyed with them.
///
/// Fails with `errc::busy` while a view, guard, texture or graph refers to the memory, with
/// `errc::invalid_argument` if it belongs to a pinned container, or with the error of a failed callback that
/// the wait depends on. On failure, the buffer stays open.
template <class T, memory_space Space, unsigned Rank>
result<detail::raw_memory<T, Space>> unsafe_release(basic_buffer<T, Space, Rank>& released_object,
                                                    call_site site = {}) noexcept {
    const detail::memory_state* const memory = detail::private_access::get_region(released_object).memory;
    // Unlike `unsafe_handle`, this also returns the address of an allocation that has no elements.
    const CUdeviceptr address = memory != nullptr ? memory->address : 0;
    CUSTODY_TRY(detail::release_memory_ownership(released_object, nullptr, site));
    return reinterpret_cast<detail::raw_memory<T, Space>>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Deleted, because the container owns the memory. Use `pinned::unpin`.
template <class Container>
void unsafe_release(pinned<Container>& released_object) = delete;

}  // namespace custody
