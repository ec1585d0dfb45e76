#pragma once

#include "simulator/core/driver_object.hpp"
#include "simulator/objects/node_id.hpp"

#include <map>
#include <vector>

namespace custody::mock {

struct simulated_stream;

/// A stream capture. It exists from cuStreamBeginCapture until no stream or event refers to it.
struct stream_capture {
    std::uint64_t id = 0;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    /// The `thread_state::id` of the thread that began the capture.
    std::uint64_t thread_id = 0;
    CUgraph graph = nullptr;
    /// The participating streams. The first is the origin stream, which began the capture.
    std::vector<std::weak_ptr<simulated_stream>> streams;
    /// The allocations that the captured nodes free, each with the call that added the node.
    std::map<const driver_object*, call_record> freed_allocations{};
    bool is_invalidated = false;
    bool has_ended = false;
};

/// A position in a stream capture.
struct capture_point {
    /// Null if there is no capture.
    std::shared_ptr<stream_capture> capture;
    /// The nodes that the next captured node depends on.
    std::vector<node_id> dependencies;
};

}  // namespace custody::mock
