#pragma once

#include "simulator/objects/event.hpp"
#include "simulator/objects/kernel.hpp"
#include "simulator/objects/node_id.hpp"
#include "simulator/scheduling/task.hpp"

namespace custody::mock {

/// Validated work that can be enqueued on a stream or added to a graph.
struct graph_node {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    /// Only a batch of memory operations has more than one task.
    std::vector<task> tasks{};
    /// The values that an update of an executable graph must not change.
    std::vector<std::uint64_t> immutable_parameters{};

    /// Set for a kernel node.
    kernel_call launch{};
    /// Set for an event record or event wait node.
    std::shared_ptr<simulated_event> event{};
    /// Set for a memory allocation or free node.
    allocation_ptr memory{};
    /// Set for a child graph node.
    std::shared_ptr<const std::map<node_id, graph_node>> child_graph{};

    std::vector<node_id> dependencies{};
    CUgraphNode handle = nullptr;
};
using graph_nodes = std::map<node_id, graph_node>;

/// The object behind a `CUgraphNode`. It locates the `graph_node` in its graph.
struct simulated_node : driver_object {
    CUgraph graph = nullptr;
    node_id id = 0;
};

}  // namespace custody::mock
