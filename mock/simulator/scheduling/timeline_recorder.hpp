#pragma once

#include "simulator/scheduling/operation.hpp"

#include <vector>

namespace custody::mock {

/// Records the timeline of completed operations, for a viewer such as Perfetto.
class timeline_recorder {
public:
    void record(const operation& completed);
    /// Writes the operations as JSON in the Trace Event Format, with one track for each queue.
    void write_json(std::ostream& out) const;

private:
    struct timeline_event {
        std::string name;
        std::size_t call_number;
        queue_id queue;
        logical_time end_time;
        std::uint64_t run_index;
    };

    std::vector<timeline_event> events_;
    std::map<queue_id, object_name> track_names_;
};

}  // namespace custody::mock
