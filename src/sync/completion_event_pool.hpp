#pragma once

#include "device/device_context.hpp"
#include "sync/sequence_counter.hpp"

#include <algorithm>
#include <vector>

namespace custody::detail {

/// An event that was recorded after submission `sequence`. When it completes, that submission and all earlier
/// ones have completed.
struct completion_event {
    sequence_number sequence;
    CUevent event;
    /// The number of threads blocked on the event. It is not reused or destroyed until this is zero.
    unsigned host_waiter_count;
};

/// The completion events of one stream. Every member requires the timeline's lock.
class completion_event_pool {
public:
    /// Records an event on `stream` after its last submission. Reuses an event if one has completed or the
    /// pool is full, and otherwise creates one in `context`.
    result<void> record(device_context& context, CUstream stream, const sequence_counter& sequences) noexcept;

    /// Returns the earliest event recorded at or after submission `sequence`, or null. The pointer is valid
    /// until the next `record`.
    completion_event* find_covering(sequence_number sequence) noexcept {
        const auto entry = std::ranges::lower_bound(events_, sequence, {}, &completion_event::sequence);
        return entry == events_.end() ? nullptr : &*entry;
    }

    /// Decrements the waiter count of `event`, whose position `record` may have changed during the wait.
    void remove_host_waiter(CUevent event) noexcept;
    bool has_host_waiters() const noexcept;

    /// Destroys every event, and returns the first failure.
    result<void> destroy_all(driver_state& cuda) noexcept;

private:
    /// Beyond this count the oldest event is reused, and a wait for its submission uses the next event. That
    /// lengthens the wait, but never omits it.
    static constexpr std::size_t max_event_count = 32;

    std::vector<completion_event> events_;  // oldest first
};

}  // namespace custody::detail
