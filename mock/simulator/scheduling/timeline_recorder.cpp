#include "simulator/scheduling/timeline_recorder.hpp"

#include "common/string_format.hpp"
#include "simulator/scheduling/work_queues.hpp"

#include <nlohmann/json.hpp>

namespace custody::mock {

void timeline_recorder::record(const operation& completed) {
    track_names_.try_emplace(completed.position->queue, completed.stream);
    events_.push_back({get_call_traits(completed.call->api).symbol + completed.detail, completed.call->number,
                       completed.position->queue, completed.timeline_end_time, completed.run_index});
}

void timeline_recorder::write_json(std::ostream& out) const {
    using nlohmann::json;
    json json_events = json::array();
    for (const auto& [queue, stream] : track_names_) {
        json_events.push_back({{"ph", "M"},
                               {"pid", 1},
                               {"tid", queue},
                               {"name", "thread_name"},
                               {"args", {{"name", concatenate(stream)}}}});
    }
    for (const timeline_event& event : events_) {
        json_events.push_back({{"ph", "X"},
                               {"pid", 1},
                               {"tid", event.queue},
                               {"name", event.name},
                               {"ts", event.end_time - work_queues::nominal_duration},
                               {"dur", work_queues::nominal_duration},
                               {"args", {{"call", event.call_number}, {"order run", event.run_index}}}});
    }
    out << json{{"traceEvents", std::move(json_events)}}.dump(-1, ' ', false, json::error_handler_t::replace)
        << '\n';
}

}  // namespace custody::mock
