#pragma once

#include "stream/operand_validation.hpp"
#include "sync/stream_wait.hpp"
#include "sync/tracker_lock_set.hpp"

namespace custody::detail {

/// The state of a `custody::stream`. All work is queued through it, which orders the work after the accesses
/// that conflict with it.
class stream_state : public object_state {
public:
    /// Constructs a stream that has no handle yet. Use `create` or `wrap`.
    explicit stream_state(const std::shared_ptr<context_core>& parent);
    ~stream_state();

    /// Creates a stream. It runs no user code, even on failure, so the caller may hold a lock.
    static result<std::shared_ptr<stream_state>> create(const std::shared_ptr<context_core>& parent,
                                                        unsigned flags, int priority);
    /// Adopts or borrows `external_stream`.
    static result<std::shared_ptr<stream_state>> wrap(const std::shared_ptr<context_core>& parent,
                                                      CUstream external_stream, ownership mode);

    /// Atomically orders the stream after every access that conflicts with `accesses`, calls `enqueue`, and
    /// records the new accesses. It may reorder `accesses`.
    /// @param host_policy When to record the completion event, if the host can access any of the memory.
    template <class Enqueue>
    result<void> submit(std::span<access> accesses, const Enqueue& enqueue,
                        event_policy host_policy = event_policy::immediate) const {
        const tracker_lock_set locks{accesses};
        event_policy policy = event_policy::lazy;
        for (access& operand : accesses) {
            access_tracker& tracker = *operand.memory->tracker;
            policy = std::max(policy, tracker.get_event_policy(host_policy));
            operand.repeated_sequence = tracker.find_repeated_access(*timeline, operand.usage);
            // Only the slow path converts offsets, which would add several percent to every launch.
            if (operand.repeated_sequence == nullptr || operand.memory->physical_offset != 0)
                return submit_locked(accesses, enqueue, host_policy);
            tracker.inherit_callback_dependencies(*timeline, operand.usage.kind);
        }
        return submit_repeated(accesses, enqueue, policy);
    }

    /// Submits as `submit` does, for a caller that already holds the trackers' locks.
    result<void> submit_locked(std::span<const access> accesses, enqueue_function enqueue,
                               event_policy host_policy) const;

    /// Submits `enqueue` as a write of the first `bytes` of new physical memory, which has no mapping yet and
    /// which no other thread can reach.
    result<void> submit_initial_write(access_tracker& tracker, std::size_t bytes,
                                      enqueue_function enqueue) const;

    /// Submits as `submit` does, but `enqueue` is user code, so it runs with no lock held. Until it returns,
    /// conflicting work fails with `errc::busy`.
    result<void> submit_external(std::span<access> accesses, enqueue_function enqueue) const;

    /// Blocks until work with these accesses could start immediately. Work that blocks inside the driver
    /// calls this first, so that it does not wait while it holds the trackers' locks.
    result<void> wait_until_ready(std::span<access> accesses) const;

    const std::shared_ptr<stream_timeline> timeline;

private:
    // The following functions require the trackers' locks.

    /// The fast path: every access repeats a recorded one, so only the sequence numbers change.
    template <class Enqueue>
    result<void> submit_repeated(std::span<const access> accesses, const Enqueue& enqueue,
                                 event_policy policy) const noexcept {
        sequence_number sequence = 0;
        auto submit_result = timeline->submit(enqueue, policy, sequence);
        if (sequence != 0) {
            for (const access& operand : accesses) *operand.repeated_sequence = sequence;
        }
        return submit_result;
    }

    /// Submits and records accesses whose conflicts have already been waited for.
    result<void> submit_and_record(std::span<const access> accesses, enqueue_function enqueue,
                                   event_policy host_policy) const;

    std::unique_ptr<driver_resource> resource_;
    bool was_opened_ = false;
};

}  // namespace custody::detail
