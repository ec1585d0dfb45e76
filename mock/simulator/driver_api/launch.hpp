#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Resolves `function` and copies its arguments, which are in either `arguments` or `extra`.
kernel_call make_kernel_call(const object_registry& objects, finding_log& findings, CUfunction function,
                             const launch_config& config, void** arguments, void** extra);
/// Applies the `CUlaunchAttributeID` `id` to `config`.
void apply_launch_attribute(finding_log& findings, launch_config& config, unsigned id,
                            const CUlaunchAttributeValue& value);
/// Validates a launch and returns the node that performs it.
graph_node make_kernel_node(const device_model& devices, kernel_runner& runner, kernel_call launch);

}  // namespace custody::mock
