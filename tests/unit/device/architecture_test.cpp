#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE("architecture::parse is the inverse of architecture::name", "[device]") {
    for (const char* name : {"sm_75", "sm_90a", "sm_100f", "sm_121"})
        CHECK(require_value(architecture::parse(name)).name() == name);
}

TEST_CASE("architecture::parse accepts the compute_ prefix", "[device]") {
    CHECK(require_value(architecture::parse("compute_103")) == architecture{10, 3});
}

TEST_CASE("architecture::parse rejects a malformed name", "[device]") {
    for (const char* name : {"", "90", "sm_", "sm_9", "sm_90b", "sm_99999999999"})
        CHECK(require_error(architecture::parse(name)) == errc::invalid_argument);
}

}  // namespace custody::testing
