#pragma once

#include "support/fixtures.hpp"

namespace custody::testing {

/// Loads the build of fake_libcuda.cpp whose FAKE_VERSION is `version`.
inline result<driver> load_fake_driver(const std::string& version) {
    return driver::load_from((get_data_path("..") / ("libfake_cuda_" + version + ".so")).c_str());
}

}  // namespace custody::testing
