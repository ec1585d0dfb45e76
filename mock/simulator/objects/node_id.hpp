#pragma once

#include <cstddef>

namespace custody::mock {

/// Identifies a graph node. A node keeps its id in the clones and instantiations of its graph.
using node_id = std::size_t;

}  // namespace custody::mock
