#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Returns the text of the leak finding for `object`.
std::string describe_leak(const driver_object& object);

/// Returns the findings that apply only if the program ends now: a leak for each live object, and a deadlock
/// for each stream that is still waiting for a value. They are not added to the `finding_log`.
std::vector<finding> collect_exit_findings(driver_model& model);

}  // namespace custody::mock
