#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Validates a fill that runs in `context`, and returns the node that performs it.
graph_node make_fill_node(const address_space& memory, finding_log& findings, access_checker& checker,
                          const CUDA_MEMSET_NODE_PARAMS& fill, const simulated_context& context);

}  // namespace custody::mock
