#include "api/api_call.hpp"
#include "graph/graph_state.hpp"

#include <custody/context.hpp>

namespace custody {

using detail::get_state_as;
using detail::graph_state;
using detail::recording_state;
using detail::with_state;

result<recording> context::make_recording(call_site site) const noexcept {
    return detail::with_context(state_, site, [&](auto&) -> result<recording> {
        auto state = std::make_shared<recording_state>(state_);
        CUSTODY_TRY(state->open());
        return detail::private_access::make<recording>(std::move(state));
    });
}

result<graph> recording::finish(call_site site) const noexcept {
    return with_state<recording_state>(*this, site, [](auto& source) -> result<graph> {
        auto state = std::make_shared<graph_state>(source.context);
        CUSTODY_TRY(state->update_from(source));
        return detail::private_access::make<graph>(std::move(state));
    });
}

result<graph_update> graph::update(const recording& new_recording, call_site site) const noexcept {
    return with_state<graph_state>(*this, site, [&](auto& self) -> result<graph_update> {
        auto* const source = get_state_as<recording_state>(new_recording);
        CUSTODY_TRY(detail::validate_operand(self, source));
        return self.update_from(*source);
    });
}

result<std::string> graph::dot(call_site site) const noexcept {
    return with_state<graph_state>(*this, site,
                                   [](auto& self) -> result<std::string> { return self.format_dot(); });
}

CUgraphExec graph::unsafe_handle() const noexcept {
    return state_ ? get_state_as<graph_state>(*this)->get_handle() : nullptr;
}

result<void> stream::replay(const graph& executable, call_site site) const noexcept {
    return with_state<detail::stream_state, detail::context_requirement::current_or_none>(
        *this, site, [&](auto& self) -> result<void> {
            auto* const state = get_state_as<graph_state>(executable);
            CUSTODY_TRY(detail::validate_operand(self, state));
            return state->replay(self);
        });
}

}  // namespace custody
