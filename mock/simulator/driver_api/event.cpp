#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

/// What the host may ask about, or wait for, in an event.
operation_ptr record_of(const simulated_event& event) {
    if (const auto& in = event.capture_state.capture)
        invalidate_capture(*in, in->has_ended ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_CAPTURED_EVENT);
    return event.recorded_operation;
}

operation_ptr outstanding_in(const object_registry& objects, thread_registry& threads,
                             const capture_registry& captures, CUevent event) {
    operation_ptr record = record_of(objects.events[event]);
    reject_unsafe_call_during_capture(threads, captures);
    return record;
}

}  // namespace

void entry_points::event_create(driver_model& model, CUevent* event, unsigned flags) {
    context_ptr context = model.get_threads().get_current_context();
    const auto created = std::make_shared<simulated_event>();
    created->has_timing = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    require(event != nullptr && flags < 2 * CU_EVENT_INTERPROCESS);
    require(!created->has_timing || (flags & CU_EVENT_INTERPROCESS) == 0);
    *event = model.get_objects().events.add(created, std::move(context));
}

void entry_points::event_destroy(driver_model& model, CUevent event) {
    model.get_objects().events.remove(event);
}

void entry_points::event_record_with_flags(driver_model& model, CUevent event, CUstream stream,
                                           unsigned flags) {
    require(flags <= CU_EVENT_RECORD_EXTERNAL);
    const auto point = model.get_objects().events.get_shared(event);
    const stream_ptr on = resolve_stream_for_work(model, stream);
    require_same_context(model.get_findings(), *point, *on);
    if (flags == CU_EVENT_RECORD_EXTERNAL) {
        require(on->capture_state.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
        return add_to_capture(model.get_objects(), model.get_call_tracker(), model.get_findings(), *on,
                              {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = point});
    }
    point->capture_state = on->capture_state;
    point->recorded_operation =
        on->capture_state.capture ? nullptr : enqueue_task(model.get_scheduler(), *on, {});
}

void entry_points::event_record(driver_model& model, CUevent event, CUstream stream) {
    event_record_with_flags(model, event, stream, CU_EVENT_RECORD_DEFAULT);
}

void entry_points::event_query(driver_model& model, CUevent event) {
    require(model.get_scheduler().poll(
                outstanding_in(model.get_objects(), model.get_threads(), model.get_captures(), event)),
            CUDA_ERROR_NOT_READY);
}

void entry_points::event_synchronize(driver_model& model, CUevent event) {
    model.get_scheduler().synchronize(
        outstanding_in(model.get_objects(), model.get_threads(), model.get_captures(), event));
    model.get_scheduler().count_synchronization();
}

// There is no model of time: each operation takes a microsecond.
void entry_points::event_elapsed_time(driver_model& model, float* milliseconds, CUevent start, CUevent end) {
    const simulated_event& first = model.get_objects().events[start];
    const simulated_event& second = model.get_objects().events[end];
    const operation_ptr from = record_of(first);
    const operation_ptr to = record_of(second);
    require(milliseconds != nullptr && first.has_timing && second.has_timing && from && to &&
                first.context == second.context,
            CUDA_ERROR_INVALID_HANDLE);
    require(model.get_scheduler().poll(to) && model.get_scheduler().poll(from), CUDA_ERROR_NOT_READY);
    *milliseconds = static_cast<float>(static_cast<std::int64_t>(to->run_index - from->run_index)) / 1000;
}

#if CUDA_VERSION >= 12080
void entry_points::event_elapsed_time_v2(driver_model& model, float* milliseconds, CUevent start,
                                         CUevent end) {
    event_elapsed_time(model, milliseconds, start, end);
}
#endif

}  // namespace custody::mock
