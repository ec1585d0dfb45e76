// The failure paths of allocating, pinning and unpinning host memory.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

TEST_CASE_METHOD(intercepting_fixture,
                 "context::allocate_host frees its first allocation if its last driver call fails once",
                 "[host_memory]") {
    intercepted.tune({});
    require_value(context.allocate_host<int>(1));  // a cached block to reclaim, so that the call is retried
    fail_call(call::mem_host_get_device_pointer, CUDA_ERROR_OUT_OF_MEMORY, 1);
    const auto buffer = require_value(context.allocate_host<int>(1, {.write_combined = true}));
    CHECK(get_call_count(call::mem_host_alloc) - get_call_count(call::mem_free_host) == 1);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "context::pin unregisters the memory immediately if its last driver call fails",
                 "[host_memory]") {
    // The context is busy, which would otherwise defer the release.
    submit_empty_work(*get_timeline(stream));
    force_queries_pending();
    fail_call(call::mem_host_get_device_pointer, CUDA_ERROR_UNKNOWN);
    CHECK(count_calls_during(call::mem_host_unregister, [&] { CHECK_FALSE(context.pin(std::vector{1})); }) ==
          1);
}

TEST_CASE_METHOD(context_fixture, "pinned::unpin fails after an assignment through its host_buffer base",
                 "[host_memory]") {
    pinned<std::vector<int>> pinned_container;
    pinned_container = require_value(context.pin(std::vector{1}));
    static_cast<host_buffer<int>&>(pinned_container) = require_value(context.allocate_host<int>(1));
    CHECK(require_error(pinned_container.unpin()) == errc::invalid_argument);
}

}  // namespace custody::testing
