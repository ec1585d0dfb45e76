#pragma once

#include "lifetime/owned_handle.hpp"

namespace custody::detail {

/// The state of a `custody::event`.
struct event_state : object_state {
    event_state(std::shared_ptr<context_core> parent, bool is_timing_enabled)
        : object_state("event", std::move(parent)), has_timing(is_timing_enabled) {}

    const bool has_timing;
    std::atomic<bool> was_recorded{false};
    /// The dependencies that the recording stream had when the event was last recorded.
    callback_dependency_set callback_dependencies;
    /// The driver permits destroying an event that queued records and waits refer to.
    owned_handle<call::event_destroy> handle{*context};
};

}  // namespace custody::detail
