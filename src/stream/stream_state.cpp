#include "stream/stream_state.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {
namespace {

/// Keeps a destroyed stream registered and open until its work has completed.
class stream_resource final : public driver_resource {
public:
    stream_resource(stream_registry& streams, std::shared_ptr<stream_timeline> timeline) noexcept
        : streams_(streams), timeline_(std::move(timeline)) {}

    result<progress> try_release() override {
        auto status = timeline_->try_close();
        if (!status || status.value() == progress::done) streams_.remove(*timeline_);
        return status;
    }

private:
    stream_registry& streams_;
    std::shared_ptr<stream_timeline> timeline_;
};

result<void> wait_for_conflicts(stream_timeline& timeline, const access& operand) {
    return operand.memory->tracker->wait_for_conflicts(timeline, get_physical_usage(operand));
}

}  // namespace

stream_state::stream_state(const std::shared_ptr<context_core>& parent)
    : object_state("stream", parent),
      timeline(std::make_shared<stream_timeline>(parent->device, parent->callbacks)),
      resource_(std::make_unique<stream_resource>(parent->streams, timeline)) {
    parent->streams.add(timeline);
}

stream_state::~stream_state() {
    if (was_opened_) {
        context->releases.retire(std::move(resource_));
    } else {
        context->streams.remove(*timeline);
    }
}

result<std::shared_ptr<stream_state>> stream_state::create(const std::shared_ptr<context_core>& parent,
                                                           unsigned flags, int priority) {
    auto stream = std::make_shared<stream_state>(parent);
    CUSTODY_TRY(stream->timeline->open(flags, priority));
    stream->was_opened_ = true;
    return stream;
}

result<std::shared_ptr<stream_state>> stream_state::wrap(const std::shared_ptr<context_core>& parent,
                                                         CUstream external_stream, ownership mode) {
    auto stream = std::make_shared<stream_state>(parent);
    stream->timeline->wrap(external_stream, mode);
    stream->was_opened_ = true;
    return stream;
}

[[gnu::noinline]] result<void> stream_state::submit_locked(std::span<const access> accesses,
                                                           enqueue_function enqueue,
                                                           event_policy host_policy) const {
    for (const access& operand : accesses) CUSTODY_TRY(wait_for_conflicts(*timeline, operand));
    return submit_and_record(accesses, enqueue, host_policy);
}

result<void> stream_state::submit_and_record(std::span<const access> accesses, enqueue_function enqueue,
                                             event_policy host_policy) const {
    event_policy policy = event_policy::lazy;
    for (const access& operand : accesses) {
        access_tracker& tracker = *operand.memory->tracker;
        tracker.inherit_callback_dependencies(*timeline, operand.usage.kind);
        tracker.reserve_records(accesses.size());
        policy = std::max(policy, tracker.get_event_policy(host_policy));
    }
    sequence_number sequence = 0;
    auto submit_result = timeline->submit(enqueue, policy, sequence);
    if (sequence != 0) {
        for (const access& operand : accesses)
            operand.memory->tracker->record_access(*timeline, sequence, get_physical_usage(operand));
    }
    return submit_result;
}

result<void> stream_state::submit_initial_write(access_tracker& tracker, std::size_t bytes,
                                                enqueue_function enqueue) const {
    const range_access usage{{0, bytes}, access_kind::write};
    CUSTODY_TRY(tracker.wait_for_conflicts(*timeline, usage));  // finds none, but registers the stream
    tracker.inherit_callback_dependencies(*timeline, usage.kind);
    tracker.reserve_records(1);
    sequence_number sequence = 0;
    CUSTODY_TRY(timeline->submit(enqueue, tracker.get_event_policy(event_policy::immediate), sequence));
    tracker.record_access(*timeline, sequence, usage);
    return success();
}

result<void> stream_state::wait_until_ready(std::span<access> accesses) const {
    {
        const tracker_lock_set locks{accesses};
        for (const access& operand : accesses) CUSTODY_TRY(wait_for_conflicts(*timeline, operand));
    }
    if (timeline->sequences.is_completed(timeline->sequences.peek_last_submitted())) return success();
    return synchronize_stream(*timeline);
}

result<void> stream_state::submit_external(std::span<access> accesses, enqueue_function enqueue) const {
    const auto end_host_access = [](host_access_flag* flag) {
        flag->store(false, std::memory_order_release);
    };
    std::vector<std::unique_ptr<host_access_flag, decltype(end_host_access)>> host_accesses;
    host_accesses.reserve(accesses.size());
    {
        const tracker_lock_set locks{accesses};
        CUSTODY_TRY(submit_locked(
            accesses, [&](CUstream) { return timeline->record_event_before_blocking(); },
            event_policy::lazy));
        for (const access& operand : accesses) {
            host_accesses.emplace_back(operand.memory->tracker->add_host_access(get_physical_usage(operand)),
                                       end_host_access);
        }
    }
    assert_no_lock_held("the function of an unsafe_scope");
    auto enqueue_result = enqueue(timeline->get_handle().get());

    const auto record_result = catch_exceptions([&] {
        const tracker_lock_set locks{accesses};
        return submit_and_record(
            accesses, [](CUstream) -> result<void> { return success(); }, event_policy::immediate);
    });
    // Work whose accesses could not be recorded must complete before the host accesses end.
    if (!record_result) {
        if (auto wait_result = synchronize_or_poll(*timeline); enqueue_result && !wait_result)
            enqueue_result = wait_result.error();
    }
    return enqueue_result ? enqueue_result : enqueue_result.error().as_partly_queued();
}

}  // namespace custody::detail
