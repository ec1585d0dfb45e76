// Copies that cannot be staged, and staged copies that fail or run concurrently with other calls.
#include "support/child_process.hpp"
#include "unit/intercepting_fixture.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <thread>

namespace custody::testing {
namespace {

/// The stager creates its threads and slots once the eligible copies reach a total size. This fixture stops
/// one copy of `values` short of that threshold.
struct staging_threshold_fixture : intercepting_fixture {
    staging_threshold_fixture() {
        intercepted.tune({.copy_threads = 2});
        const std::vector<char> large_source(std::size_t{32} << 20);
        auto destination = require_value(stream.allocate_uninitialized<char>(large_source.size()));
        for (int i = 0; i < 7; ++i) require_value(stream.copy(large_source, destination));
        for (int i = 0; i < 3; ++i) require_value(stream.copy(values, data));
    }
    bool has_staging_resources() const { return require_value(context.cached()).copy_threads != 0; }

    std::vector<char> values = std::vector<char>(std::size_t{8} << 20, 'a');
    buffer<char> data = require_value(stream.allocate_uninitialized<char>(values.size()));
};

/// Provides a stager that has created its threads and slots.
struct active_stager_fixture : staging_threshold_fixture {
    active_stager_fixture() {
        require_value(stream.copy(values, data));
        REQUIRE(has_staging_resources());
    }
};

}  // namespace

TEST_CASE_METHOD(staging_threshold_fixture, "copy_stager does not stage a copy to or from pinned memory",
                 "[copy]") {
    auto pinned_memory = require_value(context.allocate_host<char>(values.size()));
    require_value(stream.copy(values, pinned_memory));
    const auto guard = require_value(pinned_memory.read());
    require_value(stream.copy(std::span{guard.data(), guard.size()}, data));
    CHECK_FALSE(has_staging_resources());
}

TEST_CASE_METHOD(staging_threshold_fixture, "copy_stager does not stage a copy that is not contiguous",
                 "[copy]") {
    auto rows = require_value(stream.allocate_uninitialized<char, 2>({values.size() / 8 - 1, 8}));
    // Each copy is slightly smaller than `values`, so it takes two to reach the threshold.
    for (int i = 0; i < 2; ++i) {
        require_value(stream.copy(pitched(values, rows.extent(), {.row = values.size() / 8}), rows));
        require_value(stream.copy(std::span{values}.first(rows.size()), rows));
    }
    CHECK_FALSE(has_staging_resources());
}

TEST_CASE_METHOD(staging_threshold_fixture,
                 "stream::copy falls back to an unstaged copy if the slots cannot be allocated", "[copy]") {
    simulator->fail_call(call::mem_host_alloc);
    require_value(stream.copy(values, data));
    CHECK(simulator->was_fault_injected());
    CHECK_FALSE(has_staging_resources());
    CHECK(require_value(stream.download(data)) == values);
}

TEST_CASE_METHOD(active_stager_fixture,
                 "a staged copy that fails returns its error with no transfer in flight", "[copy][error]") {
    for (const char* const failing_call : {"cuMemcpyHtoDAsync", "cuEventRecord", "cuEventQuery"}) {
        for (const std::size_t skip_count : {0U, 1U}) {
            CAPTURE(failing_call, skip_count);
            simulator->fail({failing_call, skip_count, mock::fault::once});
            const error failure = require_error(stream.copy(values, data));
            CHECK(failure.partly_queued() ==
                  (skip_count != 0 || std::string{failing_call}.starts_with("cuEvent")));
            CHECK(require_value(stream.query()) == progress::done);
        }
    }
    // The failures have left the slots usable.
    std::ranges::fill(values, 'b');
    require_value(stream.copy(values, data));
    CHECK(require_value(stream.download(data)) == values);
}

TEST_CASE_METHOD(active_stager_fixture,
                 "copy_stager defers the release of its slots if the wait for a copy fails",
                 "[copy][lifetime]") {
    intercept(call::memcpy_htod_async, [&] {
        fail_waits_and_queries();
        return CUDA_SUCCESS;
    });
    CHECK(require_error(stream.copy(values, data)).partly_queued());
    require_value(context.trim());
    CHECK(get_call_count(call::mem_free_host) == 0);
    stop_intercepting();
    CHECK_FALSE(has_staging_resources());
    require_value(stream.synchronize());
    CHECK(get_call_count(call::mem_free_host) == 1);
}

TEST_CASE_METHOD(active_stager_fixture,
                 "copy_stager's lease excludes a concurrent trim and a concurrent staged copy", "[copy]") {
    const auto other_stream = make_stream();
    auto other_data = require_value(other_stream.allocate_uninitialized<char>(values.size()));
    result<void> concurrent_result = error{};
    intercept(call::stream_synchronize, [&] {
        // The wait that follows the download's transfers is made while the lease is held.
        if (get_call_count(call::memcpy_dtoh_async) == 0) return CUDA_SUCCESS;
        stop_intercepting();
        std::jthread{[&] {
            concurrent_result =
                and_then(context.trim(), [&] { return other_stream.copy(values, other_data); });
        }}.join();
        return CUDA_SUCCESS;
    });
    CHECK(require_value(stream.download(data)) == values);
    require_value(concurrent_result);
    CHECK(has_staging_resources());
    CHECK(require_value(other_stream.download(other_data)) == values);
}

TEST_CASE_METHOD(active_stager_fixture, "a staged copy holds the buffer's lock between its chunks",
                 "[copy][sync]") {
    detail::access_tracker& tracker = *detail::private_access::get_region(data).memory->tracker;
    bool was_ever_unlocked = false;
    intercept(call::event_query, [&] {
        was_ever_unlocked |= std::unique_lock{tracker, std::try_to_lock}.owns_lock();
        return CUDA_SUCCESS;
    });
    CHECK(count_calls_during(call::event_query, [&] { require_value(stream.download(data)); }) > 1);
    stop_intercepting();
    CHECK_FALSE(was_ever_unlocked);
}

TEST_CASE_METHOD(active_stager_fixture, "copy_stager frees its slots if the device faults during a copy",
                 "[copy][lifetime]") {
    simulator->fail({"cuMemcpyHtoDAsync", 1, mock::fault::sticky});
    CHECK(require_error(stream.copy(values, data)) == errc::device_fault);
    CHECK(simulator->calls_made(call::mem_free_host) == 1);
}

TEST_CASE_METHOD(active_stager_fixture, "a staged copy runs a deleter only after it has unlocked the stager",
                 "[copy][lifetime]") {
    // context::trim releases the staging resources only if no copy holds the stager's lock.
    const auto trim_context = [&](void*) { static_cast<void>(context.trim()); };
    const auto external_memory = require_value(stream.allocate<int>(1));
    {
        const stream_blocker blocker{stream};
        require_value(unsafe_borrow<device_view<int>>(stream,
                                                      std::bit_cast<int*>(external_memory.unsafe_handle()), 1,
                                                      {}, std::shared_ptr<void>{this, trim_context}));
    }
    require_value(stream.copy(values, data));
    CHECK_FALSE(has_staging_resources());
}

TEST_CASE_METHOD(active_stager_fixture,
                 "context shutdown in a forked child does not join the stager's threads", "[copy][context]") {
    CHECK(run_in_child_process([&] {
              data = {};
              stream = {};
              context = {};
              return true;
          }).succeeded);
}

}  // namespace custody::testing
