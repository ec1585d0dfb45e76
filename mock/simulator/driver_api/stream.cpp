#include "simulator/driver_api/stream.hpp"

#include "common/string_format.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"

namespace custody::mock {
namespace {

stream_ptr get_default_stream(object_registry& objects, thread_registry& threads, work_queues& queues,
                              default_stream kind) {
    context_ptr context = threads.get_current_context();
    const bool is_legacy = kind == default_stream::legacy;
    const std::uint64_t thread_id = is_legacy ? 0 : threads.get_current_thread().id;
    stream_ptr& stream = objects.default_streams[{context->id, thread_id}];
    if (!stream) {
        stream = std::make_shared<simulated_stream>();
        stream->type_name = is_legacy ? "the legacy stream of context" : "a per-thread stream of context";
        stream->number = context->number;
        stream->context = std::move(context);
        stream->queue = queues.create_queue();
        stream->is_legacy = is_legacy;
    }
    return stream;
}

/// Returns the operations that cuStreamQuery or cuStreamSynchronize waits for. The legacy stream is busy
/// while any blocking stream is.
std::vector<operation_ptr> get_stream_wait_targets(driver_model& model, CUstream handle) {
    const stream_ptr stream = resolve_stream_for_work(model, handle);
    reject_if_capturing(*stream);
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    std::vector<operation_ptr> targets{model.get_queues().get_last_operation(stream->queue)};
    if (stream->is_legacy) {
        std::erase_if(get_owning_context(*stream)->blocking_queues_since_legacy, [&](queue_id queue) {
            return !targets.emplace_back(model.get_queues().get_last_operation(queue));
        });
    }
    return targets;
}

}  // namespace

stream_ptr resolve_stream(driver_model& model, CUstream stream) {
    if (stream == nullptr)
        return get_default_stream(model.get_objects(), model.get_threads(), model.get_queues(),
                                  model.get_call_tracker().get_current_call().null_stream);
    if (stream == CU_STREAM_LEGACY)
        return get_default_stream(model.get_objects(), model.get_threads(), model.get_queues(),
                                  default_stream::legacy);
    if (stream == CU_STREAM_PER_THREAD)
        return get_default_stream(model.get_objects(), model.get_threads(), model.get_queues(),
                                  default_stream::per_thread);
    return model.get_objects().streams.get_shared(stream);
}

stream_ptr resolve_stream_for_work(driver_model& model, CUstream stream) {
    stream_ptr resolved_stream = resolve_stream(model, stream);
    if (resolved_stream->capture_state.capture)
        require(!resolved_stream->capture_state.capture->is_invalidated,
                CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    if (resolved_stream->is_legacy) {
        reject_matching_captures(model.get_captures(), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                                 [&](const simulated_stream& other) {
                                     return other.is_blocking && other.context == resolved_stream->context;
                                 });
    }
    return resolved_stream;
}

void require_same_context(finding_log& findings, const driver_object& object,
                          const simulated_stream& stream) {
    if (object.context == stream.context) return;
    findings.fail_call(CUDA_ERROR_INVALID_HANDLE, finding_kind::wrong_context,
                       concatenate("uses ", object, " of ", *object.context, " on ", stream, ", which is in ",
                                   *stream.context));
}

operation_ptr enqueue_task(scheduler& work_scheduler, const simulated_stream& stream, task action,
                           std::vector<operation_ptr> dependencies) {
    simulated_context& context = *get_owning_context(stream);
    if (stream.is_legacy) {
        for (const queue_id queue : std::exchange(context.blocking_queues_since_legacy, {}))
            dependencies.push_back(work_scheduler.get_queues().get_last_operation(queue));
    } else if (stream.is_blocking && context.last_legacy_operation) {
        dependencies.push_back(context.last_legacy_operation);
    }
    operation_ptr enqueued_operation =
        work_scheduler.enqueue(stream.queue, stream, std::move(action), std::move(dependencies));
    context.busy_queues.insert(stream.queue);
    if (stream.is_legacy) {
        context.last_legacy_operation = enqueued_operation;
    } else if (stream.is_blocking) {
        context.blocking_queues_since_legacy.insert(stream.queue);
    }
    return enqueued_operation;
}

operation_ptr submit_node(driver_model& model, simulated_stream& stream, graph_node node) {
    operation_ptr last_operation;
    if (stream.capture_state.capture) {
        add_to_capture(model.get_objects(), model.get_call_tracker(), model.get_findings(), stream,
                       std::move(node));
    } else {
        for (task& action : node.tasks)
            last_operation = enqueue_task(model.get_scheduler(), stream, std::move(action));
    }
    return last_operation;
}

graph_node make_host_node(CUhostFn function, void* data) {
    require(function != nullptr);
    return {CU_GRAPH_NODE_TYPE_HOST,
            {{.kind = task_kind::host_function, .run_on_host = [=](CUresult) { function(data); }}}};
}

void entry_points::stream_create(driver_model& model, CUstream* stream, unsigned flags, int priority) {
    context_ptr context = model.get_threads().get_current_context();
    require(stream != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    const auto new_stream = std::make_shared<simulated_stream>();
    new_stream->queue = model.get_queues().create_queue();
    new_stream->priority = std::clamp(priority, h200::greatest_stream_priority, 0);
    new_stream->is_blocking = flags != CU_STREAM_NON_BLOCKING;
    *stream = model.get_objects().streams.add(new_stream, std::move(context));
}

void entry_points::stream_create_default_priority(driver_model& model, CUstream* stream, unsigned flags) {
    stream_create(model, stream, flags, 0);
}

void entry_points::stream_destroy(driver_model& model, CUstream stream) {
    const stream_ptr destroyed_stream = model.get_objects().streams.remove(stream);
    abort_capture(model.get_objects(), model.get_captures(), model.get_memory(), *destroyed_stream);
    // A queue with unobserved work stays registered, so that a synchronization of the context waits for it.
    if (model.get_queues().get_last_operation(destroyed_stream->queue)) return;
    get_owning_context(*destroyed_stream)->busy_queues.erase(destroyed_stream->queue);
    get_owning_context(*destroyed_stream)->blocking_queues_since_legacy.erase(destroyed_stream->queue);
}

void entry_points::stream_get_priority(driver_model& model, CUstream stream, int* priority) {
    require_pointee(priority) = resolve_stream(model, stream)->priority;
}

void entry_points::stream_get_flags(driver_model& model, CUstream stream, unsigned* flags) {
    require_pointee(flags) =
        resolve_stream(model, stream)->is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
}

void entry_points::stream_get_id(driver_model& model, CUstream stream, unsigned long long* id) {
    require_pointee(id) = resolve_stream(model, stream)->queue;
}

void entry_points::stream_get_ctx(driver_model& model, CUstream stream, CUcontext* context) {
    require_pointee(context) = resolve_stream(model, stream)->context->handle;
}

#if CUDA_VERSION >= 12050
void entry_points::stream_get_ctx_v2(driver_model& model, CUstream stream, CUcontext* context,
                                     CUgreenCtx* green_context) {
    write_optional_output(context, resolve_stream(model, stream)->context->handle);
    write_optional_output(green_context, nullptr);
}
#endif

#if CUDA_VERSION >= 12080
void entry_points::stream_get_device(driver_model& model, CUstream stream, CUdevice* device) {
    require_pointee(device) = resolve_stream(model, stream)->context->device;
}
#endif

void entry_points::stream_query(driver_model& model, CUstream stream) {
    for (const operation_ptr& last_operation : get_stream_wait_targets(model, stream))
        require(model.get_scheduler().poll(last_operation), CUDA_ERROR_NOT_READY);
}

void entry_points::stream_synchronize(driver_model& model, CUstream stream) {
    for (const operation_ptr& last_operation : get_stream_wait_targets(model, stream))
        model.get_scheduler().synchronize(last_operation);
    model.get_scheduler().count_synchronization();
}

void entry_points::stream_wait_event(driver_model& model, CUstream stream, CUevent event, unsigned flags) {
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    const stream_ptr resolved_stream = resolve_stream_for_work(model, stream);
    const auto resolved_event = model.get_objects().events.get_shared(event);
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
        require(resolved_stream->capture_state.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
        add_to_capture(model.get_objects(), model.get_call_tracker(), model.get_findings(), *resolved_stream,
                       {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = resolved_event});
    } else if (resolved_stream->capture_state.capture || resolved_event->capture_state.capture) {
        wait_in_capture(resolved_stream, *resolved_event);
    } else if (resolved_event->recorded_operation &&
               !resolved_event->recorded_operation->is_observed_by_host()) {
        enqueue_task(model.get_scheduler(), *resolved_stream, {}, {resolved_event->recorded_operation});
    }
}

void entry_points::stream_add_callback(driver_model& model, CUstream stream, CUstreamCallback callback,
                                       void* data, unsigned flags) {
    const stream_ptr resolved_stream = resolve_stream_for_work(model, stream);
    require(callback != nullptr && flags == 0);
    reject_if_capturing(*resolved_stream);
    enqueue_task(model.get_scheduler(), *resolved_stream,
                 {.kind = task_kind::callback,
                  .run_on_host = [=](CUresult status) { callback(stream, status, data); }});
}

void entry_points::launch_host_func(driver_model& model, CUstream stream, CUhostFn function, void* data) {
    submit_node(model, *resolve_stream_for_work(model, stream), make_host_node(function, data));
}

}  // namespace custody::mock
