#pragma once

#include "ptx/parser/syntax.hpp"

#include <string>

namespace custody::mock {

/// Returns the declarations in a cubin: its kernels with their parameter layouts, its functions and its
/// variables.
ptx::translation_unit read_cubin(std::string bytes);

}  // namespace custody::mock
