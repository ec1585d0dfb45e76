#include "api/api_call.hpp"
#include "context/context_state.hpp"
#include "device/context_flags.hpp"
#include "jit/linker_state.hpp"
#include "module/module_state.hpp"
#include "stream/event_state.hpp"
#include "support/polling.hpp"

#include <custody/context.hpp>

namespace custody {
namespace {

using detail::context_state;
using detail::device_context;
using detail::private_access;
using detail::with_context;

/// Opens a context on `gpu`, using `acquire_handle` to retain, create or borrow the driver context. If
/// custody has already opened that driver context, the result shares the existing state.
result<context> open_context(const device& gpu,
                             detail::function_ref<result<void>(device_context&)> acquire_handle) {
    auto state = context_state::create(gpu);
    detail::driver_state& cuda = state->device.cuda;
    if (cuda.has_faulted()) return cuda.get_unavailable_error();
    auto open_result = acquire_handle(state->device);
    if (!open_result && open_result.error() == errc::out_of_memory && !state->device.is_owned() &&
        cuda.contexts.reclaim_memory())
        open_result = acquire_handle(state->device);
    CUSTODY_TRY(open_result);
    return private_access::make<context>(std::static_pointer_cast<context_state>(
        cuda.contexts.find_or_add(state->device.get_context_id(), state)));
}

result<context> open_primary_context(const device& gpu) {
    return open_context(gpu, [](device_context& target) { return target.retain_primary(); });
}

result<device> get_current_device(const driver& cuda) {
    CUSTODY_TRY_ASSIGN(const CUdevice handle, detail::get_state(cuda).get(call::ctx_get_device));
    for (int ordinal = 0;; ++ordinal) {
        auto candidate = device::at(cuda, ordinal);
        if (!candidate || candidate.value().unsafe_handle() == handle) return candidate;
    }
}

/// Opens `handle`, which must be the calling thread's current context. Retains it if it is a primary context,
/// and otherwise borrows it.
result<context> open_current_context(const driver& cuda, CUcontext handle) {
    CUSTODY_TRY_ASSIGN(const auto gpu, get_current_device(cuda));
    CUSTODY_TRY_ASSIGN(const auto primary_state, gpu.get_primary_context_state());
    if (primary_state.active) {
        auto primary_context = open_primary_context(gpu);
        if (!primary_context || primary_context.value().unsafe_handle() == handle) return primary_context;
    }
    return open_context(gpu, [&](device_context& target) { return target.borrow(handle); });
}

}  // namespace

result<context> context::primary(const custody::driver& cuda, int ordinal, call_site site) noexcept {
    return detail::run_api_call(site,
                                [&] { return and_then(device::at(cuda, ordinal), open_primary_context); });
}

result<context> context::create(const custody::driver& cuda, int ordinal, context_flags flags,
                                call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<context> {
        CUSTODY_TRY_ASSIGN(const auto gpu, device::at(cuda, ordinal));
        return open_context(gpu, [&](device_context& target) { return target.create(flags); });
    });
}

result<context> context::current(const custody::driver& cuda, call_site site) noexcept {
    return detail::with_driver(cuda, site, [&](detail::driver_state& cuda_state) -> result<context> {
        CUSTODY_TRY_ASSIGN(CUcontext handle, cuda_state.get(call::ctx_get_current));
        if (handle == nullptr) return error{errc::not_found, "no context is current on this thread"};
        return open_current_context(cuda, handle);
    });
}

result<context> detail::open_external_context(const driver& cuda, CUcontext handle) {
    driver_state& cuda_state = get_state(cuda);
    CUSTODY_TRY(cuda_state.call(call::ctx_push_current, handle));
    auto open_result = catch_exceptions([&] { return open_current_context(cuda, handle); });
    // A failed pop is retried once, because the caller's current context must be restored.
    if (!cuda_state.get(call::ctx_pop_current)) CUSTODY_TRY(cuda_state.get(call::ctx_pop_current));
    return open_result;
}

result<void> context::close(call_site site) noexcept { return detail::close_reference(state_, site); }

object_id context::id() const noexcept { return state_ ? state_->id : object_id{}; }

CUcontext context::unsafe_handle() const noexcept { return state_ ? state_->device.get_handle() : nullptr; }

result<device> context::device(call_site site) const noexcept {
    return detail::run_api_call(site, [&]() -> result<custody::device> {
        if (!state_) return error{errc::closed};
        return state_->device.gpu;
    });
}

result<stream> context::make_stream(stream_options options, call_site site) const noexcept {
    return with_context(state_, site, [&](auto&) -> result<stream> {
        const unsigned flags = options.blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
        CUSTODY_TRY_ASSIGN(auto state, detail::stream_state::create(state_, flags, options.priority));
        return private_access::make<stream>(std::move(state));
    });
}

result<event> context::make_event(event_options options, call_site site) const noexcept {
    return with_context(state_, site, [&](auto& cuda) -> result<event> {
        const unsigned flags = (options.timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING) |
                               (options.blocking ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT);
        auto state = std::make_shared<detail::event_state>(state_, options.timing);
        CUSTODY_TRY_ASSIGN(CUevent handle, cuda.get(call::event_create, flags));
        state->handle.set(handle);
        return private_access::make<event>(std::move(state));
    });
}

result<linker> context::make_linker(const link_options& options, call_site site) const noexcept {
    return with_context(state_, site, [&](auto&) -> result<linker> {
        auto state = std::make_shared<detail::linker_state>(state_, options);
        CUSTODY_TRY(state->open());
        return private_access::make<linker>(std::move(state));
    });
}

result<custody::module> context::load(const image& source_image, const link_options& options,
                                      call_site site) const noexcept {
    return with_context(state_, site, [&](auto&) -> result<custody::module> {
        state_->reclaimer.release_completed_blocking();
        auto state = std::make_shared<detail::module_state>(state_, source_image);
        CUSTODY_TRY(state->load(options));
        return private_access::make<custody::module>(std::move(state));
    });
}

result<custody::module> context::load_file(const std::filesystem::path& path, const link_options& options,
                                           call_site site) const noexcept {
    CUSTODY_TRY_ASSIGN(const auto source_image, image::read_file(path, site));
    return load(source_image, options, site);
}

result<void> context::synchronize(call_site site) const noexcept {
    return with_context(state_, site, [&](auto& cuda) -> result<void> {
        const auto submissions = state_->streams.get_pending_submissions();
        CUSTODY_TRY(cuda.call(call::ctx_synchronize));
        for (const detail::submission_ref& submission : submissions)
            submission.timeline->sequences.set_completed(submission.sequence);
        CUSTODY_TRY(state_->take_callback_failure());
        state_->releases.release_completed();
        return success();
    });
}

result<progress> context::synchronize(wait_timeout timeout, call_site site) const noexcept {
    return with_context(state_, site, [&](auto&) -> result<progress> {
        const auto submissions = state_->streams.get_pending_submissions();
        CUSTODY_TRY_ASSIGN(const progress status,
                           detail::poll_until(timeout, [&] { return detail::poll_all(submissions); }));
        if (status == progress::done) CUSTODY_TRY(state_->take_callback_failure());
        state_->releases.release_completed();
        return status;
    });
}

result<context_flags> context::flags(call_site site) const noexcept {
    return with_context(state_, site, [](auto& cuda) {
        return map(cuda.get(call::ctx_get_flags), detail::decode_context_flags);
    });
}

result<unsigned> context::api_version(call_site site) const noexcept {
    return with_context(state_, site, [&](auto& cuda) -> result<unsigned> {
        unsigned version_number = 0;
        CUSTODY_TRY(cuda.call(call::ctx_get_api_version, unsafe_handle(), &version_number));
        return version_number;
    });
}

result<memory_usage> context::memory(call_site site) const noexcept {
    return with_context(state_, site, [](auto& cuda) -> result<memory_usage> {
        memory_usage usage;
        CUSTODY_TRY(cuda.call(call::mem_get_info, &usage.free, &usage.total));
        return usage;
    });
}

result<priority_range> context::get_stream_priority_range(call_site site) const noexcept {
    return with_context(state_, site, [](auto& cuda) -> result<priority_range> {
        priority_range range;
        CUSTODY_TRY(cuda.call(call::ctx_get_stream_priority_range, &range.least, &range.greatest));
        return range;
    });
}

result<std::size_t> context::limit(context_limit limit_id, call_site site) const noexcept {
    return with_context(state_, site, [&](auto& cuda) {
        return cuda.get(call::ctx_get_limit, static_cast<CUlimit>(limit_id));
    });
}

result<void> context::set_limit(context_limit limit_id, std::size_t value, call_site site) const noexcept {
    return with_context(state_, site, [&](auto& cuda) {
        return cuda.call(call::ctx_set_limit, static_cast<CUlimit>(limit_id), value);
    });
}

result<cache_preference> context::cache_config(call_site site) const noexcept {
    return with_context(state_, site, [](auto& cuda) -> result<cache_preference> {
        CUSTODY_TRY_ASSIGN(const CUfunc_cache preference, cuda.get(call::ctx_get_cache_config));
        return static_cast<cache_preference>(preference);
    });
}

result<void> context::set_cache_config(cache_preference preference, call_site site) const noexcept {
    return with_context(state_, site, [&](auto& cuda) {
        return cuda.call(call::ctx_set_cache_config, static_cast<CUfunc_cache>(preference));
    });
}

}  // namespace custody
