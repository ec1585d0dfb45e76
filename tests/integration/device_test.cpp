#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE_METHOD(driver_fixture, "device::name and device::uuid identify the GPU", "[device]") {
    const device gpu = require_value(device::at(cuda, 0));
    CHECK(require_value(gpu.name()) == contains_substring{"NVIDIA"});
    const std::string uuid = require_value(gpu.uuid());
    CHECK(uuid.starts_with("GPU-"));
    CHECK(uuid.size() == 40);
    CHECK(uuid.find_first_not_of("0123456789abcdef-", 3) == std::string::npos);
}

TEST_CASE_METHOD(driver_fixture, "device reports its memory size, attributes and compute capability",
                 "[device]") {
    const device gpu = require_value(device::at(cuda, 0));
    CHECK(require_value(gpu.total_memory()) > std::size_t{1} << 32);
    CHECK(require_value(gpu.get(attribute::warp_size)) == 32);
    CHECK(require_value(gpu.get(attribute::memory_pools)));
    CHECK(require_value(gpu.compute_capability()) >= architecture{7, 5});
}

TEST_CASE_METHOD(driver_fixture, "driver::version is at least driver::min_supported_version", "[driver]") {
    CHECK(require_value(cuda.version()) >= driver::min_supported_version);
}

TEST_CASE_METHOD(driver_fixture,
                 "device::at fails with errc::no_device for an ordinal equal to device::count", "[device]") {
    const int device_count = require_value(device::count(cuda));
    REQUIRE(device_count >= 1);
    CHECK(require_error(device::at(cuda, device_count)) == errc::no_device);
}

}  // namespace custody::testing
