#pragma once

#include <custody/work_queue.hpp>

namespace custody {

class recording;

/// How `graph::update` applied a recording.
enum class graph_update : std::uint8_t {
    /// The driver updated the existing executable graph.
    in_place,
    /// The driver could not update the graph, for example because its structure or a 2D or 3D copy changed,
    /// so a new executable graph was instantiated. This is slower.
    rebuilt,
};

/// An executable graph of recorded operations, created by `recording::finish` and run by `stream::replay`. It
/// keeps every operand, kernel and callback that was recorded alive.
class graph : public owner {
public:
    /// Constructs a closed graph.
    graph() noexcept = default;

    /// Finishes `new_recording`, and makes later replays run its operations instead of the current ones.
    /// Replays that are already queued are unaffected, and keep their operands allocated until they complete.
    ///
    /// Does not block. Fails with `errc::closed` if `new_recording` is already finished, with
    /// `errc::context_mismatch` if it belongs to another context, or with `errc::invalid_argument` if one of
    /// its operations was only partly recorded. On failure, the graph is unchanged.
    result<graph_update> update(const recording& new_recording, call_site site = {}) const noexcept;

    /// Returns the operations and their dependencies in Graphviz DOT format. Does not block.
    result<std::string> dot(call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the graph is closed. `update`
    /// invalidates the handle if it returns `graph_update::rebuilt`.
    CUgraphExec unsafe_handle() const noexcept;

private:
    friend detail::private_access;
    explicit graph(std::shared_ptr<detail::object_state> state) noexcept : owner(std::move(state)) {}
};

/// A `work_queue` that records operations for a `graph` instead of running them. Created by
/// `context::make_recording`.
///
/// Dependencies are derived from the byte ranges that the operations access, so operations that do not
/// conflict may run in any order, or concurrently. A recorded callback runs on every replay.
class recording : public work_queue {
public:
    /// Constructs a closed recording.
    recording() noexcept : work_queue(nullptr, true) {}

    /// Instantiates the recorded operations as a graph. After it succeeds, recording further operations fails
    /// with `errc::closed`.
    ///
    /// Does not block. Fails with `errc::invalid_argument` if an operation was only partly recorded, or with
    /// `errc::closed` if the recording is already finished.
    result<graph> finish(call_site site = {}) const noexcept;

private:
    friend detail::private_access;
    explicit recording(std::shared_ptr<detail::object_state> state) noexcept
        : work_queue(std::move(state), true) {}
};

}  // namespace custody
