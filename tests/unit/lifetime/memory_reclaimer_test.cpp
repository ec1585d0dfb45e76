// What `context::trim` and a failed allocation wait for and release.
#include "unit/intercepting_fixture.hpp"

#include <thread>

namespace custody::testing {
namespace {

/// Provides a stream whose last submission is a stream-ordered free that is not known to have completed.
struct queued_free_fixture : intercepting_fixture {
    queued_free_fixture() {
        require_value(stream.allocate<int>(2));
        REQUIRE_FALSE(is_stream_completed());
    }

    bool is_stream_completed() const {
        const detail::stream_timeline& timeline = *get_timeline(stream);
        return timeline.sequences.is_completed(timeline.get_last_submitted());
    }
    /// Allocates pinned memory, with the first attempt failing for lack of memory.
    result<host_buffer<int>> allocate_after_out_of_memory() {
        fail_call(call::mem_host_alloc, CUDA_ERROR_OUT_OF_MEMORY, 1);
        return context.allocate_host<int>(1);
    }
};

}  // namespace

TEST_CASE_METHOD(queued_free_fixture, "context::trim waits for a queued free", "[lifetime][memory]") {
    require_value(context.trim());
    CHECK(is_stream_completed());
}

TEST_CASE_METHOD(queued_free_fixture, "an allocation that runs out of memory waits for a queued free",
                 "[lifetime][memory]") {
    require_value(allocate_after_out_of_memory());
    CHECK(is_stream_completed());
}

TEST_CASE_METHOD(queued_free_fixture, "an allocation is not retried if there is no memory to reclaim",
                 "[lifetime][memory]") {
    if (GENERATE(true, false)) {
        require_value(context.trim());
    } else {
        require_value(allocate_after_out_of_memory());
    }
    submit_empty_work(*get_timeline(stream));
    CHECK(require_error(allocate_after_out_of_memory()) == errc::out_of_memory);
}

TEST_CASE_METHOD(two_stream_fixture,
                 "an allocation that runs out of memory releases deferred pools and pinned memory",
                 "[lifetime][memory]") {
    force_queries_pending();
    require_value(stream.copy(data, require_value(context.allocate_host<int>(4))));
    require_value(require_value(context.make_pool()).allocate<int>(stream, 1));
    simulator->fail_call(call::mem_host_alloc);
    require_value(context.allocate_host<int>(1));
    CHECK(simulator->calls_made(call::mem_free_host) == 2);
    CHECK(simulator->calls_made(call::mem_pool_destroy) == 1);
}

TEST_CASE("stream::allocate reclaims a destroyed buffer that several streams are still reading",
          "[lifetime][memory]") {
    const context_fixture fixture{{.memory_bytes = 1000}};
    const auto second_stream = fixture.make_stream();
    auto first_copy = require_value(fixture.stream.allocate<char>(100));
    auto second_copy = require_value(second_stream.allocate<char>(100));
    const auto third_stream = fixture.make_stream();
    auto third_copy = require_value(third_stream.allocate<char>(100));
    {
        const auto source = require_value(fixture.stream.allocate<char>(600));
        require_value(second_stream.copy(require_value(source.slice(0, 100)), second_copy));
        require_value(third_stream.copy(require_value(source.slice(0, 100)), third_copy));
        require_value(fixture.stream.copy(require_value(source.slice(0, 100)), first_copy));
    }

    CHECK(fixture.stream.allocate<char>(600));
    CHECK(require_error(fixture.stream.allocate<char>(701)) == errc::out_of_memory);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "context::primary releases another context's cache if it runs out of memory",
                 "[lifetime][context]") {
    intercepted.tune({});
    require_value(context.allocate_host<int>(1));
    fail_call(call::primary_ctx_retain, CUDA_ERROR_OUT_OF_MEMORY, 1);
    CHECK(context::primary(intercepted, 1));
    CHECK(require_value(context.cached()).pinned_bytes == 0);
}

TEST_CASE_METHOD(intercepting_fixture, "stream::allocate retries after another thread has reclaimed memory",
                 "[lifetime][memory]") {
    auto closed_array = require_value(stream.allocate_array<int>(1));
    force_queries_pending();
    require_value(closed_array.close());
    const auto allocate = [&] { return map(stream.allocate_uninitialized<int>(1), [](auto) {}); };
    // The main thread releases the array either because it runs out of memory too, or as the first step of a
    // pinned allocation.
    const bool does_main_thread_run_out = GENERATE(true, false);
    const std::size_t failure_count = does_main_thread_run_out ? 2 : 1;
    const std::size_t initial_attempt_count = get_call_count(call::mem_alloc_from_pool_async);
    fail_call(call::mem_alloc_from_pool_async, CUDA_ERROR_OUT_OF_MEMORY, failure_count);
    if (!does_main_thread_run_out) require_value(detail::drain_stream(*get_timeline(stream)));

    result<void> competing_result = error{};
    std::jthread competing_thread;
    intercept(call::array_destroy, [&] {
        competing_thread = std::jthread{[&] { competing_result = allocate(); }};
        CHECK(wait_until([&] {
            return get_call_count(call::mem_alloc_from_pool_async) == initial_attempt_count + failure_count;
        }));
        return CUDA_SUCCESS;
    });
    require_value(does_main_thread_run_out ? allocate() : map(context.allocate_host<int>(1), [](auto) {}));
    competing_thread.join();
    require_value(competing_result);
}

TEST_CASE_METHOD(intercepting_fixture, "context::trim unloads a module that was closed in a busy context",
                 "[lifetime][module]") {
    auto closed_module = require_value(context.load(get_common_kernels()));
    force_queries_pending();
    submit_empty_work(*get_timeline(stream));
    require_value(closed_module.close());
    CHECK(count_calls_during(call::module_unload, [&] { require_value(context.trim()); }) == 1);
}

TEST_CASE_METHOD(intercepting_fixture, "context::trim waits for the work that defers a closed pool",
                 "[lifetime][pool]") {
    auto closed_pool = require_value(context.make_pool());
    submit_empty_work(*get_timeline(stream));
    force_queries_pending();
    require_value(closed_pool.close());
    CHECK(count_calls_during(call::mem_pool_destroy, [&] { require_value(context.trim()); }) == 1);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "context::trim tolerates another thread releasing a deferred resource meanwhile",
                 "[lifetime][memory]") {
    std::array arrays{require_value(stream.allocate_array<int>(1)),
                      require_value(stream.allocate_array<int>(1))};
    force_queries_pending();
    for (auto& array : arrays) require_value(array.close());
    result<void> synchronize_result = error{};
    intercept(call::array_destroy, [&] {
        stop_intercepting();
        std::jthread{[&] { synchronize_result = stream.synchronize(); }}.join();
        return CUDA_SUCCESS;
    });
    CHECK(count_calls_during(call::array_destroy, [&] { require_value(context.trim()); }) == 2);
    require_value(synchronize_result);
}

TEST_CASE_METHOD(queued_free_fixture, "an allocation that runs out of memory trims the context's pool",
                 "[lifetime][memory]") {
    CHECK(count_calls_during(call::mem_pool_trim_to,
                             [&] { require_value(allocate_after_out_of_memory()); }) == 1);
}

}  // namespace custody::testing
