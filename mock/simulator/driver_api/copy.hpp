#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Validates a copy and returns the node that performs it.
graph_node make_copy_node(driver_model& model, const CUDA_MEMCPY3D& copy);

}  // namespace custody::mock
