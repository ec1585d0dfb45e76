#pragma once

#include <custody/bundle.hpp>
#include <custody/detail/allocation_request.hpp>
#include <custody/event.hpp>
#include <custody/graph.hpp>
#include <custody/managed.hpp>
#include <custody/value_operation.hpp>
#include <custody/work_queue.hpp>

namespace custody {

/// Options for `context::make_stream`.
struct stream_options {
    /// The scheduling priority; a lower number is a higher priority. It is clamped to
    /// `context::get_stream_priority_range`.
    int priority = 0;
    /// If true, the stream synchronizes implicitly with the legacy default stream, which custody itself never
    /// uses but other libraries may.
    bool blocking = false;
};

/// An in-order queue of device work, created by `context::make_stream`. Each operation runs after the earlier
/// operations on this stream, and after earlier conflicting operations on any other stream; `work_queue`
/// defines conflicts, and lists the errors that any operation can return.
///
/// Operations are asynchronous unless their comment says that they block. Destroying a stream does not cancel
/// its queued work.
class stream : public work_queue {
public:
    /// Constructs a closed stream.
    stream() noexcept : work_queue(nullptr, false) {}

    /// Allocates zero-initialized device memory for `size` elements, in stream order. From rank 2 up, rows
    /// are padded to a multiple of 128 bytes.
    ///
    /// Fails with `errc::size_overflow` or `errc::out_of_memory`. Blocks only if memory is exhausted: it then
    /// waits for destroyed buffers that are still in use, and retries.
    template <device_copyable T, unsigned Rank = 1>
    result<buffer<T, Rank>> allocate(extent_argument<Rank> size, call_site site = {}) const noexcept {
        return allocate_buffer<T, memory_space::device>(size, detail::initial_contents::zero, site);
    }

    /// Allocates device memory for `size` elements, in stream order. From rank 2 up, rows are padded to a
    /// multiple of 128 bytes. The contents are unspecified, and may be data from an earlier allocation.
    ///
    /// Fails with `errc::size_overflow` or `errc::out_of_memory`. Blocks only if memory is exhausted: it then
    /// waits for destroyed buffers that are still in use, and retries.
    template <device_copyable T, unsigned Rank = 1>
    result<buffer<T, Rank>> allocate_uninitialized(extent_argument<Rank> size,
                                                   call_site site = {}) const noexcept {
        return allocate_buffer<T, memory_space::device>(size, detail::initial_contents::unspecified, site);
    }

    /// Allocates zero-initialized device memory for `size` integers that a `value_operation` can use. The
    /// driver rejects those operations on pool memory, so this bypasses the pool and is much slower than
    /// `allocate`.
    ///
    /// May block until the context is idle, in order to free destroyed buffers that were not cached. Fails
    /// with `errc::size_overflow` or `errc::out_of_memory`.
    template <std::integral Word, unsigned Rank = 1>
    result<buffer<Word, Rank>> allocate_words(extent_argument<Rank> size,
                                              call_site site = {}) const noexcept {
        auto request = detail::allocation_request::create<Word, memory_space::device>(
            size, detail::initial_contents::zero);
        request.is_pooled = false;
        return detail::to_buffer<buffer<Word, Rank>>(
            detail::allocate_on_stream(*this, nullptr, request, site));
    }

    /// Allocates zero-initialized managed memory for `size` elements. From rank 2 up, rows are padded to a
    /// multiple of 128 bytes.
    ///
    /// May block until the context is idle, in order to free destroyed buffers that were not cached. Fails
    /// with `errc::size_overflow` or `errc::out_of_memory`, or with `errc::unsupported` unless the device has
    /// `attribute::concurrent_managed_access`.
    template <device_copyable T, unsigned Rank = 1>
    result<managed_buffer<T, Rank>> allocate_managed(extent_argument<Rank> size,
                                                     call_site site = {}) const noexcept {
        return allocate_buffer<T, memory_space::managed>(size, detail::initial_contents::zero, site);
    }

    /// Allocates a zero-initialized CUDA array of `size` texels, for textures and surfaces. `T` must satisfy
    /// `texel`, and `Rank` must be between 1 and 3.
    ///
    /// May block until the context is idle, in order to free destroyed buffers that were not cached. Fails
    /// with `errc::size_overflow` or `errc::out_of_memory`, or with `errc::out_of_range` if `size` exceeds
    /// the device's limits for textures or surfaces.
    template <device_copyable T, unsigned Rank = 1>
    result<array_buffer<T, Rank>> allocate_array(extent_argument<Rank> size,
                                                 call_site site = {}) const noexcept {
        return allocate_buffer<T, memory_space::array>(size, detail::initial_contents::zero, site);
    }

    /// Copies the elements of `source` to `destination`, which must have the same element type and extent.
    ///
    /// If both operands are buffers or views, the copy is asynchronous; they can be in any memory space and
    /// on any device. One operand can instead be untracked host memory: a `pitched_span`, or any contiguous
    /// range, which is treated as rows with no padding. The call then blocks until the copy has completed,
    /// and also returns the error of a failed callback that the copy depends on.
    ///
    /// Fails with `errc::size_mismatch` if the extents differ, with `errc::overlap` if the operands overlap,
    /// or with `errc::context_mismatch` if an operand is a CUDA array of another context.
    template <detail::copy_operand Source, detail::copy_operand Destination>
    result<void> copy(Source&& source, Destination&& destination, call_site site = {}) const noexcept {
        static_assert(detail::tracked_memory<Source> || detail::tracked_memory<Destination>,
                      "the source or the destination of a copy must be a buffer or a view");
        static_assert(!detail::host_range<Destination> || std::ranges::borrowed_range<Destination>,
                      "the destination of a copy must not be a temporary container");
        return copy_operands(source, destination, site);
    }

    /// Sets every element of the buffer or view `destination` to `value`, which must convert to the element
    /// type without narrowing. A CUDA array is filled by copying from a temporary buffer.
    ///
    /// Does not block. Fails with `errc::context_mismatch` if this stream's device cannot access
    /// `destination`.
    template <detail::tracked_memory Destination>
    result<void> fill(Destination&& destination, const detail::value_argument_t<Destination>& value,
                      call_site site = {}) const noexcept {
        return fill_operand(destination, value, site);
    }

    /// Copies `source` to `destination`, where at least one operand is a `result` that holds a buffer, view
    /// or `pitched_span`: for example, `copy(data.slice(0, 10), other)`. Returns the first operand's error,
    /// if any; otherwise unwraps the operands and calls the other overload, which may block.
    template <class Source, class Destination>
    result<void> copy(Source&& source, Destination&& destination, call_site site = {})
        const noexcept requires detail::any_result_operand<Source, Destination> {
        return detail::invoke_unwrapped(
            [&]<class... Operands>(Operands&&... operands) {
                return copy(std::forward<Operands>(operands)..., site);
            },
            std::forward<Source>(source), std::forward<Destination>(destination));
    }

    /// Sets every element of the buffer or view that the result `destination` holds to `value`: for example,
    /// `fill(data.slice(0, 10), 1.5F)`. Returns the error in `destination`, if any. Does not block.
    template <detail::any_result_operand Destination>
    result<void> fill(
        Destination&& destination,
        const detail::value_argument_t<typename std::remove_cvref_t<Destination>::value_type>& value,
        call_site site = {}) const noexcept {
        return destination ? fill(destination.value(), value, site) : destination.error();
    }

    /// Allocates a device buffer with the element type and extent of `source`, and copies `source` into it.
    /// Blocks until the copy has completed, unless `source` is a buffer or a view.
    ///
    /// Fails with `errc::size_overflow` or `errc::out_of_memory`, or with any error of `copy`.
    template <detail::copy_operand Source>
    result<buffer<detail::value_t<Source>, detail::rank_v<Source>>> upload(
        Source&& source, call_site site = {}) const noexcept {
        using element = detail::value_t<Source>;
        const auto size = detail::get_layout_extent<element, detail::rank_v<Source>>(
            detail::make_copy_endpoint(source).region.shape);
        CUSTODY_TRY_ASSIGN(auto destination, allocate_buffer<element, memory_space::device>(
                                                 size, detail::initial_contents::unspecified, site));
        CUSTODY_TRY(copy(source, destination, site));
        return {std::move(destination)};
    }

    /// Allocates a rank-0 device buffer and copies `value` into it. Blocks until the copy has completed.
    /// Fails with `errc::out_of_memory`, or with the error of a failed callback that the copy depends on.
    template <device_copyable T>
    result<buffer<T, 0>> upload_value(const T& value, call_site site = {}) const noexcept {
        return detail::to_buffer<buffer<T, 0>>(upload_object(make_value_request<T>(), &value, {}, site));
    }

    /// Allocates a rank-0 device buffer and copies the struct in `value` into it. The buffer keeps the
    /// bundle's memory alive, and a launch that takes the buffer counts as accessing that memory too.
    ///
    /// Blocks until the copy has completed. Fails with `errc::out_of_memory`, with `errc::context_mismatch`
    /// if this stream's device cannot access the bundle's memory, or with the error of a failed callback that
    /// the copy depends on.
    template <class Struct>
    result<buffer<Struct, 0>> upload_value(const bundle<Struct>& value, call_site site = {}) const noexcept {
        const auto& contents = *detail::private_access::get_state(value);
        return detail::to_buffer<buffer<Struct, 0>>(
            upload_object(make_value_request<Struct>(), &contents.value, contents.accesses, site));
    }

    /// Copies the buffer or view `source` to the host. The result holds the element for rank 0, and otherwise
    /// a `std::vector` of the elements with no padding between rows.
    ///
    /// Blocks until the copy has completed. Fails with `errc::out_of_host_memory`, with
    /// `errc::context_mismatch` if `source` is a CUDA array of another context, or with the error of a failed
    /// callback that the copy depends on.
    template <detail::tracked_memory Source>
    auto download(const Source& source, call_site site = {}) const noexcept {
        using element = detail::value_t<Source>;
        using host_value = std::conditional_t<detail::rank_v<Source> == 0, element, std::vector<element>>;
        return detail::run_api_call(site, [&]() -> result<host_value> {
            host_value values{};
            if constexpr (detail::rank_v<Source> == 0) {
                CUSTODY_TRY(copy(source, std::span{&values, 1}, site));
            } else {
                values.resize(source.size());
                CUSTODY_TRY(copy(source, values, site));
            }
            return result<host_value>{boost::outcome_v2::in_place_type<host_value>, std::move(values)};
        });
    }

    /// Migrates the managed buffer or view `memory` to `destination` ahead of its use. The operation is
    /// ordered as a read of `memory`. Does not block.
    template <detail::managed_memory Memory>
    result<void> prefetch(const Memory& memory, location destination, call_site site = {}) const noexcept {
        return prefetch_bytes(detail::private_access::get_region(memory), destination, site);
    }

    /// Queues the writes and waits in `batch`, in order. Does not block the host.
    ///
    /// Fails with `errc::invalid_argument` if a word is in pool memory (use `allocate_words` or pinned
    /// memory), or with `errc::context_mismatch` if it belongs to another context.
    result<void> apply(std::span<const value_operation> batch, call_site site = {}) const noexcept;

    /// Queues the writes and waits in the braced list `batch`, in order. Does not block the host.
    ///
    /// Fails with `errc::invalid_argument` if a word is in pool memory (use `allocate_words` or pinned
    /// memory), or with `errc::context_mismatch` if it belongs to another context.
    result<void> apply(std::initializer_list<value_operation> batch, call_site site = {}) const noexcept {
        return apply(std::span{batch.begin(), batch.size()}, site);
    }

    /// Queues one write of, or wait for, a word in memory. Does not block the host.
    ///
    /// Fails with `errc::invalid_argument` if the word is in pool memory (use `allocate_words` or pinned
    /// memory), or with `errc::context_mismatch` if it belongs to another context.
    result<void> apply(const value_operation& operation, call_site site = {}) const noexcept {
        return apply(std::span{&operation, 1}, site);
    }

    /// Launches the graph `executable`. The replay is ordered as one operation that makes all of the graph's
    /// memory accesses, and it may outlive the graph object.
    ///
    /// Does not block. Fails with `errc::context_mismatch` if the graph belongs to another context.
    result<void> replay(const graph& executable, call_site site = {}) const noexcept;

    /// Records `target_event` after the work queued so far, replacing its previous position. Does not block.
    /// Fails with `errc::context_mismatch` if the event belongs to another context.
    result<void> record(const event& target_event, call_site site = {}) const noexcept;

    /// Makes later work on this stream wait for the most recent recording of `awaited_event`, which can
    /// belong to any context and device of the same driver. Does not block the host.
    result<void> wait(const event& awaited_event, call_site site = {}) const noexcept;

    /// Makes later work on this stream wait for all the work queued so far on `awaited_stream`, which can
    /// belong to any context and device of the same driver. Does not block the host.
    result<void> wait(const stream& awaited_stream, call_site site = {}) const noexcept;

    /// Returns whether all queued work has completed, without blocking. If it has, returns the error of a
    /// failed callback that the work depends on, if one has not been reported yet.
    result<progress> query(call_site site = {}) const noexcept;

    /// Blocks until the work queued so far has completed. Returns the error of a failed callback that the
    /// work depends on, if one has not been reported yet.
    result<void> synchronize(call_site site = {}) const noexcept;

    /// Blocks until all queued work has completed or `timeout` expires. Returns `progress::pending` if the
    /// timeout expires. Otherwise returns `progress::done`, or the error of a failed callback that the work
    /// depends on and that has not been reported yet.
    result<progress> synchronize(wait_timeout timeout, call_site site = {}) const noexcept;

    /// Returns the stream's priority, after clamping. Does not block.
    result<int> priority(call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the stream is closed. Work that
    /// is queued directly on the handle is not ordered against other streams and keeps no memory alive;
    /// prefer `unsafe_scope`.
    CUstream unsafe_handle() const noexcept;

private:
    friend detail::private_access;
    explicit stream(std::shared_ptr<detail::object_state> state) noexcept
        : work_queue(std::move(state), false) {}

    template <class T, memory_space Space, unsigned Rank>
    auto allocate_buffer(extent<Rank> size, detail::initial_contents contents,
                         call_site site) const noexcept {
        return detail::make_buffer<T, Space>(*this, nullptr, size, contents, site);
    }
    template <class T>
    static detail::allocation_request make_value_request() noexcept {
        return detail::allocation_request::create<T, memory_space::device>(
            extent<0>{}, detail::initial_contents::unspecified);
    }

    /// Allocates a buffer as `request` describes, and copies the bytes at `value` into it. The buffer retains
    /// `pointees`, the accesses to the memory that the value points to.
    detail::memory_result upload_object(const detail::allocation_request& request, const void* value,
                                        std::span<const detail::retained_access> pointees,
                                        call_site site) const noexcept;
    result<void> prefetch_bytes(const detail::region& memory_region, location destination,
                                call_site site) const noexcept;
};

}  // namespace custody
