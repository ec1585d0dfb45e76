#pragma once

#include <custody/object.hpp>
#include <custody/wait_timeout.hpp>

namespace custody {

/// Options for `context::make_event`.
struct event_options {
    /// If true, the event records a timestamp, which `event::since` requires.
    bool timing = true;
    /// If true, `event::synchronize` without a timeout sleeps instead of spinning.
    bool blocking = false;
};

/// A position in a stream, set by `stream::record` and created by `context::make_event`. An event completes
/// when the work queued before it has completed; an event that was never recorded counts as completed.
///
/// Events are for timing and for reporting progress to the host. They are not needed for ordering, because
/// custody orders conflicting work on different streams automatically.
class event : public owner {
public:
    /// Constructs a closed event.
    event() noexcept = default;

    /// An elapsed time, in fractional milliseconds.
    using duration = std::chrono::duration<float, std::milli>;

    /// Returns whether the event has completed, without blocking. If it has, returns the error of a failed
    /// callback that precedes it, if one has not been reported yet.
    result<progress> query(call_site site = {}) const noexcept;

    /// Blocks until the event has completed. Returns the error of a failed callback that precedes it, if one
    /// has not been reported yet.
    result<void> synchronize(call_site site = {}) const noexcept;

    /// Blocks until the event has completed or `timeout` expires. Returns `progress::pending` if the timeout
    /// expires. Otherwise returns `progress::done`, or the error of a failed callback that precedes the event
    /// and has not been reported yet.
    result<progress> synchronize(wait_timeout timeout, call_site site = {}) const noexcept;

    /// Returns the time that elapsed from `start` to this event. Blocks until both events have completed.
    ///
    /// Fails with `errc::invalid_argument` if either event has timing disabled or was never recorded, with
    /// `errc::context_mismatch` if they belong to different contexts, or with the error of a failed callback
    /// that precedes either event.
    result<duration> since(const event& start, call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the event is closed.
    CUevent unsafe_handle() const noexcept;

private:
    friend detail::private_access;
    explicit event(std::shared_ptr<detail::object_state> state) noexcept : owner(std::move(state)) {}
};

}  // namespace custody
