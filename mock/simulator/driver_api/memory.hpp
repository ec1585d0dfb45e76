#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Frees `block` from the host. Reports a finding if the host has not synchronized with work that uses it.
void free_immediately(address_space& memory, scheduler& work_scheduler, access_checker& checker,
                      const allocation_ptr& block);

}  // namespace custody::mock
