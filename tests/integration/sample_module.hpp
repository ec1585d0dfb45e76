#pragma once

#include "support/fixtures.hpp"

namespace custody::testing {

/// Returns the PTX image of data/images/sample.cu. The first call compiles it.
inline const image& get_sample_image() {
    static const image compiled_image = require_value(compile(read_text(get_data_path("images/sample.cu"))));
    return compiled_image;
}

}  // namespace custody::testing
