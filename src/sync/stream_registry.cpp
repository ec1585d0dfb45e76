#include "sync/stream_registry.hpp"

#include <algorithm>

namespace custody::detail {

void stream_registry::add(const std::shared_ptr<stream_timeline>& timeline) {
    const std::lock_guard lock{mutex_};
    timelines_.emplace(timeline->get_id(), timeline);
}

void stream_registry::remove(const stream_timeline& timeline) noexcept {
    const std::lock_guard lock{mutex_};
    timelines_.erase(timeline.get_id());
}

std::vector<submission_ref> stream_registry::get_all_streams() const {
    std::vector<submission_ref> streams;
    const std::lock_guard lock{mutex_};
    streams.reserve(timelines_.size());
    for (const auto& entry : timelines_) streams.push_back({entry.second});
    return streams;
}

std::vector<submission_ref> stream_registry::get_pending_submissions() const {
    std::vector<submission_ref> submissions = get_all_streams();
    for (submission_ref& submission : submissions)
        submission.sequence = submission.timeline->get_last_submitted();
    std::erase_if(submissions, [](const submission_ref& submission) { return submission.is_completed(); });
    return submissions;
}

bool stream_registry::poll_idle() const {
    return std::ranges::all_of(get_pending_submissions(), &submission_ref::poll_completion);
}

result<void> stream_registry::take_callback_failure() const {
    for (const submission_ref& stream : get_all_streams())
        CUSTODY_TRY(stream.timeline->callbacks.dependencies.take_failure());
    return success();
}

}  // namespace custody::detail
