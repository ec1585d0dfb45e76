#include "api/api_call.hpp"
#include "stream/event_state.hpp"
#include "stream/stream_state.hpp"
#include "support/polling.hpp"

#include <custody/event.hpp>

namespace custody {

using detail::event_state;
using detail::with_state;

result<progress> event::query(call_site site) const noexcept {
    return synchronize(std::chrono::seconds{0}, site);
}

result<void> event::synchronize(call_site site) const noexcept {
    return with_state<event_state>(*this, site, [](auto& state) -> result<void> {
        CUSTODY_TRY(state.context->device.cuda.call(call::event_synchronize, state.handle.get()));
        return state.callback_dependencies.take_failure();
    });
}

result<progress> event::synchronize(wait_timeout timeout, call_site site) const noexcept {
    return with_state<event_state>(*this, site, [&](auto& state) -> result<progress> {
        CUSTODY_TRY_ASSIGN(const progress status, detail::poll_until(timeout, [&] {
                               return state.context->device.cuda.poll(call::event_query, state.handle.get());
                           }));
        if (status == progress::done) CUSTODY_TRY(state.callback_dependencies.take_failure());
        return status;
    });
}

result<event::duration> event::since(const event& start, call_site site) const noexcept {
    return with_state<event_state>(*this, site, [&](event_state& end_state) -> result<duration> {
        auto* const start_state = detail::get_state_as<event_state>(start);
        CUSTODY_TRY(detail::validate_operand(end_state, start_state));
        for (const event_state* state : {start_state, &end_state}) {
            if (!state->has_timing)
                return error{errc::invalid_argument,
                             "event {} has no timing; create it with event_options::timing",
                             state->id.number};
            if (!state->was_recorded)
                return error{errc::invalid_argument, "event {} was never recorded", state->id.number};
        }
        detail::driver_state& cuda = end_state.context->device.cuda;
        for (const event_state* state : {start_state, &end_state})
            CUSTODY_TRY(cuda.call(call::event_synchronize, state->handle.get()));
        for (const event_state* state : {start_state, &end_state})
            CUSTODY_TRY(state->callback_dependencies.take_failure());
        CUSTODY_TRY_ASSIGN(
            const float milliseconds,
            cuda.get(call::event_elapsed_time, start_state->handle.get(), end_state.handle.get()));
        return duration{milliseconds};
    });
}

CUevent event::unsafe_handle() const noexcept {
    return state_ ? detail::get_state_as<event_state>(*this)->handle.get() : nullptr;
}

}  // namespace custody
