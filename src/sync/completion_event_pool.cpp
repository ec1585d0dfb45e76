#include "sync/completion_event_pool.hpp"

#include <custody/detail/entry_point.hpp>

#include <algorithm>

namespace custody::detail {

result<void> completion_event_pool::record(device_context& context, CUstream stream,
                                           const sequence_counter& sequences) noexcept {
    auto entry = std::ranges::find(events_, 0U, &completion_event::host_waiter_count);
    if (entry == events_.end() ||
        (events_.size() < max_event_count && !sequences.is_completed(entry->sequence))) {
        CUSTODY_TRY(catch_exceptions([&]() -> result<void> {
            events_.reserve(std::max(max_event_count, events_.size() + 1));
            return success();
        }));
        CUSTODY_TRY_ASSIGN(CUevent event, context.run_nested([&] {
            return context.cuda.get(call::event_create, unsigned{CU_EVENT_DISABLE_TIMING});
        }));
        entry = events_.insert(events_.begin(), {0, event, 0});  // covers no submission until it is recorded
    }
    CUSTODY_TRY(context.cuda.call(call::event_record, entry->event, stream));
    entry->sequence = sequences.peek_last_submitted();
    std::rotate(entry, entry + 1, events_.end());
    return success();
}

void completion_event_pool::remove_host_waiter(CUevent event) noexcept {
    --std::ranges::find(events_, event, &completion_event::event)->host_waiter_count;
}

bool completion_event_pool::has_host_waiters() const noexcept {
    return std::ranges::any_of(events_, &completion_event::host_waiter_count);
}

result<void> completion_event_pool::destroy_all(driver_state& cuda) noexcept {
    result<void> first_failure = success();
    for (const completion_event& entry : std::exchange(events_, {})) {
        auto destroy_result = cuda.call(call::event_destroy, entry.event);
        if (first_failure) first_failure = std::move(destroy_result);
    }
    return first_failure;
}

}  // namespace custody::detail
