// Making a context current, detecting that it is lost, and the guarded release path.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {
namespace {

struct current_context_fixture : intercepting_fixture {
    ~current_context_fixture() { set_current_context(nullptr); }

    void set_current_context(CUcontext handle) const { cuda.unsafe_table()(call::ctx_set_current, handle); }
    CUcontext get_current_context() const {
        CUcontext handle = nullptr;
        require_value(check(cuda.unsafe_table()(call::ctx_get_current, &handle)));
        return handle;
    }

    custody::context caller_context = open_context(1);
};

/// Provides two events. Closing the first has detected a device fault, and `cuEventDestroy` keeps returning
/// it.
struct faulted_release_fixture : intercepting_fixture {
    faulted_release_fixture() {
        may_leak = true;
        fail_call(call::event_destroy, CUDA_ERROR_LAUNCH_FAILED);
        first_close_result = first_event.close();
    }

    event first_event = require_value(context.make_event());
    event second_event = require_value(context.make_event());
    result<void> first_close_result = success();
};

}  // namespace

TEST_CASE_METHOD(current_context_fixture,
                 "device_context::run pushes its context over the caller's and pops it once", "[context]") {
    set_current_context(caller_context.unsafe_handle());
    CHECK(count_calls_during(call::ctx_pop_current, [&] { require_value(context.memory()); }) == 1);
    CHECK(get_current_context() == caller_context.unsafe_handle());
}

TEST_CASE_METHOD(current_context_fixture,
                 "device_context::run does not pop the caller's context if the push fails", "[context]") {
    set_current_context(caller_context.unsafe_handle());
    fail_call(call::ctx_push_current, CUDA_ERROR_UNKNOWN);
    CHECK_FALSE(context.memory());
    CHECK(get_current_context() == caller_context.unsafe_handle());
}

TEST_CASE_METHOD(current_context_fixture,
                 "device_context::run retries a failed pop once before it reports a cleanup failure",
                 "[context]") {
    set_current_context(caller_context.unsafe_handle());
    const std::size_t failure_count = GENERATE(1U, 2U);
    fail_call(call::ctx_pop_current, CUDA_ERROR_UNKNOWN, failure_count);
    require_value(context.memory());
    CHECK((get_current_context() == caller_context.unsafe_handle()) == (failure_count == 1));
    CHECK(take_cleanup_failures().size() == failure_count - 1);
    set_current_context(nullptr);
}

TEST_CASE_METHOD(current_context_fixture, "device_context::check_alive does not query a lost context again",
                 "[context]") {
    fail_call(call::ctx_get_id, GENERATE(CUDA_ERROR_CONTEXT_IS_DESTROYED, CUDA_ERROR_INVALID_CONTEXT), 1);
    const auto check_is_lost = [&] { CHECK(require_error(caller_context.memory()) == errc::context_lost); };
    check_is_lost();
    CHECK(count_calls_during(call::ctx_get_id, check_is_lost) == 0);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "device_context::release does not restore a capture mode that it failed to relax",
                 "[context][lifetime]") {
    auto closed_event = require_value(context.make_event());
    fail_call(call::thread_exchange_capture_mode, CUDA_ERROR_UNKNOWN);
    // The two calls are the attempt to relax the mode and its retry.
    CHECK(count_calls_during(call::thread_exchange_capture_mode,
                             [&] { require_value(closed_event.close()); }) == 2);
}

TEST_CASE_METHOD(faulted_release_fixture, "device_context::release reports a device fault only once",
                 "[context][lifetime]") {
    CHECK(require_error(first_close_result) == errc::device_fault);
    CHECK(second_event.close());
}

TEST_CASE_METHOD(faulted_release_fixture,
                 "device_context::release reports other failures after a device fault",
                 "[context][lifetime]") {
    fail_call(call::event_destroy, CUDA_ERROR_UNKNOWN);
    CHECK(require_error(second_event.close()) == errc::driver_failure);
}

TEST_CASE_METHOD(driver_fixture, "context::close returns a failure to release the primary context",
                 "[context][lifetime]") {
    auto primary_context = require_value(context::primary(cuda));
    simulator->fail_call(call::primary_ctx_release);
    CHECK(std::string{require_error(primary_context.close()).call()} == "cuDevicePrimaryCtxRelease");
}

}  // namespace custody::testing
