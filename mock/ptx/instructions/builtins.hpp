#pragma once

#include "ptx/execution/bytecode.hpp"

namespace custody::mock::ptx {

/// Returns the handler of the driver-provided function `name`, or null if there is none with the argument
/// count of `site`. The handler expects the call site's index in `immediate`.
op_handler find_builtin_handler(std::string_view name, const call_site& site) noexcept;

}  // namespace custody::mock::ptx
