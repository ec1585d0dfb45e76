#pragma once

#include "sync/completion_event_pool.hpp"
#include "sync/stream_callback_state.hpp"
#include "sync/stream_handle.hpp"

#include <custody/detail/function_ref.hpp>

namespace custody::detail {

/// A function that makes the driver calls of one submission, on the stream that it is passed.
using enqueue_function = function_ref<result<void>(CUstream)>;

/// When a submission's completion event is recorded. The later it is recorded, the more subsequent work a
/// wait for the submission also waits for.
enum class event_policy : std::uint8_t {
    /// When something first waits for the submission.
    lazy,
    /// Consecutive short submissions share one event, which is recorded before any other work.
    batched,
    /// Directly after the submission.
    immediate,
};

/// A stream and its numbered submissions.
///
/// Invariant: the handle stays valid until every submission is known to have completed. A wait for a pending
/// submission can therefore always record the completion event that it needs. A borrowed handle may be
/// destroyed sooner, so each submission to one is followed by an event immediately.
///
/// An access tracker of another context can keep a timeline alive longer than the timeline's own context. The
/// timeline is then detached, and a submission that had not completed never counts as completed, because it
/// may still be running.
class stream_timeline : public std::enable_shared_from_this<stream_timeline> {
public:
    stream_timeline(device_context& context, std::shared_ptr<callback_dispatcher> dispatcher);

    /// Creates the stream. Call this or `wrap` once, before any submission.
    result<void> open(unsigned flags, int priority) noexcept {
        return handle_.create(cuda_, flags, priority);
    }
    /// Adopts or borrows `external_stream`.
    void wrap(CUstream external_stream, ownership mode) noexcept { handle_.wrap(external_stream, mode); }
    /// Returns the handle without destroying it. Its work must have completed.
    CUstream release_handle() noexcept;
    /// Destroys the stream and its events if all its work has completed, and otherwise returns `pending`.
    result<progress> try_close() noexcept;
    /// Makes new waits fail, and blocks until no thread is in one. Called when the context shuts down.
    void detach() noexcept;

    /// Returns a number that no other timeline of the process has.
    std::uint64_t get_id() const noexcept { return id_; }
    /// Only the stream's owner may use the handle without the lock, because it cannot change while one
    /// exists.
    const stream_handle& get_handle() const noexcept { return handle_; }
    driver_state& get_driver() const noexcept { return cuda_; }
    bool belongs_to(const device_context& context) const noexcept { return &context == context_; }
    /// Returns true if `context` may queue its own work here, such as a free, without a reference to the
    /// stream's owner.
    bool accepts_internal_work(const device_context& context) const noexcept {
        return belongs_to(context) && !handle_.is_borrowed();
    }
    /// Returns the last submission's number, after waiting for one that another thread is making.
    sequence_number get_last_submitted() const noexcept;

    /// Calls `enqueue` under the timeline's lock, and counts it as one submission.
    /// @param sequence Set to the submission's number if any of its work was queued, even on failure.
    template <class Enqueue>
    result<void> submit(const Enqueue& enqueue, event_policy policy, sequence_number& sequence) noexcept {
        const std::lock_guard lock{mutex_};
        if (batched_submission_count_ > (policy == event_policy::batched ? max_batch_size - 1 : 0))
            [[unlikely]]
            try_record_event();
        auto enqueue_result = handle_.is_open_and_owned() ? enqueue(handle_.get()) : enqueue_checked(enqueue);
        if (enqueue_result || enqueue_result.error().partly_queued()) [[likely]] {
            sequence = sequences.add_submission();
            has_work_after_last_event_ = true;
            batched_submission_count_ += policy == event_policy::batched ? 1 : 0;
            if (policy == event_policy::immediate || handle_.is_borrowed()) try_record_event();
        }
        return enqueue_result;
    }

    /// Records an event for the earlier submissions, so that a later wait for them does not also wait for the
    /// blocking operation that is queued next. Call it only from an `enqueue_function`.
    result<void> record_event_before_blocking() noexcept {
        return has_work_after_last_event_ ? record_new_event() : success();
    }
    /// Queues a callback that runs `task`. Call it only from an `enqueue_function`.
    result<void> enqueue_task(std::shared_ptr<host_task> task) noexcept;

    /// Ensures that the last submission has a completion event, and returns the submission's number.
    result<sequence_number> record_event() noexcept;

    /// Makes later submissions wait on the device until submission `sequence` of `other` has completed.
    result<void> order_after(stream_timeline& other, sequence_number sequence);
    /// Makes later submissions wait on the device until `event` has completed.
    result<void> order_after(CUevent event) noexcept;

    /// Queries whether submission `sequence` has completed. Any context may be current.
    result<progress> poll(sequence_number sequence) noexcept;
    /// Returns true if submission `sequence` has completed, or if the device has faulted and no callback is
    /// pending. May query the driver; a failed query alone does not count as completion.
    bool poll_completion(sequence_number sequence) noexcept;
    /// Blocks until submission `sequence` has completed. Any thread may call it, with any context current.
    result<void> wait_for(sequence_number sequence) noexcept;

    sequence_counter sequences;
    stream_callback_state callbacks;

private:
    /// The maximum number of `event_policy::batched` submissions that share one event.
    static constexpr unsigned max_batch_size = 32;

    /// The latest submission of another timeline that this stream is already ordered after.
    struct cached_wait {
        std::uint64_t timeline_id = 0;
        sequence_number sequence = 0;
    };

    // The following functions require `mutex_`.
    result<void> enqueue_checked(enqueue_function enqueue) noexcept;
    template <class Body>
    auto run_in_own_context(Body body) noexcept -> decltype(body());
    result<void> record_new_event() noexcept;
    void try_record_event() noexcept;
    result<completion_event*> find_or_record_event(sequence_number sequence) noexcept;
    result<void> enqueue_event_wait(CUevent event) noexcept;

    std::atomic<device_context*> context_;  // null once detached
    driver_state& cuda_;
    const std::uint64_t id_;

    mutable ranked_mutex<spin_mutex, lock_rank::stream_timeline> mutex_{id_};
    bool has_work_after_last_event_ = false;
    unsigned batched_submission_count_ = 0;
    stream_handle handle_;
    completion_event_pool events_;
    std::array<cached_wait, 16> cached_waits_{};  // direct-mapped by timeline id
};

/// One submission of one stream.
struct submission_ref {
    /// Returns true if the submission is known to have completed. Makes no driver call.
    bool is_completed() const noexcept { return timeline->sequences.is_completed(sequence); }
    /// See `stream_timeline::poll_completion`.
    bool poll_completion() const noexcept { return timeline->poll_completion(sequence); }

    std::shared_ptr<stream_timeline> timeline;
    sequence_number sequence = 0;
};

}  // namespace custody::detail
