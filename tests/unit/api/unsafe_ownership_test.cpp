// Transfers of ownership during which the driver fails.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

TEST_CASE_METHOD(driver_fixture,
                 "unsafe_adopt reports a failure to release the extra primary context reference",
                 "[unsafe][context]") {
    auto primary_context = require_value(context::primary(cuda));
    CUcontext handle = require_value(unsafe_release(primary_context));
    simulator->fail_call(call::primary_ctx_release);
    CHECK(unsafe_adopt(cuda, handle));
    CHECK(std::exchange(cleanup_failures, {}).size() == 1);
}

TEST_CASE_METHOD(intercepting_fixture, "unsafe_release leaves the object open if the wait for its work fails",
                 "[unsafe][lifetime]") {
    auto data = require_value(stream.allocate<int>(1));
    auto data_texture = require_value(texture::over(data));
    auto empty_graph = require_value(require_value(context.make_recording()).finish());
    fail_waits_and_queries();
    CHECK_FALSE(unsafe_release(data_texture));
    CHECK_FALSE(unsafe_release(empty_graph));
    CHECK(data_texture.is_open());
    CHECK(empty_graph.is_open());
    stop_intercepting();
}

}  // namespace custody::testing
