#pragma once

#include "commands/command_sink.hpp"
#include "commands/launch.hpp"
#include "graph/graph_dependency_builder.hpp"
#include "graph/graph_metadata.hpp"

namespace custody::detail {

/// The state of a `custody::recording`: a graph under construction. Each operation becomes one step, which is
/// a chain of graph nodes that depends on the earlier steps whose accesses conflict with it.
class recording_state final : public object_state, public command_sink {
public:
    /// Creates a recording with no graph. Call `open` before any other method.
    explicit recording_state(std::shared_ptr<context_core> parent)
        : object_state("recording", std::move(parent)), command_sink(static_cast<object_state&>(*this)) {}

    /// Creates the empty driver graph. Takes no lock, so it must be called before the recording is shared.
    result<void> open() noexcept;

    /// Records a copy, a fill or a callback as one step. Locks `mutex_`.
    result<void> submit(operation_kind kind, std::span<access> accesses,
                        write_function write_commands) override;

    /// Returns false, because a graph node has only one context.
    bool can_specify_contexts() const noexcept override { return false; }

    /// Validates a launch and records it as one step. An empty grid records nothing. Locks `mutex_`.
    /// @param kernel_owner Points to the `kernel_state`, or is null if the kernel is closed.
    result<void> record_launch(const std::shared_ptr<object_state>& kernel_owner, const launch_config& config,
                               void** arguments, std::span<access> argument_accesses);

    /// Captures the work that `enqueue` queues on a raw stream handle, and records it as one step. `enqueue`
    /// is user code, so it runs without `mutex_`, and the caller must hold no lock.
    result<void> submit_external(std::span<access> accesses, enqueue_function enqueue);

    /// Calls `consume` with the graph and its metadata, while holding `mutex_`. If `consume` fails, it must
    /// leave both unchanged. If it succeeds, the recording is closed, and the contents that `consume` left in
    /// the metadata are destroyed after `mutex_` is unlocked.
    result<void> finish(function_ref<result<void>(CUgraph, graph_metadata&)> consume);

private:
    class node_writer;

    using owned_graph = owned_handle<call::graph_destroy>;

    /// Captures the work that `enqueue` queues on `capture_stream` into `captured_graph`. `capture_stream`
    /// must be idle, and is created if it is null. A failure after `enqueue` has been called is
    /// `partly_queued`. Takes no lock of this object.
    result<void> capture_graph(std::shared_ptr<stream_state>& capture_stream, enqueue_function enqueue,
                               owned_graph& captured_graph);

    /// Adds a step with the nodes that `write_nodes` creates. If that fails, every later operation on the
    /// recording fails too. Locks `mutex_`.
    /// @param kernel_owner Points to the `kernel_state` for a launch, and is otherwise null.
    result<void> add_step(operation_kind kind, std::string_view name, std::span<const access> accesses,
                          const std::shared_ptr<object_state>& kernel_owner,
                          function_ref<result<void>(node_writer&)> write_nodes);

    /// Makes the current step depend on the earlier steps that conflict with `operand`. Requires `mutex_`.
    void add_dependencies(const access& operand);

    /// Fails with `closed_error_` if it is set. Locks `mutex_`.
    result<void> validate_open();

    /// Guards all of the following members.
    ranked_mutex<std::mutex, lock_rank::recording> mutex_;
    owned_graph graph_{*context, handle_usage::none_and_outlives_context};
    graph_metadata metadata_;
    graph_dependency_builder dependency_builder_;
    /// The last node of each step.
    std::vector<CUgraphNode> last_nodes_;
    /// The error that every operation returns once the recording is finished or has an incomplete step.
    std::optional<error> closed_error_;
    /// The stream on which memsets are captured. It is a member because no object may be released under
    /// `mutex_`.
    std::shared_ptr<stream_state> memset_stream_;
    /// The captured memsets, which are retained because no object may be released under `mutex_`.
    std::forward_list<owned_graph> captured_memsets_;
};

}  // namespace custody::detail
