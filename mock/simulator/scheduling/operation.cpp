#include "simulator/scheduling/operation.hpp"

#include <algorithm>

namespace custody::mock {

bool operation::happens_before(const operation& later) const {
    if (position->observed_time <= later.host_sync_time) return true;
    if (position->queue == later.position->queue) return get_issue_time() <= later.get_issue_time();
    if (!later.predecessors) return false;
    const auto predecessor = later.predecessors->find(position->queue);
    return predecessor != later.predecessors->end() && predecessor->second->issue_time >= get_issue_time();
}

void operation::order_after(const operation& earlier) {
    timeline_end_time = std::max(timeline_end_time, earlier.timeline_end_time);
    host_sync_time = std::max(host_sync_time, earlier.host_sync_time);
    if (earlier.happens_before(*this)) return;
    vector_clock merged_clock{{earlier.position->queue, earlier.position}};
    for (const auto& clock : {predecessors, earlier.predecessors}) {
        if (!clock) continue;
        for (const auto& [queue, candidate] : *clock) {
            if (candidate->observed_time <= host_sync_time) continue;
            auto& latest = merged_clock[queue];
            if (!latest || latest->issue_time < candidate->issue_time) latest = candidate;
        }
    }
    predecessors = std::make_shared<const vector_clock>(std::move(merged_clock));
}

std::ostream& operator<<(std::ostream& out, const operation& work) {
    if (!work.call) return out << "the host";
    out << *work.call << work.detail;
    return work.position->queue == host_queue ? out : out << " on " << work.stream;
}

}  // namespace custody::mock
