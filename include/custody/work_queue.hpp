#pragma once

#include <custody/detail/entry_point.hpp>
#include <custody/detail/function_ref.hpp>
#include <custody/detail/host_task.hpp>
#include <custody/kernel.hpp>
#include <custody/uses.hpp>

namespace custody {

namespace detail {

/// A `launch_config` that also captures the caller's location, because a variadic function cannot have a
/// trailing default argument.
struct launch_config_with_site {
    // NOLINTNEXTLINE(google-explicit-constructor)
    launch_config_with_site(const launch_config& base_config, call_site caller_site = {}) noexcept
        : config(base_config), site(caller_site) {}
    launch_config_with_site(dimensions grid, dimensions block, std::size_t shared_bytes = 0,
                            call_site caller_site = {}) noexcept
        : config{grid, block, shared_bytes}, site(caller_site) {}

    launch_config config;
    call_site site;
};

/// Returns the error for launching a typed kernel to which another kernel was assigned through its base
/// class.
error make_unchecked_kernel_error(call_site site) noexcept;

/// Returns the `CUarray` of an array view, or a pointer to the first element of any other view.
template <class View>
auto get_raw_operand(const View& view) noexcept {
    if constexpr (View::space == memory_space::array) {
        return view.unsafe_handle();
    } else {
        return private_access::get_region(view).template get_pointer<typename View::element_type>();
    }
}

}  // namespace detail

/// The common base of `stream` and `recording`, so that one function can submit work to either.
///
/// Two operations *conflict* if they access overlapping bytes and at least one of them writes. Each operation
/// runs after the earlier operations that it conflicts with, and its operands stay allocated until it has
/// completed.
///
/// No operation of this class blocks. In addition to the common errors that are listed at `errc`, such as the
/// `errc::device_fault` of an earlier kernel, any operation can fail with:
/// - `errc::closed`, if an operand is closed;
/// - `errc::context_mismatch`, if the queue's context cannot access an operand;
/// - `errc::busy`, if the operation conflicts with a `host_guard` or an active `unsafe_scope`.
class work_queue : public owner {
public:
    /// Copies the elements of `source` to `destination`. Both must be buffers or views with the same element
    /// type, rank and extent; they can be in any memory space and on any device.
    ///
    /// Does not block. Fails with `errc::size_mismatch` if the extents differ, or with `errc::overlap` if the
    /// operands overlap. Fails with `errc::context_mismatch` for a CUDA array of another context, or for a
    /// recorded copy between devices that lacks `context::grant_access`.
    template <detail::copy_operand Source, detail::copy_operand Destination>
    result<void> copy(Source&& source, Destination&& destination, call_site site = {}) const noexcept {
        static_assert(detail::tracked_memory<Source> && detail::tracked_memory<Destination>,
                      "only a stream can copy untracked host memory; use a host_buffer with a recording");
        return copy_operands(source, destination, site);
    }

    /// Sets every element of the buffer or view `destination` to `value`, which must convert to the element
    /// type without narrowing. Only `stream::fill` accepts a CUDA array.
    ///
    /// Does not block. Fails with `errc::context_mismatch` if the queue's device cannot access `destination`.
    template <detail::tracked_memory Destination>
    result<void> fill(Destination&& destination, const detail::value_argument_t<Destination>& value,
                      call_site site = {}) const noexcept {
        static_assert(detail::space_v<Destination> != memory_space::array,
                      "only a stream can fill a CUDA array");
        return fill_operand(destination, value, site);
    }

    /// Copies `source` to `destination`, where at least one operand is a `result` that holds a buffer or
    /// view: for example, `copy(data.slice(0, 10), other)`. Returns the first operand's error, if any;
    /// otherwise unwraps the operands and calls the other overload. Does not block.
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

    /// Launches the kernel `function`. The argument values are copied before the call returns, and the module
    /// and the memory operands stay alive until the kernel has completed.
    ///
    /// Does not block. Fails with `errc::invalid_launch`, naming the limit that `config` exceeds; with
    /// `errc::unsupported` if the device lacks clusters or cooperative launches and `config` requests them;
    /// with `errc::invalid_argument` if the kernel would write a `__constant__` variable; or with
    /// `errc::signature_mismatch` if another kernel was assigned to `function` through its base class.
    ///
    /// @param config A `launch_config`, `{grid, block}` or `{grid, block, shared_bytes}`.
    /// @param arguments One argument for each parameter: a buffer or view for a pointer or span, a `texture`
    ///   or `surface` for a `texture_object` or `surface_object`, a `bundle` for a struct of views, and
    ///   otherwise a value that converts without narrowing.
    template <class... Parameters, class... Arguments>
    result<void> launch(const kernel<void(Parameters...)>& function,
                        const detail::launch_config_with_site& config,
                        Arguments&&... arguments) const noexcept {
        static_assert(sizeof...(Arguments) == sizeof...(Parameters),
                      "the number of arguments must equal the number of kernel parameters");
        static_assert((detail::argument_for<Arguments, Parameters> && ...),
                      "a kernel argument is incompatible with its parameter: a pointer or span requires a "
                      "device buffer or view of its element type (mutable unless that type is const), and a "
                      "value must convert without narrowing");

        if (function.is_unchecked()) [[unlikely]]
            return detail::make_unchecked_kernel_error(config.site);

        const auto lower_and_launch = [&](auto& accesses, [[maybe_unused]] auto record_access) {
            return [&](auto... values) {
                std::array<void*, sizeof...(values)> addresses{&values...};
                return launch_lowered(function, config, addresses.data(), accesses);
            }(detail::parameter_traits<Parameters>::lower_argument(arguments, record_access)...);
        };
        constexpr std::size_t access_count = (0 + ... + detail::parameter_traits<Parameters>::access_count);
        if constexpr (access_count < detail::dynamic_access_count) {
            std::array<detail::access, access_count> accesses;
            return lower_and_launch(accesses, [next = accesses.data()](const auto& memory_access) mutable {
                *next++ = memory_access;
            });
        } else {
            return detail::run_api_call(config.site, [&] {
                std::vector<detail::access> accesses;
                return lower_and_launch(
                    accesses, [&](const auto& memory_access) { accesses.push_back(memory_access); });
            });
        }
    }

    /// Launches the kernel `function`, where at least one of `arguments` is a `result` that holds a buffer or
    /// view, such as `data.slice(0, 10)`. Returns the first argument's error, if any; otherwise unwraps the
    /// arguments and calls the other overload. Does not block.
    template <class... Parameters, class... Arguments>
    result<void> launch(
        const kernel<void(Parameters...)>& function, const detail::launch_config_with_site& config,
        Arguments&&... arguments) const noexcept requires detail::any_result_operand<Arguments...> {
        return detail::invoke_unwrapped([&](auto&&... values) { return launch(function, config, values...); },
                                        arguments...);
    }

    /// Launches the kernel `function` with an argument list that is built at run time, and validated against
    /// the image on each call. The argument values are copied before the call returns, and the module and the
    /// memory operands stay alive until the kernel has completed.
    ///
    /// Does not block. Fails with `errc::signature_mismatch` if `arguments` does not match the kernel's
    /// parameters; with `errc::invalid_launch`, naming the limit that `config` exceeds; with
    /// `errc::unsupported` if the device lacks clusters or cooperative launches and `config` requests them;
    /// or with `errc::invalid_argument` if the kernel would write a `__constant__` variable.
    result<void> launch_dynamic(const any_kernel& function, const launch_config& config,
                                std::span<const kernel_argument> arguments,
                                call_site site = {}) const noexcept;

    /// Queues a callback: `function` runs on a driver thread after all earlier work in this queue. Does not
    /// block.
    ///
    /// `function` receives each view in `operands`, which must be pinned or managed memory, as a reference
    /// (rank 0), a `std::span` (rank 1) or a `pitched_span` (rank 2 or 3). It returns `void` or
    /// `result<void>`. If it fails or throws, later work still runs, and the next wait that may depend on the
    /// callback returns the error.
    ///
    /// Inside `function`, any call that needs the driver fails with `errc::not_permitted`, but owners can be
    /// destroyed. `function` is destroyed exactly once, even if a device fault prevents it from running. It
    /// may outlive the caller's scope, so it should own what it captures.
    template <class... Views, class Function>
    result<void> call(const uses<Views...>& operands, Function function, call_site site = {}) const noexcept {
        static_assert((detail::is_host_accessible(Views::space) && ...),
                      "the operands of a callback must be pinned or managed memory");
        return detail::run_api_call(site, [&] {
            const auto make_task = [&](const Views&... views) {
                return detail::make_host_task(
                    std::move(function),
                    detail::host_operand<typename Views::element_type, Views::rank>{
                        detail::get_raw_operand(views), detail::private_access::get_region(views).shape}...);
            };
            auto accesses = operands.get_accesses();
            return enqueue_host_task(std::apply(make_task, operands.views), accesses, site);
        });
    }

    /// Queues a callback that accesses none of custody's memory: `function()` runs on a driver thread after
    /// all earlier work in this queue. Does not block.
    ///
    /// `function` returns `void` or `result<void>`. If it fails or throws, later work still runs, and the
    /// next wait that may depend on the callback returns the error. Inside it, any call that needs the driver
    /// fails with `errc::not_permitted`. It may outlive the caller's scope, so it should own what it
    /// captures.
    template <std::invocable Function>
    result<void> call(Function function, call_site site = {}) const noexcept {
        // The move constructor of `function` may throw.
        return detail::run_api_call(site, [&] { return call(uses<>{}, std::move(function), site); });
    }

    /// Lets another library queue work. Calls `function(CUstream, pointers...)` before returning, with the
    /// context current, and with a pointer or `CUarray` for each view in `operands`. The work that `function`
    /// queues on that stream is ordered as one operation, and must not access any of custody's memory other
    /// than `operands`.
    ///
    /// While `function` runs, conflicting operations fail with `errc::busy`. In a recording, the stream is
    /// being captured, so `function` must not synchronize or allocate.
    ///
    /// `function` returns `void` or `result<void>`. Its error, or `errc::exception_thrown` if it throws, is
    /// returned with `error::partly_queued()` set.
    template <class... Views, class Function>
    result<void> unsafe_scope(const uses<Views...>& operands, Function&& function,
                              call_site site = {}) const noexcept {
        const auto call_with_pointers = [&](CUstream stream_handle) {
            return std::apply(
                [&](const Views&... views) {
                    return detail::call_user_code(function, stream_handle, detail::get_raw_operand(views)...);
                },
                operands.views);
        };
        auto accesses = operands.get_accesses();
        return run_unsafe_scope(call_with_pointers, accesses, site);
    }

protected:
    work_queue(std::shared_ptr<detail::object_state> state, bool is_recording) noexcept
        : owner(std::move(state)), is_recording_(is_recording) {}
    work_queue(work_queue&&) noexcept = default;
    work_queue& operator=(work_queue&&) noexcept = default;
    ~work_queue() = default;

    /// Checks at compile time that the operands are compatible, then calls `copy_bytes`.
    template <class Source, class Destination>
    result<void> copy_operands(Source& source, Destination& destination, call_site site) const noexcept {
        static_assert(std::is_same_v<detail::value_t<Source>, detail::value_t<Destination>>,
                      "the source and destination of a copy must have the same element type");
        static_assert(device_copyable<detail::value_t<Destination>>,
                      "a buffer that stores a bundle cannot be copied");
        static_assert(!std::is_const_v<detail::element_t<Destination>>,
                      "the destination of a copy must not be const");
        static_assert(detail::rank_v<Source> == detail::rank_v<Destination> || detail::host_range<Source> ||
                          detail::host_range<Destination>,
                      "the source and destination of a copy must have the same rank");
        return copy_bytes(detail::make_copy_endpoint(source), detail::make_copy_endpoint(destination),
                          sizeof(detail::value_t<Destination>), site);
    }

    /// Checks at compile time that `destination` can be filled, then calls `fill_bytes`.
    template <class Destination>
    result<void> fill_operand(Destination& destination, const detail::value_t<Destination>& value,
                              call_site site) const noexcept {
        static_assert(!std::is_const_v<detail::element_t<Destination>>,
                      "the destination of a fill must not be const");
        static_assert(device_copyable<detail::value_t<Destination>>,
                      "a buffer that stores a bundle cannot be filled");
        return fill_bytes(detail::private_access::get_region(destination),
                          std::as_bytes(std::span(&value, 1)), site);
    }

    result<void> copy_bytes(const detail::copy_endpoint& source, const detail::copy_endpoint& destination,
                            std::size_t element_bytes, call_site site) const noexcept;

private:
    result<void> fill_bytes(const detail::region& destination, std::span<const std::byte> element,
                            call_site site) const noexcept;
    result<void> launch_lowered(const any_kernel& function,
                                const detail::launch_config_with_site& config_with_site, void** arguments,
                                std::span<detail::access> accesses) const noexcept;
    result<void> enqueue_host_task(const std::shared_ptr<detail::host_task>& task,
                                   std::span<detail::access> accesses, call_site site) const noexcept;
    result<void> run_unsafe_scope(detail::function_ref<result<void>(CUstream)> function,
                                  std::span<detail::access> accesses, call_site site) const noexcept;

    bool is_recording_;
};

}  // namespace custody
