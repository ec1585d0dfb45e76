#pragma once

#include "sync/stream_timeline.hpp"

#include <map>

namespace custody::detail {

/// The timelines of one context, including those of destroyed streams whose work has not completed.
class stream_registry {
public:
    void add(const std::shared_ptr<stream_timeline>& timeline);
    void remove(const stream_timeline& timeline) noexcept;

    /// Returns the last submission of each stream whose work is not known to have completed.
    std::vector<submission_ref> get_pending_submissions() const;
    /// Returns true if the work of every stream has completed. May query the driver.
    bool poll_idle() const;
    /// Removes and returns the failure of a callback on which any of the streams depends.
    result<void> take_callback_failure() const;

    /// Calls `visit(stream_timeline&)` for each timeline, without locking or allocating. For the context's
    /// shutdown, when no other thread can use the registry.
    template <class Visitor>
    void for_each_unlocked(Visitor visit) const {
        for (const auto& entry : timelines_) visit(*entry.second);
    }

private:
    /// Returns a reference to each timeline, with a sequence number of zero.
    std::vector<submission_ref> get_all_streams() const;

    mutable ranked_mutex<std::mutex, lock_rank::stream_registry> mutex_;
    std::map<std::uint64_t, std::shared_ptr<stream_timeline>> timelines_;
};

}  // namespace custody::detail
