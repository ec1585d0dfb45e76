#pragma once

#include "simulator/model/driver_model.hpp"

#include <functional>

namespace custody::mock {

/// Fails a call that is not stream-ordered if the mode of an active capture prohibits it on the calling
/// thread, and invalidates those captures.
void reject_unsafe_call_during_capture(thread_registry& threads, const capture_registry& captures);
/// Invalidates every capture that has a stream for which `matches` is true, and fails the call with `status`
/// if there is one.
void reject_matching_captures(const capture_registry& captures, CUresult status,
                              const std::function<bool(const simulated_stream&)>& matches);
/// Invalidates `capture` and fails the call with `status`.
[[noreturn]] void invalidate_capture(stream_capture& capture, CUresult status);
/// Fails a call that cannot be captured, and invalidates the capture, if `stream` is capturing.
void reject_if_capturing(const simulated_stream& stream);
/// Adds `node` to the graph that `stream` is capturing, after the stream's current dependencies.
void add_to_capture(object_registry& objects, const call_tracker& calls, finding_log& findings,
                    simulated_stream& stream, graph_node node);
/// Makes `stream` wait for `event`, where at least one of them is part of a capture.
void wait_in_capture(const stream_ptr& stream, const simulated_event& event);
/// Ends the capture that `stream` began, if any, and destroys its graph. Call this when destroying the
/// stream.
void abort_capture(object_registry& objects, capture_registry& captures, address_space& memory,
                   simulated_stream& stream);

}  // namespace custody::mock
