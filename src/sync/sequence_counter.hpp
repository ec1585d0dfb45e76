#pragma once

#include "support/atomic_max.hpp"

#include <cstdint>

namespace custody::detail {

/// The position of a submission in its stream, counted from 1. A submission is one operation that custody
/// queues, such as a launch or a copy.
using sequence_number = std::uint64_t;

/// How far one stream's submissions have been queued, and how far they are known to have completed. No member
/// calls the driver or takes a lock.
class sequence_counter {
public:
    /// Counts a submission and returns its number. Requires the timeline's lock.
    sequence_number add_submission() noexcept {
        const sequence_number sequence = peek_last_submitted() + 1;
        last_submitted_.store(sequence, std::memory_order_release);
        return sequence;
    }
    /// Returns the last submission's number. Without the timeline's lock, it can miss a submission that
    /// another thread is making.
    sequence_number peek_last_submitted() const noexcept {
        return last_submitted_.load(std::memory_order_acquire);
    }

    /// Returns true if submission `sequence` is known to have completed.
    bool is_completed(sequence_number sequence) const noexcept {
        return sequence <= last_completed_.load(std::memory_order_acquire);
    }
    /// Records that all submissions up to `sequence` have completed.
    void set_completed(sequence_number sequence) noexcept { atomic_store_max(last_completed_, sequence); }
    void set_all_completed() noexcept { set_completed(peek_last_submitted()); }

    /// Records that submission `sequence` is a stream-ordered free. A pool can return that memory to the
    /// system only after the host has observed the free's completion.
    void set_last_free(sequence_number sequence) noexcept { atomic_store_max(last_free_, sequence); }
    sequence_number get_last_free() const noexcept { return last_free_.load(std::memory_order_acquire); }

private:
    std::atomic<sequence_number> last_submitted_{0};
    std::atomic<sequence_number> last_completed_{0};
    std::atomic<sequence_number> last_free_{0};
};

}  // namespace custody::detail
