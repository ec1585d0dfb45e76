#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Returns the stream that a handle refers to: a created stream, or a default stream of the current context.
stream_ptr resolve_stream(driver_model& model, CUstream stream);
/// Returns the stream that a handle refers to, for a call that submits work. Fails the call if the stream's
/// capture is invalidated, or if the work would implicitly synchronize with a capturing stream.
stream_ptr resolve_stream_for_work(driver_model& model, CUstream stream);
/// Fails the call with a `wrong_context` finding unless `object` and `stream` belong to the same context.
void require_same_context(finding_log& findings, const driver_object& object, const simulated_stream& stream);
/// Enqueues `action` on a stream that is not capturing. It waits for `dependencies`, and for the work that
/// the legacy stream's implicit synchronization orders before it.
operation_ptr enqueue_task(scheduler& work_scheduler, const simulated_stream& stream, task action,
                           std::vector<operation_ptr> dependencies = {});
/// Enqueues the tasks of `node` and returns the last operation. If the stream is capturing, it adds the node
/// to the capture instead and returns null.
operation_ptr submit_node(driver_model& model, simulated_stream& stream, graph_node node);
/// Returns a node that calls `function(data)` on the host.
graph_node make_host_node(CUhostFn function, void* data);

}  // namespace custody::mock
