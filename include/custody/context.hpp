#pragma once

#include <custody/buffer.hpp>
#include <custody/device.hpp>
#include <custody/event.hpp>
#include <custody/image.hpp>
#include <custody/linker.hpp>
#include <custody/module.hpp>
#include <custody/pinned.hpp>
#include <custody/pool.hpp>
#include <custody/stream.hpp>

namespace custody {

/// A per-context resource limit, for `context::limit` and `context::set_limit`.
enum class context_limit : std::uint8_t {
    /// The stack size of each GPU thread.
    stack_bytes = CU_LIMIT_STACK_SIZE,
    /// The size of the buffer for device-side `printf` output.
    printf_bytes = CU_LIMIT_PRINTF_FIFO_SIZE,
    /// The size of the heap for device-side `malloc`.
    heap_bytes = CU_LIMIT_MALLOC_HEAP_SIZE,
    /// The maximum number of outstanding device-side kernel launches.
    pending_device_launches = CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT,
    /// The maximum L2 cache fetch granularity, which is a performance hint.
    l2_fetch_bytes = CU_LIMIT_MAX_L2_FETCH_GRANULARITY,
    /// The amount of L2 cache that is set aside for persisting accesses.
    persisting_l2_bytes = CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
};

/// The amount of device memory, as returned by `context::memory`.
struct memory_usage {
    std::size_t free = 0;   ///< Bytes that are available for allocation.
    std::size_t total = 0;  ///< Bytes in total.
};

/// Options for `context::allocate_host`. Pinned memory is always portable and mapped: any context can copy
/// it, and kernels of the allocating context can access it through `basic_view::mapped`.
struct host_options {
    /// If true, allocates write-combined memory, which is faster for a device to read and very slow for the
    /// host to read.
    bool write_combined = false;
};

/// The range of stream priorities. A lower number is a higher priority, so `greatest <= least`.
struct priority_range {
    int least = 0;     ///< The lowest priority.
    int greatest = 0;  ///< The highest priority.
};

/// A move-only, reference-counted handle to a CUDA context. Every object created from the context holds a
/// reference too. Releasing the last reference blocks until the context's work has completed, and then
/// releases the CUDA context.
///
/// No call changes which context is current on the calling thread. Any member function that returns a result
/// can also fail with the common errors that are listed at `errc`.
class context {
public:
    /// Returns the primary context of device `ordinal`, which the CUDA runtime and its libraries also use.
    /// Repeated calls return the same context, so the objects created through them can be used together.
    /// Fails with `errc::no_device` if `ordinal` is out of range.
    static result<context> primary(const custody::driver& cuda, int ordinal = 0,
                                   call_site site = {}) noexcept;

    /// Creates a new context on device `ordinal`, which shares nothing with any other context. Fails with
    /// `errc::no_device` if `ordinal` is out of range.
    static result<context> create(const custody::driver& cuda, int ordinal = 0, context_flags flags = {},
                                  call_site site = {}) noexcept;

    /// Returns the context that is current on the calling thread. Fails with `errc::not_found` if there is
    /// none.
    ///
    /// A primary context is retained. Any other context is borrowed: once its owner destroys it, every call
    /// fails with `errc::context_lost`.
    static result<context> current(const custody::driver& cuda, call_site site = {}) noexcept;

    /// Constructs a closed context.
    context() noexcept = default;
    /// Takes over another context's reference, leaving that context closed.
    context(context&&) noexcept = default;
    /// Releases this reference, and takes over another context's reference, leaving that context closed.
    context& operator=(context&&) noexcept = default;
    /// Releases this reference. Blocks until the context's work has completed if it is the last reference.
    ~context() = default;

    /// Releases this reference now, leaving the object closed. Blocks until the context's work has completed
    /// if it is the last reference. Returns the first release failure, which the destructor would pass to the
    /// cleanup handler, or `errc::closed` if the object is already closed.
    result<void> close(call_site site = {}) noexcept;

    /// Returns true unless the object is default-constructed, closed or moved from.
    bool is_open() const noexcept { return state_ != nullptr; }

    /// Returns the context's unique identifier, whose number is 0 if the object is closed.
    object_id id() const noexcept;

    /// Returns the device that the context belongs to. Does not block.
    result<custody::device> device(call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the object is closed.
    CUcontext unsafe_handle() const noexcept;

    /// Creates a stream, which keeps the context alive. Does not block.
    result<stream> make_stream(stream_options options = {}, call_site site = {}) const noexcept;

    /// Creates an event, which keeps the context alive. Does not block.
    result<event> make_event(event_options options = {}, call_site site = {}) const noexcept;

    /// Creates a linker, which keeps the context alive. `options` applies to the whole link. Does not block.
    /// Fails with `errc::invalid_options`, naming the field that is invalid.
    result<linker> make_linker(const link_options& options = {}, call_site site = {}) const noexcept;

    /// Creates an empty recording, from which a graph is built. It keeps the context alive. Does not block.
    result<recording> make_recording(call_site site = {}) const noexcept;

    /// Creates a device memory pool, which keeps the context alive. Does not block.
    result<pool> make_pool(const pool_options& options = {}, call_site site = {}) const noexcept;

    /// Allocates zero-initialized pinned host memory for `size` elements, with no padding between rows.
    ///
    /// May block until the context is idle, in order to free destroyed buffers that were not cached. Fails
    /// with `errc::size_overflow` or `errc::out_of_memory`, or with `errc::unsupported` if the device cannot
    /// access write-combined memory at its host address.
    template <device_copyable T, unsigned Rank = 1>
    result<host_buffer<T, Rank>> allocate_host(extent_argument<Rank> size, host_options options = {},
                                               call_site site = {}) const noexcept {
        return make_host_buffer<T>(size, detail::initial_contents::zero, options, site);
    }

    /// Allocates pinned host memory for `size` elements, with no padding between rows. The contents are
    /// unspecified, and may be data from an earlier allocation.
    ///
    /// May block until the context is idle, in order to free destroyed buffers that were not cached. Fails
    /// with `errc::size_overflow` or `errc::out_of_memory`, or with `errc::unsupported` if the device cannot
    /// access write-combined memory at its host address.
    template <device_copyable T, unsigned Rank = 1>
    result<host_buffer<T, Rank>> allocate_host_uninitialized(extent_argument<Rank> size,
                                                             host_options options = {},
                                                             call_site site = {}) const noexcept {
        return make_host_buffer<T>(size, detail::initial_contents::unspecified, options, site);
    }

    /// Takes ownership of `container`, such as a `std::vector`, and pins its elements in place. The container
    /// must own its elements and have a stateless allocator. `pinned::unpin` returns it.
    ///
    /// May block until the context is idle, in order to free destroyed buffers that were not cached. Fails
    /// with `errc::out_of_memory`, or with `errc::unsupported` if the device cannot access the elements at
    /// their host address. On failure, `container` is unchanged.
    template <detail::host_range Container>
    // NOLINTNEXTLINE(bugprone-move-forwarding-reference)
    result<pinned<Container>> pin(Container&& container, call_site site = {}) const noexcept {
        static_assert(detail::owning_container<Container>,
                      "context::pin requires an rvalue container that owns its elements, so that they cannot "
                      "be freed while pinned");
        static_assert(!detail::depends_on_allocator<Container>,
                      "context::pin requires a stateless allocator, because the container may outlive the "
                      "caller's scope");
        return detail::run_api_call(site, [&]() -> result<pinned<Container>> {
            const auto shared_container = std::make_shared<Container>(std::forward<Container>(container));
            auto memory =
                pin_bytes(std::as_writable_bytes(std::span(*shared_container)), shared_container, site);
            if (memory)
                return detail::private_access::make<pinned<Container>>(std::move(memory).value(),
                                                                       shared_container);
            container = std::move(*shared_container);
            return memory.error();
        });
    }

    /// Allows kernels and fills on the device of `peer` to access the buffers that this context's streams
    /// create with `allocate` or `upload`, including existing buffers. Copies on a stream need no grant.
    ///
    /// Does not block. Fails with `errc::unsupported` if that device cannot access this context's device, or
    /// with `errc::context_mismatch` if `peer` belongs to another driver.
    result<void> grant_access(const context& peer, call_site site = {}) const noexcept;

    /// Returns the memory and threads that the context currently caches; `driver::tune` sets the limits.
    result<cache_usage> cached(call_site site = {}) const noexcept;

    /// Returns all cached memory, and the unused memory of the context's own pool, to the system, so that
    /// another library or process can allocate it. Blocks until the work that uses destroyed buffers has
    /// completed.
    result<void> trim(call_site site = {}) const noexcept;

    /// Loads `source_image` into the context as a module. The caller need not keep `source_image` alive.
    ///
    /// May block until running work has completed. Fails with `errc::invalid_options`, with
    /// `errc::invalid_image`, or with `errc::compile_failed` and the driver's log in `error::detail()`.
    result<custody::module> load(const image& source_image, const link_options& options = {},
                                 call_site site = {}) const noexcept;

    /// Reads the image at `path` with `image::read_file`, and loads it into the context as a module.
    ///
    /// May block until running work has completed. Fails with `errc::file_error`, with
    /// `errc::invalid_options`, with `errc::invalid_image`, or with `errc::compile_failed` and the driver's
    /// log in `error::detail()`.
    result<custody::module> load_file(const std::filesystem::path& path, const link_options& options = {},
                                      call_site site = {}) const noexcept;

    /// Blocks until all work in the context has completed, including the work of other libraries. Returns the
    /// error of a failed callback, if one has not been reported yet.
    result<void> synchronize(call_site site = {}) const noexcept;

    /// Blocks until the work queued so far on custody's streams in this context has completed, or until
    /// `timeout` expires. Other libraries' streams are not included, because the driver cannot poll a whole
    /// context.
    ///
    /// Returns `progress::pending` if the timeout expires. Otherwise returns `progress::done`, or the error
    /// of a failed callback that has not been reported yet.
    result<progress> synchronize(wait_timeout timeout, call_site site = {}) const noexcept;

    /// Returns the context's flags. Does not block.
    result<context_flags> flags(call_site site = {}) const noexcept;

    /// Returns the API version that the context was created with, as `cuCtxGetApiVersion` reports it.
    result<unsigned> api_version(call_site site = {}) const noexcept;

    /// Returns the free and total device memory. Memory that custody caches does not count as free.
    result<memory_usage> memory(call_site site = {}) const noexcept;

    /// Returns the range of valid values for `stream_options::priority`. Does not block.
    result<priority_range> get_stream_priority_range(call_site site = {}) const noexcept;

    /// Returns the current value of the limit `limit_id`. Fails with `errc::unsupported` if the device does
    /// not have that limit.
    result<std::size_t> limit(context_limit limit_id, call_site site = {}) const noexcept;

    /// Sets the limit `limit_id` to `value`, which the driver may round. May block until running work has
    /// completed. Fails with `errc::unsupported` if the device does not have that limit.
    result<void> set_limit(context_limit limit_id, std::size_t value, call_site site = {}) const noexcept;

    /// Returns the context's preferred split between the L1 cache and shared memory. Does not block.
    result<cache_preference> cache_config(call_site site = {}) const noexcept;

    /// Sets the context's preferred split between the L1 cache and shared memory. `any_kernel::prefer`
    /// overrides it for one kernel.
    result<void> set_cache_config(cache_preference preference, call_site site = {}) const noexcept;

    /// Returns true if both objects refer to the same context, or if both are closed.
    friend bool operator==(const context&, const context&) = default;

private:
    friend detail::private_access;
    explicit context(std::shared_ptr<detail::context_core> state) noexcept : state_(std::move(state)) {}

    template <class T, unsigned Rank>
    result<host_buffer<T, Rank>> make_host_buffer(extent<Rank> size, detail::initial_contents contents,
                                                  host_options options, call_site site) const noexcept {
        auto request = detail::allocation_request::create<T, memory_space::host>(size, contents);
        request.host_flags = options.write_combined ? CU_MEMHOSTALLOC_WRITECOMBINED : 0;
        return detail::to_buffer<host_buffer<T, Rank>>(allocate_host_bytes(request, site));
    }
    detail::memory_result allocate_host_bytes(const detail::allocation_request& request,
                                              call_site site) const noexcept;
    detail::memory_result pin_bytes(std::span<std::byte> bytes, const std::shared_ptr<void>& container,
                                    call_site site) const noexcept;

    std::shared_ptr<detail::context_core> state_;
};

}  // namespace custody
