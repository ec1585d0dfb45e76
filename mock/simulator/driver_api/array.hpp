#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Removes `array` from the registry and frees its storage, without waiting for queued work.
void destroy_array(driver_model& model, CUarray array);

}  // namespace custody::mock
