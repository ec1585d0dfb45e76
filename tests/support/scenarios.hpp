#pragma once

#include <custody/custody.hpp>

#include <span>

namespace custody::testing {

/// A small self-contained program. Together, the scenarios call every public function that calls the driver.
struct scenario {
    const char* name;
    result<void> (*run)(const driver& cuda);
};

/// The error that a scenario returns if it computes a wrong value, which reveals a lost driver error.
inline constexpr errc wrong_value_error = errc::file_error;

/// Returns all scenarios. The first call compiles their kernels, so that running a scenario does not.
std::span<const scenario> get_scenarios();

}  // namespace custody::testing
