#pragma once

#include "sync/access_tracker.hpp"

#include <algorithm>
#include <span>

namespace custody::detail {

/// Locks the tracker of each access in a list, once, for its lifetime. It may reorder the list.
class tracker_lock_set {
public:
    explicit tracker_lock_set(std::span<access> accesses) noexcept : accesses_(accesses) {
        // try_lock cannot deadlock, so it needs no order. It also fails on a tracker that appears twice in
        // non-adjacent positions.
        std::size_t locked_count = 0;
        for (const access_tracker* previous = nullptr; locked_count < accesses.size(); ++locked_count) {
            access_tracker* const tracker = accesses[locked_count].memory->tracker;
            if (std::exchange(previous, tracker) != tracker && !tracker->try_lock()) break;
        }
        if (locked_count < accesses.size()) [[unlikely]]
            relock_in_order(locked_count);
    }
    tracker_lock_set(const tracker_lock_set&) = delete;
    tracker_lock_set& operator=(const tracker_lock_set&) = delete;
    ~tracker_lock_set() {
        for_each_tracker(accesses_, [](access_tracker& tracker) { tracker.unlock(); });
    }

private:
    [[gnu::noinline]] void relock_in_order(std::size_t locked_count) const noexcept {
        for_each_tracker(accesses_.first(locked_count), [](access_tracker& tracker) { tracker.unlock(); });
        std::ranges::sort(accesses_, {},
                          [](const access& operand) { return operand.memory->tracker->get_id(); });
        for_each_tracker(accesses_, [](access_tracker& tracker) { tracker.lock(); });
    }

    /// Calls `action` once for each sequence of adjacent accesses that have the same tracker.
    template <class Action>
    static void for_each_tracker(std::span<const access> accesses, Action action) noexcept {
        const access_tracker* previous = nullptr;
        for (const access& operand : accesses) {
            access_tracker* const tracker = operand.memory->tracker;
            if (std::exchange(previous, tracker) != tracker) action(*tracker);
        }
    }

    std::span<access> accesses_;
};

}  // namespace custody::detail
