#include "sync/stream_wait.hpp"

#include "support/polling.hpp"

namespace custody::detail {

result<progress> query_stream(stream_timeline& timeline) noexcept {
    driver_state& cuda = timeline.get_driver();
    CUSTODY_TRY(timeline.get_handle().validate(cuda));
    const sequence_number last_sequence = timeline.sequences.peek_last_submitted();
    auto status = cuda.poll(call::stream_query, timeline.get_handle().get());
    if (status && status.value() == progress::done) timeline.sequences.set_completed(last_sequence);
    return status;
}

result<void> synchronize_stream(stream_timeline& timeline) noexcept {
    driver_state& cuda = timeline.get_driver();
    CUSTODY_TRY(timeline.get_handle().validate(cuda));
    const sequence_number last_sequence = timeline.sequences.peek_last_submitted();
    CUSTODY_TRY(cuda.call(call::stream_synchronize, timeline.get_handle().get()));
    timeline.sequences.set_completed(last_sequence);
    return success();
}

result<void> synchronize_or_poll(stream_timeline& timeline) noexcept {
    const sequence_number last_sequence = timeline.sequences.peek_last_submitted();
    CUSTODY_TRY(timeline.get_handle().synchronize_or_poll(timeline.get_driver()));
    timeline.sequences.set_completed(last_sequence);
    return success();
}

result<void> wait_for_completion(stream_timeline& timeline, sequence_number sequence) noexcept {
    return poll_if_wait_failed(timeline.wait_for(sequence), [&] { return timeline.poll(sequence); });
}

// A borrowed handle may already be destroyed, so only its completion events are used.
result<void> drain_stream(stream_timeline& timeline) noexcept {
    const sequence_number last_sequence = timeline.get_last_submitted();
    if (timeline.sequences.is_completed(last_sequence)) return success();
    return timeline.get_handle().is_borrowed() ? wait_for_completion(timeline, last_sequence)
                                               : synchronize_or_poll(timeline);
}

// A wait that finds another context lost fails, but marks that context's work as completed. That is not a
// failure of the caller's operation.
result<void> wait_for_all(const std::vector<submission_ref>& submissions) noexcept {
    for (const submission_ref& submission : submissions) {
        auto wait_result = submission.timeline->wait_for(submission.sequence);
        if (!submission.is_completed()) return wait_result;
    }
    return success();
}

result<progress> poll_all(const std::vector<submission_ref>& submissions) noexcept {
    for (const submission_ref& submission : submissions) {
        auto status = submission.timeline->poll(submission.sequence);
        if (!submission.is_completed()) return status;
    }
    return progress::done;
}

}  // namespace custody::detail
