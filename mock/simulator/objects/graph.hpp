#pragma once

#include "simulator/objects/executable_graph.hpp"

namespace custody::mock {

/// The object behind a `CUgraph`.
struct simulated_graph : driver_object {
    graph_nodes nodes;
    /// The latest instantiation. A graph with memory nodes can have only one at a time.
    std::weak_ptr<simulated_executable_graph> executable;
};

}  // namespace custody::mock
