#include "sync/stream_timeline.hpp"

#include "support/polling.hpp"

namespace custody::detail {
namespace {

constinit std::atomic<std::uint64_t> last_timeline_id{0};

}  // namespace

stream_timeline::stream_timeline(device_context& context, std::shared_ptr<callback_dispatcher> dispatcher)
    : callbacks(std::move(dispatcher)), context_(&context), cuda_(context.cuda), id_(++last_timeline_id) {}

// The work of a lost context no longer runs, so it counts as completed.
template <class Body>
auto stream_timeline::run_in_own_context(Body body) noexcept -> decltype(body()) {
    device_context* const context = context_;
    if (context == nullptr)
        return error{errc::busy,
                     "work on this memory may still be running: its context was destroyed after the driver "
                     "failed to wait for it"};
    auto body_result = context->run_allowing_bind_failure(body);
    if (!body_result && body_result.error() == errc::context_lost) sequences.set_all_completed();
    return body_result;
}

CUstream stream_timeline::release_handle() noexcept {
    const std::lock_guard lock{mutex_};
    sequences.set_all_completed();  // only a free can have been submitted since the caller's wait
    return handle_.release();
}

void stream_timeline::detach() noexcept {
    wait_until([&] {
        const std::lock_guard lock{mutex_};
        const device_context* const context = context_.exchange(nullptr);
        if (context != nullptr && context->is_lost()) sequences.set_all_completed();
        return !events_.has_host_waiters();
    });
}

result<progress> stream_timeline::try_close() noexcept {
    const sequence_number last_sequence = get_last_submitted();
    if (!poll_completion(last_sequence)) return progress::pending;
    const std::lock_guard lock{mutex_};
    if (sequences.peek_last_submitted() != last_sequence || events_.has_host_waiters())
        return progress::pending;
    sequences.set_completed(last_sequence);
    const auto events_result = events_.destroy_all(cuda_);
    const auto stream_result = handle_.destroy(cuda_);
    CUSTODY_TRY(events_result);
    CUSTODY_TRY(stream_result);
    return progress::done;
}

sequence_number stream_timeline::get_last_submitted() const noexcept {
    const std::lock_guard lock{mutex_};
    return sequences.peek_last_submitted();
}

[[gnu::noinline]] result<void> stream_timeline::enqueue_checked(enqueue_function enqueue) noexcept {
    CUSTODY_TRY(handle_.validate(cuda_));
    return enqueue(handle_.get());
}

// An early event only shortens later waits, so on failure one is recorded when it is needed. A borrowed
// handle may be invalid by then, so its work is waited for now instead.
[[gnu::noinline]] void stream_timeline::try_record_event() noexcept {
    if (handle_.get() != nullptr && !record_new_event() && handle_.is_borrowed() &&
        handle_.synchronize_or_poll(cuda_))
        sequences.set_all_completed();
}

result<void> stream_timeline::enqueue_task(std::shared_ptr<host_task> task) noexcept {
    CUSTODY_TRY(record_event_before_blocking());
    return callbacks.enqueue_task(cuda_, handle_.get(), std::move(task));
}

result<sequence_number> stream_timeline::record_event() noexcept {
    const std::lock_guard lock{mutex_};
    const sequence_number last_sequence = sequences.peek_last_submitted();
    CUSTODY_TRY(find_or_record_event(last_sequence));
    return last_sequence;
}

result<void> stream_timeline::record_new_event() noexcept {
    auto record_result = events_.record(*context_, handle_.get(), sequences);
    if (record_result) {
        has_work_after_last_event_ = false;
        batched_submission_count_ = 0;
    }
    return record_result;
}

result<completion_event*> stream_timeline::find_or_record_event(sequence_number sequence) noexcept {
    if (completion_event* const event = events_.find_covering(sequence)) return event;
    CUSTODY_TRY(record_new_event());
    return events_.find_covering(sequence);
}

result<void> stream_timeline::enqueue_event_wait(CUevent event) noexcept {
    CUSTODY_TRY(enqueue_checked([&](CUstream stream) -> result<void> {
        CUSTODY_TRY(record_event_before_blocking());
        return cuda_.call(call::stream_wait_event, stream, event, 0U);
    }));
    sequences.add_submission();
    if (handle_.is_borrowed()) try_record_event();
    return success();
}

result<void> stream_timeline::order_after(stream_timeline& other, sequence_number sequence) {
    const bool has_lower_id = id_ < other.id_;
    const std::lock_guard first_lock{has_lower_id ? mutex_ : other.mutex_};
    const std::lock_guard second_lock{has_lower_id ? other.mutex_ : mutex_};
    cached_wait& cached = cached_waits_[other.id_ % cached_waits_.size()];
    if (other.sequences.is_completed(sequence) ||
        (cached.timeline_id == other.id_ && cached.sequence >= sequence))
        return success();
    const auto get_other_event = [&] { return other.find_or_record_event(sequence); };
    const auto event_result =
        other.belongs_to(*context_) ? get_other_event() : other.run_in_own_context(get_other_event);
    if (!event_result)
        return other.sequences.is_completed(sequence) ? result<void>{success()} : event_result.error();
    const completion_event* const other_event = event_result.value();
    CUSTODY_TRY(enqueue_event_wait(other_event->event));
    cached = {other.id_, other_event->sequence};
    return success();
}

result<void> stream_timeline::order_after(CUevent event) noexcept {
    const std::lock_guard lock{mutex_};
    return enqueue_event_wait(event);
}

result<progress> stream_timeline::poll(sequence_number sequence) noexcept {
    const std::lock_guard lock{mutex_};
    if (sequences.is_completed(sequence)) return progress::done;
    const completion_event* const event = events_.find_covering(sequence);
    auto status = run_in_own_context([&] {
        return event != nullptr ? cuda_.poll(call::event_query, event->event)
                                : cuda_.poll(call::stream_query, handle_.get());
    });
    if (status && status.value() == progress::done)
        sequences.set_completed(event != nullptr ? event->sequence : sequences.peek_last_submitted());
    return status;
}

bool stream_timeline::poll_completion(sequence_number sequence) noexcept {
    if (sequences.is_completed(sequence)) return true;
    static_cast<void>(poll(sequence));
    // A fault terminates the device's work, but not a callback that has started.
    return sequences.is_completed(sequence) || (cuda_.has_faulted() && callbacks.is_dispatcher_idle());
}

result<void> stream_timeline::wait_for(sequence_number sequence) noexcept {
    std::unique_lock lock{mutex_};
    if (sequences.is_completed(sequence)) return success();
    CUSTODY_TRY_ASSIGN(completion_event* const event,
                       run_in_own_context([&] { return find_or_record_event(sequence); }));
    ++event->host_waiter_count;
    const completion_event awaited = *event;
    device_context& context = *context_;

    lock.unlock();
    auto wait_result =
        context.run_allowing_bind_failure([&] { return cuda_.call(call::event_synchronize, awaited.event); });
    lock.lock();

    events_.remove_host_waiter(awaited.event);
    if (wait_result) sequences.set_completed(awaited.sequence);
    return wait_result;
}

}  // namespace custody::detail
