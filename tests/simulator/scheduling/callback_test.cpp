#include "simulator/driver_api_fixture.hpp"

#include <atomic>
#include <future>

namespace custody::testing::raw {

TEST_CASE_METHOD(driver_api_fixture, "cuStreamAddCallback synchronizes a host that waits only for callbacks",
                 "[simulator][callback]") {
    const auto words = allocate_pinned_words();
    std::array<std::promise<void>, 20> promises;
    for (unsigned char iteration = 0; std::promise<void> & promise : promises) {
        fill_bytes(device_data, 1, first_stream, ++iteration);
        require_call(call::memcpy_dtoh_async, words.data(), device_data, 4U, first_stream);
        auto future = promise.get_future();
        add_callback(first_stream, [&](CUresult) { promise.set_value(); });
        REQUIRE(future.wait_for(10s) == std::future_status::ready);
        gpu.host_reads(std::as_bytes(words));
        CHECK(words[0] == iteration);
    }
    CHECK(get_finding_kinds().empty());
}

TEST_CASE_METHOD(driver_api_fixture, "simulator::host_writes in a callback has the callback's stream order",
                 "[simulator][callback]") {
    const bool inject_fault = GENERATE(true, false);
    const auto words = allocate_pinned_words();
    std::promise<void> copy_queued;
    // The first callback blocks the second until the copy is queued.
    add_callback(first_stream, [&](CUresult) { copy_queued.get_future().wait(); });
    add_callback(first_stream, [&](CUresult) { gpu.host_writes(std::as_bytes(words)); });
    if (!inject_fault) order_streams(first_stream, second_stream);
    require_call(call::memcpy_htod_async, device_data, words.data(), 16U, second_stream);
    copy_queued.set_value();
    CHECK(get_finding_kinds() == (inject_fault ? finding_kinds{finding_kind::race} : finding_kinds{}));
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "simulator::misuse reports a driver call from a callback, except cuCtxGetCurrent",
                 "[simulator][callback]") {
    CUresult status = CUDA_SUCCESS;
    add_callback(first_stream, [&](CUresult) {
        CUcontext current = nullptr;
        status = inject_fault ? cuda(call::mem_free, device_data) : cuda(call::ctx_get_current, &current);
    });
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::call_from_callback));
    CHECK(status == CUDA_ERROR_NOT_PERMITTED);
}

TEST_CASE_METHOD(driver_api_fixture, "cuStreamAddCallback passes a kernel fault to the callback exactly once",
                 "[simulator][callback]") {
    std::vector<CUresult> statuses;
    launch_kernel(compile_kernel("trap;"), 0, first_stream);
    add_callback(first_stream, [&](CUresult status) { statuses.push_back(status); });
    require_call(call::ctx_destroy, context);
    CHECK(statuses == std::vector{CUDA_ERROR_LAUNCH_FAILED});
}

TEST_CASE("mock::simulator runs a pending callback when it is destroyed", "[simulator][callback]") {
    // A call with an unexpected status adds 2, so a total of 1 means one call with CUDA_ERROR_DEINITIALIZED.
    std::atomic<int> weighted_call_count = 0;
    {
        driver_api_fixture fixture;
        fixture.enqueue_value_wait(fixture.first_stream, fixture.allocate_pinned_words()[0], 1);
        fixture.add_callback(fixture.first_stream, [&](CUresult status) {
            weighted_call_count += status == CUDA_ERROR_DEINITIALIZED ? 1 : 2;
        });
    }
    CHECK(weighted_call_count == 1);
}

TEST_CASE("mock::simulator allows a callback to release its last reference",
          "[simulator][callback][lifetime]") {
    struct shared_state {
        std::optional<driver> last_reference;
        std::promise<void> fixture_destroyed;
        std::promise<void> simulator_destroyed;
    };
    static shared_state state;
    auto destruction = state.simulator_destroyed.get_future();
    {
        driver_api_fixture fixture;
        state.last_reference = fixture.gpu.driver();
        // The driver model owns its kernel stubs, so this deleter runs when the model is destroyed.
        fixture.gpu.replace_kernel("unused",
                                   [notifier = std::shared_ptr<void>{
                                        nullptr, [](void*) { state.simulator_destroyed.set_value(); }}] {});
        const CUstreamCallback release_reference = [](CUstream, CUresult, void*) {
            state.fixture_destroyed.get_future().wait();
            state.last_reference.reset();
        };
        fixture.require_call(call::stream_add_callback, fixture.first_stream, release_reference, nullptr, 0U);
    }
    state.fixture_destroyed.set_value();
    CHECK(destruction.wait_for(10s) == std::future_status::ready);
}

TEST_CASE("cuStreamSynchronize reports a callback that exceeds callback_timeout as a deadlock",
          "[simulator][callback]") {
    // The promise is static because the simulator never waits again for a callback that has timed out.
    static std::promise<void> unblocked;
    const driver_api_fixture fixture{{.callback_timeout = 20ms}};
    const CUstreamCallback block_stream = [](CUstream, CUresult, void*) { unblocked.get_future().wait(); };
    fixture.require_call(call::stream_add_callback, fixture.first_stream, block_stream, nullptr, 0U);
    CHECK(fixture.cuda(call::stream_synchronize, fixture.first_stream) == CUDA_ERROR_LAUNCH_TIMEOUT);
    CHECK(fixture.get_finding_kinds() == finding_kinds{finding_kind::deadlock});
    unblocked.set_value();
}

}  // namespace custody::testing::raw
