#include "api/memory.hpp"
#include "commands/copy.hpp"
#include "commands/fill.hpp"
#include "commands/stream_sink.hpp"
#include "graph/recording_state.hpp"

namespace custody {
namespace {

using detail::access;
using detail::command_sink;
using detail::context_requirement;
using detail::recording_state;
using detail::stream_state;
using detail::with_state;

/// Runs `body(recording_state)` as a public call. It is not inlined, which keeps recording code out of the
/// flattened stream paths.
template <class Body>
[[gnu::noinline]] result<void> with_recording(const object& queue, call_site site, Body body) noexcept {
    return with_state<recording_state>(queue, site, body);
}

/// Runs `body(sink)` as a public call, where `sink` is the `command_sink` of `queue`. The context is always
/// made current, as the CUDA programming guide requires for copies of pool memory.
template <class Body>
result<void> with_command_sink(const object& queue, bool is_recording, call_site site, Body body) noexcept {
    if (is_recording) [[unlikely]]
        return with_recording(queue, site, [&](command_sink& sink) { return body(sink); });
    return with_state<stream_state>(queue, site, [&](const stream_state& target) {
        detail::stream_sink sink{target};
        return body(sink);
    });
}

}  // namespace

error detail::make_unchecked_kernel_error(call_site site) noexcept {
    return with_call_site(error{errc::signature_mismatch,
                                "a different kernel was assigned to this typed kernel through an any_kernel "
                                "reference, so its signature is unchecked"},
                          site);
}

// Copies and launches are flattened, because the driver leaves the CPU caches and branch predictors cold,
// which makes every function call expensive.
[[gnu::flatten]] result<void> work_queue::copy_bytes(const detail::copy_endpoint& source,
                                                     const detail::copy_endpoint& destination,
                                                     std::size_t element_bytes,
                                                     call_site site) const noexcept {
    if (source.kind != destination.kind) {
        // One endpoint is untracked host memory. Such a copy compiles only for a stream, not for a recording.
        return with_state<stream_state>(*this, site, [&](auto& target) {
            return detail::copy_untracked(target, detail::get_context_state(*target.context).stager, source,
                                          destination, element_bytes);
        });
    }
    return with_command_sink(*this, is_recording_, site, [&](auto& target) {
        return detail::copy_tracked(target, source.region, destination.region, element_bytes);
    });
}

result<void> work_queue::fill_bytes(const detail::region& destination, std::span<const std::byte> element,
                                    call_site site) const noexcept {
    if (is_recording_)
        return with_recording(
            *this, site, [&](auto& target) { return detail::fill_region(target, destination, element); });
    // A fill may be implemented with copies, so it also needs the context to be current.
    return with_state<stream_state>(
        *this, site, [&](auto& target) { return detail::fill_on_stream(target, destination, element); });
}

[[gnu::flatten]] result<void> work_queue::launch_lowered(
    const any_kernel& function, const detail::launch_config_with_site& config_with_site, void** arguments,
    std::span<access> accesses) const noexcept {
    if (is_recording_) [[unlikely]]
        return with_recording(*this, config_with_site.site, [&](auto& target) {
            return target.record_launch(detail::private_access::get_state(function), config_with_site.config,
                                        arguments, accesses);
        });
    return with_state<stream_state, context_requirement::current_or_none>(
        *this, config_with_site.site, [&](auto& target) {
            return detail::launch_on_stream(target, detail::get_state_as<detail::kernel_state>(function),
                                            config_with_site.config, arguments, accesses);
        });
}

result<void> work_queue::launch_dynamic(const any_kernel& function, const launch_config& config,
                                        std::span<const kernel_argument> arguments,
                                        call_site site) const noexcept {
    return detail::run_api_call(site, [&]() -> result<void> {
        const auto* const kernel = detail::get_state_as<detail::kernel_state>(function);
        if (kernel == nullptr) return error{errc::closed, "the kernel is closed"};

        std::vector<detail::parameter_type> types;
        std::vector<void*> addresses;
        std::vector<access> accesses;
        for (const kernel_argument& argument : arguments) {
            if (argument.bytes().empty())
                return error{errc::closed, "kernel argument {} is closed", types.size()};
            const std::size_t first_access = accesses.size();
            for (const detail::retained_access& retained : argument.accesses_)
                accesses.push_back(retained.borrow());
            if (argument.type().is_pointer && kernel->is_const_pointer_parameter(types.size()))
                accesses[first_access].usage.kind = detail::access_kind::read;
            types.push_back(argument.type());
            // The cast is safe because the driver only reads the argument values.
            addresses.push_back(const_cast<std::byte*>(argument.bytes().data()));
        }
        CUSTODY_TRY(
            kernel->validate_signature(types, detail::kernel_state::const_matching::allow_added_const));
        return launch_lowered(function, {config, site}, addresses.data(), accesses);
    });
}

result<void> work_queue::enqueue_host_task(const std::shared_ptr<detail::host_task>& task,
                                           std::span<access> accesses, call_site site) const noexcept {
    return with_command_sink(*this, is_recording_, site, [&](command_sink& target) -> result<void> {
        for (const access& operand : accesses)
            CUSTODY_TRY(detail::validate_shared_operand(target.owner, operand.memory));
        if (!is_recording_)
            detail::get_state_as<stream_state>(*this)->timeline->callbacks.register_fallible_task(*task);
        return target.submit(detail::operation_kind::callback, accesses,
                             [&](detail::command_writer& writer) { return writer.add_host_task(task); });
    });
}

result<void> work_queue::run_unsafe_scope(detail::function_ref<result<void>(CUstream)> function,
                                          std::span<access> accesses, call_site site) const noexcept {
    const auto keep_alive = state_;  // `function` may close this object.
    const auto submit_to = [&](auto& target) -> result<void> {
        CUSTODY_TRY(detail::validate_all_reachable(target, accesses));
        return target.submit_external(accesses, function);
    };
    return is_recording_ ? with_recording(*this, site, submit_to)
                         : with_state<stream_state>(*this, site, submit_to);
}

}  // namespace custody
