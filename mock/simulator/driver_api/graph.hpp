#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Adds `node` to `graph`, gives it a handle, and returns its id.
node_id add_node(object_registry& objects, CUgraph graph, graph_node node);
/// Removes `graph` and its nodes from the registry, frees the memory that they only reserved, and returns the
/// graph.
std::shared_ptr<simulated_graph> destroy_graph(object_registry& objects, address_space& memory,
                                               CUgraph graph);
/// Returns the node that a handle refers to.
graph_node& resolve_node(const object_registry& objects, CUgraphNode node);
/// Returns true if any of `nodes` allocates or frees memory.
bool has_memory_nodes(const graph_nodes& nodes);
/// Returns a copy of the kernel node `node` that has new launch parameters and the same attributes.
graph_node make_updated_kernel_node(driver_model& model, const graph_node& node,
                                    const CUDA_KERNEL_NODE_PARAMS* launch);

}  // namespace custody::mock
