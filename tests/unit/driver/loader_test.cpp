#include "support/fixtures.hpp"
#include "unit/driver/fake_libcuda.hpp"

namespace custody::testing {

TEST_CASE("driver::load_from names a library that does not exist", "[driver]") {
    const error failure = require_error(driver::load_from("libno_such_cuda.so.1"));
    CHECK(failure == errc::driver_not_found);
    CHECK(failure.message() == contains_substring{"libno_such_cuda.so.1"});
}

TEST_CASE("driver::load_from rejects a library that is not a CUDA driver", "[driver]") {
    CHECK(require_error(driver::load_from("libm.so.6")).message() == contains_substring{"not a CUDA driver"});
}

TEST_CASE("driver::load_from rejects the CUDA Toolkit's stub library", "[driver]") {
    CHECK(require_error(load_fake_driver("0")) == errc::stub_driver);
}

TEST_CASE("driver::load_from rejects a driver below the minimum version", "[driver]") {
    CHECK(require_error(load_fake_driver("12020")).message() ==
          contains_substring{"version 12.2 is below the minimum of 12.4"});
}

TEST_CASE("driver::load_from names a missing required function", "[driver]") {
    CHECK(require_error(load_fake_driver("12050")).message() ==
          contains_substring{"does not provide a required function: cuCtxGetId"});
}

TEST_CASE("driver::load_from rejects a null or empty library name", "[driver]") {
    CHECK(require_error(driver::load_from("")) == errc::invalid_argument);
    CHECK(require_error(driver::load_from(nullptr)) == errc::invalid_argument);
}

TEST_CASE("driver::load_from accepts a minimum-version driver that lacks an optional function", "[driver]") {
    const driver cuda = require_value(load_fake_driver("12040"));
    for_each_call(
        [&](call_id call) { CHECK(cuda.unsafe_table().has(call) == (call != call::device_get_uuid)); });
}

TEST_CASE("driver::load_from returns the same driver for the same library", "[driver]") {
    const driver cuda = require_value(load_fake_driver("12040"));
    CHECK(cuda == require_value(load_fake_driver("12040")));
}

TEST_CASE("driver::load loads libcuda.so.1", "[driver]") {
    CHECK(driver::load().has_value() == driver::load_from("libcuda.so.1").has_value());
}

}  // namespace custody::testing
