#include "support/fixtures.hpp"

#include <thread>

namespace custody::testing {
namespace {

CUcontext get_current_context_handle(const driver& cuda) {
    CUcontext handle = nullptr;
    require_value(check(cuda.unsafe_table()(call::ctx_get_current, &handle)));
    return handle;
}

/// Provides a second context on the same device, and a buffer in each context.
struct two_context_fixture : context_fixture {
    custody::context other_context = require_value(context::create(cuda));
    custody::stream other_stream = require_value(other_context.make_stream());
    buffer<float> other_data = require_value(other_stream.allocate<float>(4));
    buffer<float> data = require_value(stream.allocate<float>(4));
};

}  // namespace

TEST_CASE_METHOD(driver_fixture, "context::primary rejects a negative device ordinal", "[context][device]") {
    CHECK(require_error(context::primary(cuda, -1)).message() == contains_substring{"ordinal -1"});
}

TEST_CASE_METHOD(driver_fixture, "device::set_primary_flags sets the flags of the primary context",
                 "[context][device]") {
    const device gpu = require_value(device::at(cuda, 0));
    require_value(gpu.set_primary_flags({.sync_policy = host_sync_policy::block}));
    auto primary_context = require_value(context::primary(cuda));
    CHECK(require_value(primary_context.flags()).sync_policy == host_sync_policy::block);
}

TEST_CASE_METHOD(driver_fixture, "context::primary returns the same context each time", "[context]") {
    const device gpu = require_value(device::at(cuda, 0));
    auto first_owner = require_value(context::primary(cuda));
    auto second_owner = require_value(context::primary(cuda));
    CHECK(first_owner == second_owner);
    auto work_stream = require_value(first_owner.make_stream());
    auto data = require_value(require_value(second_owner.make_stream()).upload(std::vector{1, 2}));
    CHECK(work_stream.context() == first_owner);
    CHECK(require_value(data.device()) == gpu);
}

TEST_CASE_METHOD(driver_fixture, "the primary context stays active until its last object is released",
                 "[context][lifetime]") {
    const device gpu = require_value(device::at(cuda, 0));
    auto first_owner = require_value(context::primary(cuda));
    auto second_owner = require_value(context::primary(cuda));
    auto work_stream = require_value(first_owner.make_stream());
    auto data = require_value(require_value(second_owner.make_stream()).upload(std::vector{1, 2}));
    require_value(first_owner.close());
    require_value(second_owner.close());
    CHECK(require_value(work_stream.download(data)) == std::vector{1, 2});
    require_value(work_stream.close());
    CHECK(require_value(gpu.get_primary_context_state()).active);
    require_value(data.close());
    CHECK_FALSE(require_value(gpu.get_primary_context_state()).active);
}

TEST_CASE_METHOD(driver_fixture, "context::create applies the requested flags", "[context]") {
    const context_flags flags{.sync_policy = host_sync_policy::yield, .keep_local_memory = true};
    const auto created_context = require_value(context::create(cuda, 0, flags));
    CHECK(require_value(created_context.flags()) == flags);
}

TEST_CASE_METHOD(driver_fixture, "context::api_version returns the API version of a created context",
                 "[context]") {
    const auto created_context = require_value(context::create(cuda));
    CHECK(require_value(created_context.api_version()) == 3020);
}

TEST_CASE_METHOD(driver_fixture, "context::set_limit sets the value that context::limit returns",
                 "[context]") {
    const auto created_context = require_value(context::create(cuda));
    require_value(created_context.set_limit(context_limit::stack_bytes, 2048));
    CHECK(require_value(created_context.limit(context_limit::stack_bytes)) == 2048);
}

TEST_CASE_METHOD(driver_fixture,
                 "context::set_cache_config sets the value that context::cache_config returns", "[context]") {
    const auto created_context = require_value(context::create(cuda));
    require_value(created_context.set_cache_config(cache_preference::l1));
    CHECK(require_value(created_context.cache_config()) == cache_preference::l1);
}

TEST_CASE_METHOD(driver_fixture, "context::memory reports less free memory after an allocation",
                 "[context][memory]") {
    const auto created_context = require_value(context::create(cuda));
    const memory_usage usage_before = require_value(created_context.memory());
    const auto data = require_value(require_value(created_context.make_stream()).allocate<char>(256 << 20));
    require_value(created_context.synchronize());
    CHECK(require_value(created_context.memory()).free <= usage_before.free - data.size_bytes());
    CHECK(usage_before.free <= usage_before.total);
}

TEST_CASE_METHOD(driver_fixture, "context::current fails with errc::not_found if no context is current",
                 "[context]") {
    CHECK(require_error(context::current(cuda)) == errc::not_found);
}

TEST_CASE_METHOD(driver_fixture, "API calls and destructors preserve the calling thread's current context",
                 "[context]") {
    const driver_table& raw_driver = cuda.unsafe_table();
    CUcontext external_context = nullptr;
    require_value(check(raw_driver(call::ctx_create, &external_context, 0, 0)));
    {
        const auto created_context = require_value(context::create(cuda));
        auto data = require_value(require_value(created_context.make_stream()).allocate<int>(4));
        CHECK(get_current_context_handle(cuda) == external_context);
        const auto borrowed_context = require_value(context::current(cuda));
        CHECK(borrowed_context.unsafe_handle() == external_context);
        CHECK(require_error(require_value(borrowed_context.make_stream()).fill(data, 1)) ==
              errc::context_mismatch);
    }
    CHECK(get_current_context_handle(cuda) == external_context);
    require_value(check(raw_driver(call::ctx_destroy, external_context)));
    CHECK(get_current_context_handle(cuda) == nullptr);
}

TEST_CASE_METHOD(context_fixture,
                 "context::current equals context::primary while the primary context is current",
                 "[context]") {
    require_value(check(cuda.unsafe_table()(call::ctx_push_current, context.unsafe_handle())));
    CHECK(require_value(context::current(cuda)) == context);
    require_value(check(cuda.unsafe_table()(call::ctx_pop_current, nullptr)));
}

TEST_CASE_METHOD(driver_fixture,
                 "objects of a borrowed context fail with errc::context_lost after its owner destroys it",
                 "[context][lifetime]") {
    CUcontext external_context = nullptr;
    require_value(check(cuda.unsafe_table()(call::ctx_create, &external_context, 0, 0)));
    const auto borrowed_context = require_value(context::current(cuda));
    const auto work_stream = require_value(borrowed_context.make_stream());
    const auto data = require_value(work_stream.upload(std::vector{1}));
    require_value(check(cuda.unsafe_table()(call::ctx_destroy, external_context)));
    // Destroying the context also destroyed `work_stream`, which the simulator reports as a leak.
    expected_findings = {mock::finding_kind::leak};

    // The driver may give the new context the handle of the destroyed one.
    const auto new_context = require_value(context::create(cuda));
    const error failure = require_error(work_stream.download(data));
    CHECK(failure == errc::context_lost);
    CHECK_FALSE(failure.context_survives());
    CHECK(require_error(borrowed_context.make_event()) == errc::context_lost);
}

TEST_CASE_METHOD(two_context_fixture,
                 "operations reject objects of another context with errc::context_mismatch",
                 "[context][peer]") {
    CHECK(require_error(stream.fill(other_data, 1)) == errc::context_mismatch);
    CHECK(require_error(stream.launch(scale, {1, 4}, other_data, 2.0F, data.size())) ==
          errc::context_mismatch);
    CHECK(require_error(other_stream.launch(scale, {1, 4}, other_data, 2.0F, data.size())) ==
          errc::context_mismatch);
    CHECK(require_error(stream.record(require_value(other_context.make_event()))) == errc::context_mismatch);
}

TEST_CASE_METHOD(two_context_fixture, "stream::copy and stream::wait reject objects of another driver",
                 "[context][driver]") {
    const mock::simulator other_simulator;
    const auto other_driver_stream =
        require_value(require_value(context::primary(other_simulator.driver())).make_stream());
    CHECK(require_error(stream.copy(require_value(other_driver_stream.allocate<float>(4)), data)) ==
          errc::context_mismatch);
    CHECK(require_error(stream.wait(other_driver_stream)) == errc::context_mismatch);
}

TEST_CASE_METHOD(two_context_fixture, "stream::copy and stream::wait work across contexts",
                 "[context][peer][copy]") {
    require_value(other_stream.fill(other_data, 3));
    require_value(stream.copy(other_data, data));
    require_value(stream.wait(other_stream));
    CHECK(require_value(other_stream.download(data)) == std::vector(4, 3.0F));
}

TEST_CASE_METHOD(two_context_fixture,
                 "context::grant_access lets another context's kernels access its memory",
                 "[context][peer]") {
    require_value(other_stream.fill(other_data, 3));
    require_value(stream.copy(other_data, data));
    require_value(stream.wait(other_stream));
    require_value(other_context.grant_access(context));
    require_value(stream.launch(scale, {1, 4}, other_data, 2.0F, data.size()));
    CHECK(require_value(other_stream.download(data)) == std::vector(4, 3.0F));
    CHECK(require_value(other_stream.download(other_data)) == std::vector(4, 6.0F));
}

TEST_CASE_METHOD(context_fixture, "a buffer allocated on one thread can be used and destroyed on another",
                 "[context][lifetime]") {
    auto data = require_value(stream.upload(std::vector{1.0F, 2.0F}));
    result<std::vector<float>> doubled = error{};
    std::thread{[&, owned_data = std::move(data)]() mutable {
        doubled = and_then(stream.launch(scale, {1, 2}, owned_data, 2.0F, owned_data.size()),
                           [&] { return stream.download(owned_data); });
    }}.join();
    CHECK(require_value(doubled) == std::vector{2.0F, 4.0F});
}

// Hidden, and a single test case, because on a GPU the fault makes CUDA unusable for the rest of the process.
TEST_CASE_METHOD(context_fixture,
                 "after a kernel faults, calls fail with errc::device_fault and objects can be destroyed",
                 "[.fault][context][error]") {
    expected_findings = {mock::finding_kind::trap};
    auto data = require_value(stream.allocate<int>(4));
    auto pinned_data = require_value(context.allocate_host<int>(4));
    require_value(stream.copy(data, pinned_data));
    const auto run_count = std::make_shared<std::atomic<int>>(0);
    {
        const auto always_trap = require_value(common_module.kernel<void()>("always_trap"));
        const stream_blocker blocker{stream};
        require_value(stream.launch(always_trap, {1, 1}));
        require_value(stream.call([run_count, owned_data = require_value(
                                                  stream.allocate_uninitialized<int>(1))] { ++*run_count; }));
    }
    const error fault = require_error(stream.synchronize());
    CHECK(fault == errc::device_fault);
    CHECK(fault.status() == CUDA_ERROR_LAUNCH_FAILED);
    CHECK_FALSE(fault.context_survives());
    // The callback is destroyed without being run.
    CHECK(wait_until([&] { return run_count.use_count() == 1; }));
    CHECK(*run_count == 0);
    CHECK(require_error(stream.fill(data, 1)) == errc::device_fault);
    CHECK(require_error(pinned_data.read()) == errc::device_fault);
    CHECK(require_error(context::create(cuda)) == errc::device_fault);
    CHECK(require_value(require_value(context.device()).get(attribute::warp_size)) == 32);
}

}  // namespace custody::testing
