#pragma once

#include "simulator/objects/capture.hpp"
#include "simulator/scheduling/operation.hpp"

namespace custody::mock {

/// The object behind a `CUstream`, or a default stream.
struct simulated_stream : driver_object {
    queue_id queue = host_queue;
    int priority = 0;
    /// True if the stream synchronizes with the legacy stream.
    bool is_blocking = true;
    bool is_legacy = false;
    capture_point capture_state;
    /// The storage for the arrays that cuStreamGetCaptureInfo last returned.
    std::vector<CUgraphNode> reported_nodes;
    std::vector<CUgraphEdgeData> reported_edges;
};
using stream_ptr = std::shared_ptr<simulated_stream>;

}  // namespace custody::mock
