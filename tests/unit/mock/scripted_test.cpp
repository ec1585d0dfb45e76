#include "support/fixtures.hpp"

#include <custody/mock/catch2.hpp>

#include <thread>

namespace custody::testing {
namespace {

using trompeloeil::_;
using expectation_list = std::vector<std::unique_ptr<trompeloeil::expectation>>;

/// Streams, buffers and a kernel on a scripted driver that forwards unscripted calls to the simulator.
struct scripted_fixture : driver_fixture {
    /// Requires an expectation for every later driver call, except those that make the context current.
    void enable_strict_mode() {
        strict_mode_guard = script.strictly();
        context_expectations.push_back(
            NAMED_ALLOW_CALL(script, ctx_get_current(_)).LR_RETURN(base_table(call::ctx_get_current, _1)));
        context_expectations.push_back(
            NAMED_ALLOW_CALL(script, ctx_get_id(_, _)).LR_RETURN(base_table(call::ctx_get_id, _1, _2)));
        context_expectations.push_back(
            NAMED_ALLOW_CALL(script, ctx_set_current(_)).LR_RETURN(base_table(call::ctx_set_current, _1)));
    }

    const driver_table& base_table = cuda.unsafe_table();
    mock::scripted script{cuda};
    custody::context context = require_value(context::primary(script.driver()));
    custody::stream stream = require_value(context.make_stream());
    custody::stream other_stream = require_value(context.make_stream());
    buffer<float> data = require_value(stream.upload(std::vector{1.0F, 2.0F}));
    buffer<float> destination = require_value(stream.allocate<float>(2));
    kernel<void(float*, float, std::size_t)> scale = require_value(
        require_value(context.load(get_common_kernels())).kernel<void(float*, float, std::size_t)>("scale"));
    trompeloeil::sequence call_sequence;
    std::shared_ptr<void> strict_mode_guard;
    expectation_list context_expectations;
};

}  // namespace

TEST_CASE_METHOD(scripted_fixture, "stream::launch makes only the context check and the launch call",
                 "[mock][stream][kernel]") {
    strict_mode_guard = script.strictly();
    REQUIRE_CALL(script, ctx_get_current(_))
        .IN_SEQUENCE(call_sequence)
        .SIDE_EFFECT(*_1 = nullptr)
        .RETURN(CUDA_SUCCESS);
    REQUIRE_CALL(script, ctx_get_id(context.unsafe_handle(), _))
        .IN_SEQUENCE(call_sequence)
        .LR_RETURN(base_table(call::ctx_get_id, _1, _2));

    REQUIRE_CALL(script, launch_kernel(scale.unsafe_handle(), 4U, 1U, 1U, 256U, 1U, 1U, 0U,
                                       stream.unsafe_handle(), _, nullptr))
        .LR_WITH(*static_cast<CUdeviceptr*>(_10[0]) == data.unsafe_handle())
        .WITH(*static_cast<float*>(_10[1]) == 3 && *static_cast<std::size_t*>(_10[2]) == 2)
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    CHECK(stream.launch(scale, cover(1000, 256), data, 3.0F, 2U));
}

TEST_CASE("stream::allocate makes the context current if cuMemsetD8Async requires it", "[context][stream]") {
    const driver_fixture fixture{mock::simulator_options{}};
    const driver_table& base_table = fixture.cuda.unsafe_table();
    const driver strict_driver = fixture.cuda.with(call::memset_d8_async, [&](auto... arguments) {
        CUcontext current = nullptr;
        base_table(call::ctx_get_current, &current);
        return current == nullptr ? CUDA_ERROR_INVALID_CONTEXT
                                  : base_table(call::memset_d8_async, arguments...);
    });
    const auto stream = require_value(require_value(context::primary(strict_driver)).make_stream());
    CHECK(require_value(stream.download(require_value(stream.allocate<int>(1)))) == std::vector{0});
}

TEST_CASE_METHOD(scripted_fixture,
                 "stream::allocate makes exactly the expected driver calls over a buffer's lifetime",
                 "[mock][stream][memory]") {
    enable_strict_mode();
    constexpr CUdeviceptr address = 0x1000;
    REQUIRE_CALL(script, mem_alloc_from_pool_async(_, 64U, _, stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .SIDE_EFFECT(*_1 = address)
        .RETURN(CUDA_SUCCESS);
    REQUIRE_CALL(script, memset_d8_async(address, static_cast<unsigned char>(0), 64U, stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    // The buffer is freed on its own stream, in relaxed capture mode.
    REQUIRE_CALL(script, thread_exchange_capture_mode(_))
        .WITH(*_1 == CU_STREAM_CAPTURE_MODE_RELAXED)
        .IN_SEQUENCE(call_sequence)
        .SIDE_EFFECT(*_1 = CU_STREAM_CAPTURE_MODE_GLOBAL)
        .RETURN(CUDA_SUCCESS);
    REQUIRE_CALL(script, mem_free_async(address, stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    REQUIRE_CALL(script, thread_exchange_capture_mode(_))
        .WITH(*_1 == CU_STREAM_CAPTURE_MODE_GLOBAL)
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    CHECK(stream.allocate<float>(16));
}

TEST_CASE_METHOD(scripted_fixture,
                 "stream::copy from pageable memory makes one copy call and one synchronization",
                 "[mock][copy]") {
    require_value(stream.synchronize());
    enable_strict_mode();
    std::array<float, 2> host_data{};
    REQUIRE_CALL(script,
                 memcpy_htod_async(data.unsafe_handle(), host_data.data(), 8U, stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    REQUIRE_CALL(script, stream_synchronize(stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    CHECK(stream.copy(host_data, data));
}

TEST_CASE_METHOD(scripted_fixture,
                 "stream::copy to pageable memory polls for completion if synchronization fails",
                 "[mock][copy]") {
    require_value(stream.synchronize());
    enable_strict_mode();
    std::array<float, 2> host_data{};
    REQUIRE_CALL(script,
                 memcpy_dtoh_async(host_data.data(), data.unsafe_handle(), 8U, stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    // The copy must be complete on return, because the caller may then free `host_data`.
    REQUIRE_CALL(script, stream_synchronize(_)).IN_SEQUENCE(call_sequence).RETURN(CUDA_ERROR_UNKNOWN);
    REQUIRE_CALL(script, stream_query(_)).IN_SEQUENCE(call_sequence).RETURN(CUDA_ERROR_NOT_READY);
    REQUIRE_CALL(script, stream_query(_)).IN_SEQUENCE(call_sequence).RETURN(CUDA_SUCCESS);
    CHECK(stream.copy(data, host_data));
}

TEST_CASE_METHOD(scripted_fixture, "stream::copy waits only once for a conflicting access on another stream",
                 "[mock][copy][sync]") {
    require_value(stream.fill(data, 1));
    enable_strict_mode();
    CUevent recorded_event = nullptr;
    ALLOW_CALL(script, event_create(_, unsigned{CU_EVENT_DISABLE_TIMING}))
        .LR_RETURN(base_table(call::event_create, _1, _2));
    ALLOW_CALL(script, event_record(_, other_stream.unsafe_handle()))
        .LR_RETURN(base_table(call::event_record, _1, _2));
    REQUIRE_CALL(script, event_record(_, stream.unsafe_handle()))
        .IN_SEQUENCE(call_sequence)
        .LR_SIDE_EFFECT(recorded_event = _1)
        .LR_RETURN(base_table(call::event_record, _1, _2));
    REQUIRE_CALL(script, stream_wait_event(other_stream.unsafe_handle(), _, 0U))
        .LR_WITH(_2 == recorded_event)
        .IN_SEQUENCE(call_sequence)
        .LR_RETURN(base_table(call::stream_wait_event, _1, _2, _3));
    REQUIRE_CALL(script, memcpy_dtod_async(destination.unsafe_handle(), data.unsafe_handle(), 8U,
                                           other_stream.unsafe_handle()))
        .TIMES(2)
        .IN_SEQUENCE(call_sequence)
        .RETURN(CUDA_SUCCESS);
    CHECK(other_stream.copy(data, destination));
    CHECK(other_stream.copy(data, destination));
}

TEST_CASE_METHOD(scripted_fixture, "mock::scripted forwards only the calls that have no expectation",
                 "[mock]") {
    REQUIRE_CALL(script, mem_alloc_from_pool_async(_, 400U, _, _)).RETURN(CUDA_ERROR_OUT_OF_MEMORY);
    FORBID_CALL(script, mem_free(_));
    const error failure = require_error(stream.allocate<float>(100));
    CHECK(failure == errc::out_of_memory);
    CHECK(std::string{failure.call()} == "cuMemAllocFromPoolAsync");
    CHECK(require_value(stream.download(data)) == std::vector{1.0F, 2.0F});
}

TEST_CASE_METHOD(scripted_fixture, "mock::scripted reports a violation in a destructor on another thread",
                 "[mock]") {
    auto event = require_value(context.make_event());
    CUevent handle = event.unsafe_handle();
    std::optional<error> cleanup_error;
    script.driver().on_cleanup_failure([&](const error& failure) { cleanup_error = failure; });
    {
        FORBID_CALL(script, event_destroy(_));
        std::thread{[&] { const auto destroyed_event = std::move(event); }}.join();
    }
    CHECK(cleanup_error->status() == CUDA_ERROR_UNKNOWN);
    const auto violations = script.take_violations();
    REQUIRE(violations.size() == 1);
    CHECK(violations[0] == contains_substring{"event_destroy"});
    require_value(check(base_table(call::event_destroy, handle)));
}

TEST_CASE("mock::scripted fails the test if a violation is not taken", "[mock][!shouldfail]") {
    const mock::scripted script;
    static_cast<void>(device::count(script.driver()));
}

}  // namespace custody::testing
