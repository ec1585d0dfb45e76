#pragma once

#include "simulator/objects/graph_node.hpp"

namespace custody::mock {

/// The object behind a `CUgraphExec`.
struct simulated_executable_graph : driver_object {
    graph_nodes nodes;
    /// True if it was instantiated with `CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH`.
    bool frees_on_launch = false;
    /// The queues for the chains of nodes. Launches of one executable graph are serialized, so they share
    /// them.
    std::vector<queue_id> queues;
    operation_ptr last_launch;
};

}  // namespace custody::mock
