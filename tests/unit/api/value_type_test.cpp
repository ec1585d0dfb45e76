// The public types that have value semantics.
#include "support/fixtures.hpp"

#include <system_error>

namespace custody::testing {

TEST_CASE("operator== compares the trailing members of each option and size type",
          "[kernel][context][jit][driver]") {
    CHECK(dimensions{1, 2, 3} != dimensions{1, 2, 4});
    CHECK(parameter_layout{0, 4} != parameter_layout{0, 8});
    CHECK(context_flags{} != context_flags{.keep_local_memory = true});
    CHECK(link_options{} != link_options{.error_log_bytes = 9});
    CHECK(tuning{} != tuning{.copy_threads = 3});
    CHECK(cache_usage{} != cache_usage{.copy_threads = 3});
}

TEST_CASE_METHOD(driver_fixture, "driver remains usable after it is moved from", "[driver]") {
    driver destination = cuda.without(call::mem_get_info);
    destination = std::move(cuda);  // NOLINT(performance-move-const-arg)
    // NOLINTNEXTLINE(bugprone-use-after-move)
    CHECK(require_value(cuda.version()) == require_value(destination.version()));
}

TEST_CASE("image remains usable after it is moved from", "[image]") {
    image source = require_value(image::from_ptx(".version 8.0"));
    image destination = get_common_kernels();
    destination = std::move(source);           // NOLINT(performance-move-const-arg)
    CHECK(source.ptx() == destination.ptx());  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("image::from_ptx rejects empty text", "[image]") {
    CHECK(require_error(image::from_ptx("")) == errc::invalid_image);
}

TEST_CASE("the custody error category has a message for an unknown code", "[error]") {
    CHECK(std::error_code{200, make_error_code(errc::busy).category()}.message() == "unknown error");
}

}  // namespace custody::testing
