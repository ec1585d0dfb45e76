#pragma once

#include <string>

namespace custody::detail {

/// A `__device__` or `__constant__` variable that an image defines.
struct image_variable {
    std::string symbol;
    bool is_constant = false;
};

}  // namespace custody::detail
