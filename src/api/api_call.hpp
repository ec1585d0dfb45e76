#pragma once

#include "lifetime/context_core.hpp"

#include <custody/detail/entry_point.hpp>

// Each public class holds only a pointer to its state. The helpers in this header implement the steps that
// their methods share: finding the state, making its context current, retrying, and recording the call site.
namespace custody::detail {

/// Returns the state of `api_object`, which must be a `State`, or null if the object is closed.
template <class State>
State* get_state_as(const object& api_object) noexcept {
    return static_cast<State*>(private_access::get_state(api_object).get());
}

/// Opens a context that was created outside custody. Retains `handle` if it is a primary context, and
/// otherwise borrows it.
result<context> open_external_context(const driver& cuda, CUcontext handle);

/// Runs `body` again, and replaces `call_result`, if the failure queued nothing and custody can correct its
/// cause: no context was current, or memory was exhausted and some can be reclaimed.
template <class Result, class Body>
[[gnu::noinline, gnu::cold]] void retry_after_failure(context_core& context, context_requirement requirement,
                                                      const Body& body, Result& call_result) {
    const auto can_retry = [&] { return !call_result && !call_result.error().partly_queued(); };
    if (can_retry() && requirement != context_requirement::current &&
        call_result.error().status() == CUDA_ERROR_INVALID_CONTEXT)
        call_result = context.device.run(body);
    if (can_retry() && call_result.error().status() == CUDA_ERROR_OUT_OF_MEMORY &&
        context.device.cuda.contexts.reclaim_memory())
        call_result = context.device.run(body);
}

/// Runs `body` with `context` bound as `requirement` specifies. `body` must be safe to run again after a
/// failure that is not `partly_queued`.
template <class Body>
auto run_in_context(context_core& context, context_requirement requirement, const Body& body) {
    auto call_result = context.device.run(body, requirement);
    if (!call_result) [[unlikely]]
        retry_after_failure(context, requirement, body, call_result);
    return call_result;
}

/// Implements a public method of `api_object`: runs `body(state)` through `run_in_context`, converts
/// exceptions to errors, and adds `site` to any error. Fails with `errc::closed` if the object is closed.
template <class State, context_requirement Requirement = context_requirement::current, class Body>
auto with_state(const object& api_object, call_site site, Body&& body) noexcept {
    return run_api_call(site, [&]() -> std::invoke_result_t<Body&, State&> {
        auto* const state = get_state_as<State>(api_object);
        if (state == nullptr) [[unlikely]]
            return error{errc::closed};
        return run_in_context(*state->context, Requirement, [&] { return body(*state); });
    });
}

/// Implements a public call on the context `state`: runs `body(driver_state)` through `run_in_context`,
/// converts exceptions to errors, and adds `site` to any error. Fails with `errc::closed` if `state` is null.
template <class Body>
auto with_context(const std::shared_ptr<context_core>& state, call_site site, Body&& body) noexcept {
    return run_api_call(site, [&]() -> decltype(body(state->device.cuda)) {
        if (!state) return error{errc::closed};
        return run_in_context(*state, context_requirement::current, [&] { return body(state->device.cuda); });
    });
}

/// Resets `reference`, and returns the first failure among the releases that this triggers. Fails with
/// `errc::closed` if it is already null.
template <class State>
result<void> close_reference(std::shared_ptr<State>& reference, call_site site) noexcept {
    return run_api_call(site, [&] {
        result<void> call_result = success();
        if (!reference) call_result = error{errc::closed};
        const scoped_cleanup_error_sink error_sink{&call_result};
        reference.reset();
        return call_result;
    });
}

}  // namespace custody::detail
