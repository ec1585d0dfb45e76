// Releasing an object when the driver fails, forbids or no longer accepts the call.
#include "support/child_process.hpp"
#include "support/fixtures.hpp"

#include <semaphore>
#include <thread>

namespace custody::testing {
namespace {

/// A context on a driver whose cuEventDestroy destroys the event but reports a failure.
struct failing_event_destroy_fixture : driver_fixture {
    custody::context context =
        require_value(context::primary(cuda.with(call::event_destroy, [this](CUevent handle) {
            require_value(check(cuda.unsafe_table()(call::event_destroy, handle)));
            return CUDA_ERROR_UNKNOWN;
        })));
};

}  // namespace

TEST_CASE_METHOD(failing_event_destroy_fixture,
                 "close returns a release failure instead of passing it to the cleanup handler",
                 "[driver][lifetime]") {
    CHECK(std::string{require_error(require_value(context.make_event()).close()).call()} == "cuEventDestroy");
    require_value(context.synchronize());
    CHECK(cleanup_failures.empty());
}

TEST_CASE_METHOD(failing_event_destroy_fixture,
                 "driver::on_cleanup_failure receives a destructor's release failure once",
                 "[driver][lifetime]") {
    require_value(context.make_event());
    CHECK(std::exchange(cleanup_failures, {}).size() == 1);
    require_value(context.synchronize());
}

TEST_CASE("driver::report_cleanup_failure prints to stderr if there is no handler", "[driver][error]") {
    const child_process_result child = run_in_child_process([] {
        mock::simulator{}.driver().report_cleanup_failure(error{errc::library_failure, "cublasDestroy"});
        return true;
    });
    CHECK(child.succeeded);
    CHECK(child.stderr_text ==
          contains_substring{"cleanup failed: external library call failed: cublasDestroy"});
}

TEST_CASE("a destructor prints its release failure to stderr if there is no handler", "[driver][lifetime]") {
    const child_process_result child = run_in_child_process([] {
        const driver cuda =
            mock::simulator{}.driver().with(call::event_destroy, [](CUevent) { return CUDA_ERROR_UNKNOWN; });
        return context::primary(cuda).value().make_event().has_value();
    });
    CHECK(child.succeeded);
    CHECK(child.stderr_text == contains_substring{"cuEventDestroy returned CUDA_ERROR_UNKNOWN"});
}

TEST_CASE_METHOD(context_fixture, "a buffer destroyed where driver calls are not permitted is freed later",
                 "[driver][lifetime]") {
    auto data = require_value(stream.allocate<float>(1));
    std::optional<error> synchronize_error;
    simulator->replace_kernel("always_trap", [&] {
        synchronize_error = stream.synchronize().error();
        data = {};
    });
    require_value(stream.launch(require_value(common_module.kernel<void()>("always_trap")), {1, 1}));
    require_value(stream.synchronize());
    CHECK(synchronize_error == errc::not_permitted);
    CHECK(simulator->calls_made(call::mem_free) == 1);
}

TEST_CASE("close of a context's last object releases the context where driver calls are not permitted",
          "[driver][context][lifetime]") {
    const mock::simulator gpu;
    const auto forbidden_thread = std::make_shared<std::atomic<std::thread::id>>();
    const auto context_released = std::make_shared<std::binary_semaphore>(0);
    const driver cuda =
        gpu.driver()
            .with(call::ctx_get_current,
                  [base = gpu.driver(), forbidden_thread](CUcontext* current) {
                      if (*forbidden_thread == std::this_thread::get_id()) return CUDA_ERROR_NOT_PERMITTED;
                      return base.unsafe_table()(call::ctx_get_current, current);
                  })
            .with(call::primary_ctx_release, [base = gpu.driver(), context_released](CUdevice device_handle) {
                const CUresult status = base.unsafe_table()(call::primary_ctx_release, device_handle);
                context_released->release();
                return status;
            });
    auto data =
        require_value(require_value(require_value(context::primary(cuda)).make_stream()).allocate<int>(1));
    *forbidden_thread = std::this_thread::get_id();
    require_value(data.close());
    REQUIRE(context_released->try_acquire_for(60s));
    CHECK(gpu.findings().empty());
}

TEST_CASE_METHOD(driver_fixture,
                 "close succeeds without releasing the handle after the driver is deinitialized",
                 "[driver][lifetime]") {
    const mock::simulator gpu;
    bool is_deinitialized = false;
    const auto forward_until_deinitialized = [&](auto call) {
        return [&, call](auto... arguments) {
            return is_deinitialized ? CUDA_ERROR_DEINITIALIZED
                                    : gpu.driver().unsafe_table()(call, arguments...);
        };
    };
    const driver exiting_driver =
        gpu.driver()
            .with(call::ctx_get_current, forward_until_deinitialized(call::ctx_get_current))
            .with(call::primary_ctx_release, forward_until_deinitialized(call::primary_ctx_release));
    exiting_driver.on_cleanup_failure([&](const error& failure) { cleanup_failures.push_back(failure); });
    auto event = require_value(require_value(context::primary(exiting_driver)).make_event());
    is_deinitialized = true;
    require_value(event.close());
    CHECK(gpu.calls_made(call::event_destroy) == 0);
}

TEST_CASE_METHOD(driver_fixture, "context::synchronize retries a release that the driver did not permit",
                 "[driver][lifetime]") {
    int attempt_count = 0;
    const auto primary = require_value(context::primary(cuda.with(call::event_destroy, [&](CUevent handle) {
        return ++attempt_count == 1 ? CUDA_ERROR_NOT_PERMITTED
                                    : cuda.unsafe_table()(call::event_destroy, handle);
    })));
    require_value(require_value(primary.make_event()).close());
    CHECK(attempt_count == 1);
    require_value(primary.synchronize());
    CHECK(attempt_count == 2);
}

TEST_CASE_METHOD(driver_fixture, "buffer::close makes the context current if cuMemFreeAsync requires it",
                 "[driver][context][memory]") {
    const driver strict_driver = cuda.with(call::mem_free_async, [&](auto... arguments) {
        CUcontext current = nullptr;
        require_value(check(cuda.unsafe_table()(call::ctx_get_current, &current)));
        return current == nullptr ? CUDA_ERROR_INVALID_CONTEXT
                                  : cuda.unsafe_table()(call::mem_free_async, arguments...);
    });
    const auto stream = require_value(require_value(context::primary(strict_driver)).make_stream());
    require_value(require_value(stream.allocate<int>(1)).close());
    CHECK(simulator->calls_made(call::mem_free_async) == 1);
}

TEST_CASE_METHOD(driver_fixture,
                 "a context from context::create is not destroyed again after an external cuCtxDestroy",
                 "[driver][context][lifetime]") {
    const bool is_used_before_destruction = GENERATE(true, false);
    const auto created_context = require_value(context::create(cuda));
    require_value(check(cuda.unsafe_table()(call::ctx_destroy, created_context.unsafe_handle())));
    if (is_used_before_destruction) CHECK(require_error(created_context.synchronize()) == errc::context_lost);
}

}  // namespace custody::testing
