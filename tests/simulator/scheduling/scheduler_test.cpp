#include "simulator/driver_api_fixture.hpp"

#include <atomic>
#include <set>
#include <thread>

namespace custody::testing::raw {
namespace {

/// Launches kernels 'a' to 'd' on four streams, synchronizes them in reverse, and returns the execution
/// order.
std::string get_execution_order(mock::schedule schedule, std::uint64_t seed) {
    driver_api_fixture fixture{{.schedule = schedule, .seed = seed}};
    std::string execution_order;
    fixture.gpu.replace_kernel("run",
                               [&](std::uint64_t name) { execution_order += static_cast<char>(name); });
    CUfunction kernel = fixture.compile_kernel("");
    std::vector<CUstream> streams;
    for (const char name : {'a', 'b', 'c', 'd'})
        fixture.launch_kernel(kernel, static_cast<CUdeviceptr>(name),
                              streams.emplace_back(fixture.create_stream()));
    for (; !streams.empty(); streams.pop_back())
        fixture.require_call(call::stream_synchronize, streams.back());
    return execution_order;
}

}  // namespace

TEST_CASE("schedule::latest runs work only when the host waits for it", "[simulator][stream]") {
    CHECK(get_execution_order(mock::schedule::latest, 0) == "dcba");
}

TEST_CASE("schedule::earliest runs work in submission order", "[simulator][stream]") {
    CHECK(get_execution_order(mock::schedule::earliest, 0) == "abcd");
}

TEST_CASE("schedule::random is deterministic for a seed", "[simulator][stream]") {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        const std::string expected = get_execution_order(mock::schedule::random, seed);
        CHECK(get_execution_order(mock::schedule::random, seed) == expected);
    }
}

TEST_CASE("schedule::random varies the execution order with the seed", "[simulator][stream]") {
    std::set<std::string> orders;
    for (std::uint64_t seed = 0; seed < 40; ++seed)
        orders.insert(get_execution_order(mock::schedule::random, seed));
    CHECK(orders.size() >= 8);
}

TEST_CASE_METHOD(driver_api_fixture, "cuStreamQuery returns CUDA_ERROR_NOT_READY on the first poll",
                 "[simulator][stream]") {
    fill_bytes(device_data, 4, first_stream, 1);
    CHECK(cuda(call::stream_query, first_stream) == CUDA_ERROR_NOT_READY);
}

TEST_CASE_METHOD(driver_api_fixture,
                 "cuStreamQuery completes queued work and callbacks when polled repeatedly",
                 "[simulator][stream]") {
    bool was_called = false;
    fill_bytes(device_data, 4, first_stream, 1);
    REQUIRE(cuda(call::stream_query, first_stream) == CUDA_ERROR_NOT_READY);
    if (GENERATE(true, false)) add_callback(first_stream, [&](CUresult) { was_called = true; });
    while (cuda(call::stream_query, first_stream) == CUDA_ERROR_NOT_READY) continue;
    CHECK(was_called == !callbacks.empty());
    CHECK(read_word(device_data, second_stream) == 0x01010101);
    CHECK(get_finding_kinds().empty());
}

TEST_CASE("mock::simulator supports concurrent calls on shared and separate instances",
          "[simulator][stream]") {
    driver_api_fixture shared_fixture;
    std::array<driver_api_fixture, 4> separate_fixtures;
    std::atomic<int> callback_count = 0;
    std::atomic<int> failure_count = 0;
    const auto run_workload = [&](const driver_api_fixture& fixture) {
        const auto check_status = [&](CUresult status) { failure_count += status != CUDA_SUCCESS ? 1 : 0; };
        const CUstreamCallback increment_counter = [](CUstream, CUresult, void* counter) {
            ++*static_cast<std::atomic<int>*>(counter);
        };
        CUstream stream = nullptr;
        check_status(fixture.cuda(call::ctx_set_current, fixture.context));
        check_status(fixture.cuda(call::stream_create, &stream, CU_STREAM_NON_BLOCKING, 0));
        for (unsigned iteration = 0; iteration < 50; ++iteration) {
            CUdeviceptr memory = 0;
            unsigned word = 0;
            check_status(fixture.cuda(call::mem_alloc_from_pool_async, &memory, 4, fixture.pool, stream));
            check_status(fixture.cuda(call::memset_d32_async, memory, iteration, 1, stream));
            check_status(
                fixture.cuda(call::stream_add_callback, stream, increment_counter, &callback_count, 0));
            check_status(fixture.cuda(call::memcpy_dtoh_async, &word, memory, 4, stream));
            check_status(fixture.cuda(call::mem_free_async, memory, stream));
            failure_count += word != iteration ? 1 : 0;
        }
    };
    std::vector<std::thread> threads;
    for (const driver_api_fixture& fixture : separate_fixtures) {
        threads.emplace_back(run_workload, std::cref(fixture));
        threads.emplace_back(run_workload, std::cref(shared_fixture));
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(failure_count == 0);
    CHECK(callback_count == 8 * 50);
    CHECK(shared_fixture.get_finding_kinds().empty());
}

}  // namespace custody::testing::raw
