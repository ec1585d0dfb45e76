#include "simulator/driver_api/capture.hpp"

#include "common/string_format.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/graph.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

bool is_origin_stream(const stream_capture& capture, const simulated_stream& stream) {
    return capture.streams.front().lock().get() == &stream;
}

/// Returns true if the last nodes of every participating stream are in `pending` or precede a node in it.
/// `pending` holds the dependencies of the origin stream.
bool are_streams_joined(const graph_nodes& nodes, std::vector<node_id> pending,
                        const stream_capture& capture) {
    std::set<node_id> visited;
    while (!pending.empty()) {
        const node_id node = pending.back();
        pending.pop_back();
        if (visited.insert(node).second)
            pending.insert(pending.end(), nodes.at(node).dependencies.begin(),
                           nodes.at(node).dependencies.end());
    }
    return std::ranges::all_of(capture.streams, [&](const auto& participant) {
        const stream_ptr stream = participant.lock();
        return !stream || std::ranges::all_of(stream->capture_state.dependencies,
                                              [&](node_id node) { return visited.contains(node); });
    });
}

/// Reports a node that uses memory that the capture has freed. The free takes effect only at a launch, but a
/// node that is captured later cannot precede it. A second free also fails the call.
void validate_not_freed(finding_log& findings, const stream_capture& capture, const graph_node& node) {
    const bool is_free_node = node.type == CU_GRAPH_NODE_TYPE_MEM_FREE;
    for (const task& action : node.tasks) {
        for (const auto& object : action.required_objects) {
            const auto free_entry = capture.freed_allocations.find(object.get());
            if (free_entry == capture.freed_allocations.end()) continue;
            const std::string description =
                concatenate(*object, ", which was created by ", object->created_by,
                            " and freed in this capture by ", free_entry->second);
            if (is_free_node)
                findings.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::double_free,
                                   "frees " + description);
            // The real driver accepts this call, so it does not fail.
            findings.report(finding_kind::use_after_free, "a captured node uses " + description);
        }
    }
}

void validate_capture_mode(const CUstreamCaptureMode& mode) {
    require(read_enum_value(mode) <= CU_STREAM_CAPTURE_MODE_RELAXED);
}

}  // namespace

void invalidate_capture(stream_capture& capture, CUresult status) {
    capture.is_invalidated = true;
    throw driver_error{status};
}

void reject_if_capturing(const simulated_stream& stream) {
    if (stream.capture_state.capture)
        invalidate_capture(*stream.capture_state.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void reject_matching_captures(const capture_registry& captures, CUresult status,
                              const std::function<bool(const simulated_stream&)>& matches) {
    bool is_forbidden = false;
    for (const auto& capture : captures.get_active_captures()) {
        for (const auto& participant : capture->streams) {
            if (const stream_ptr stream = participant.lock(); stream && matches(*stream))
                is_forbidden = capture->is_invalidated = true;
        }
    }
    require(!is_forbidden, status);
}

void reject_unsafe_call_during_capture(thread_registry& threads, const capture_registry& captures) {
    if (captures.get_active_captures().empty()) return;
    const thread_state& caller = threads.get_current_thread();
    if (caller.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
    reject_matching_captures(captures, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             [&](const simulated_stream& stream) {
                                 const stream_capture& capture = *stream.capture_state.capture;
                                 if (capture.thread_id == caller.id)
                                     return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
                                 return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                        caller.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
                             });
}

void add_to_capture(object_registry& objects, const call_tracker& calls, finding_log& findings,
                    simulated_stream& stream, graph_node node) {
    stream_capture& capture = *stream.capture_state.capture;
    validate_not_freed(findings, capture, node);
    if (node.type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        capture.freed_allocations[node.memory.get()] = calls.get_current_call();
    node.dependencies = stream.capture_state.dependencies;
    stream.capture_state.dependencies = {add_node(objects, capture.graph, std::move(node))};
}

void wait_in_capture(const stream_ptr& stream, const simulated_event& event) {
    capture_point& stream_state = stream->capture_state;
    const capture_point& event_state = event.capture_state;
    if (!event_state.capture) {
        if (event.recorded_operation)
            invalidate_capture(*stream_state.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        return;
    }
    require(!event_state.capture->has_ended);
    require(!event_state.capture->is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    if (stream->is_legacy) invalidate_capture(*event_state.capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream_state.capture) {
        stream_state.capture = event_state.capture;
        event_state.capture->streams.push_back(stream);
    } else if (stream_state.capture != event_state.capture) {
        event_state.capture->is_invalidated = true;
        invalidate_capture(*stream_state.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    for (const node_id node : event_state.dependencies) {
        if (std::ranges::find(stream_state.dependencies, node) == stream_state.dependencies.end())
            stream_state.dependencies.push_back(node);
    }
}

void abort_capture(object_registry& objects, capture_registry& captures, address_space& memory,
                   simulated_stream& stream) {
    const std::shared_ptr<stream_capture> capture = stream.capture_state.capture;
    if (!capture || !is_origin_stream(*capture, stream)) return;
    captures.end_capture(capture);
    destroy_graph(objects, memory, capture->graph);
}

void entry_points::thread_exchange_capture_mode(driver_model& model, CUstreamCaptureMode* mode) {
    validate_capture_mode(require_pointee(mode));
    std::swap(*mode, model.get_threads().get_current_thread().capture_mode);
}

void entry_points::stream_begin_capture(driver_model& model, CUstream stream, CUstreamCaptureMode mode) {
    const stream_ptr origin = resolve_stream(model, stream);
    validate_capture_mode(mode);
    require(!origin->is_legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!origin->capture_state.capture, CUDA_ERROR_ILLEGAL_STATE);
    const auto capture =
        std::make_shared<stream_capture>(stream_capture{model.get_objects().generate_id(),
                                                        mode,
                                                        model.get_threads().get_current_thread().id,
                                                        nullptr,
                                                        {origin}});
    graph_create(model, &capture->graph, 0);
    model.get_captures().begin_capture(capture, *origin);
}

void entry_points::stream_end_capture(driver_model& model, CUstream stream, CUgraph* graph) {
    const stream_ptr origin = resolve_stream(model, stream);
    const std::shared_ptr<stream_capture> capture = origin->capture_state.capture;
    write_optional_output(graph, nullptr);
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    if (!is_origin_stream(*capture, *origin))
        invalidate_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);

    CUresult status = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        capture->thread_id != model.get_threads().get_current_thread().id) {
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    } else if (capture->is_invalidated || model.get_call_tracker().has_forced_error()) {
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    } else if (!are_streams_joined(model.get_objects().graphs[capture->graph].nodes,
                                   origin->capture_state.dependencies, *capture)) {
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    }
    model.get_captures().end_capture(capture);
    if (status != CUDA_SUCCESS || graph == nullptr)
        destroy_graph(model.get_objects(), model.get_memory(), capture->graph);
    require(status == CUDA_SUCCESS, status);
    write_optional_output(graph, capture->graph);
}

void entry_points::stream_get_capture_info(driver_model& model, CUstream stream,
                                           CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                           const CUgraphNode** dependencies, const CUgraphEdgeData** edges,
                                           std::size_t* dependency_count) {
    const stream_ptr resolved_stream = resolve_stream(model, stream);
    require(status != nullptr);
    // Unlike submitting work to the legacy stream, querying it does not invalidate a capture.
    for (const auto& capture : model.get_captures().get_active_captures()) {
        const stream_ptr origin = capture->streams.front().lock();
        require(!resolved_stream->is_legacy || !origin->is_blocking ||
                    origin->context != resolved_stream->context,
                CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    const auto& [capture, last_nodes] = resolved_stream->capture_state;
    *status = !capture                  ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                        : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
    resolved_stream->reported_nodes.clear();
    for (const node_id node : last_nodes)
        resolved_stream->reported_nodes.push_back(
            model.get_objects().graphs[capture->graph].nodes.at(node).handle);
    resolved_stream->reported_edges.resize(last_nodes.size());
    write_optional_output(id, capture->id);
    write_optional_output(graph, capture->graph);
    write_optional_output(dependencies, resolved_stream->reported_nodes.data());
    write_optional_output(edges, resolved_stream->reported_edges.data());
    write_optional_output(dependency_count, last_nodes.size());
}

void entry_points::stream_get_capture_info_v2(driver_model& model, CUstream stream,
                                              CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                              const CUgraphNode** dependencies,
                                              std::size_t* dependency_count) {
    stream_get_capture_info(model, stream, status, id, graph, dependencies, nullptr, dependency_count);
}

void entry_points::stream_is_capturing(driver_model& model, CUstream stream, CUstreamCaptureStatus* status) {
    stream_get_capture_info(model, stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

}  // namespace custody::mock
