// The library's heap allocations. These tests are a separate program, because they replace operator new.
#include "support/fixtures.hpp"
#include "support/scenarios.hpp"

#include <malloc.h>

#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t allocation_count = 0;
/// The allocation that is made when `allocation_count` has this value fails.
thread_local std::size_t failing_allocation_index = SIZE_MAX;
/// While this is true, allocations are not counted and do not fail.
thread_local bool is_in_driver = false;
std::atomic<std::size_t> live_bytes = 0;

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*unused*/) noexcept {
    if (!is_in_driver && allocation_count++ == failing_allocation_index) return nullptr;
    void* const memory = std::malloc(std::max<std::size_t>(size, 1));
    live_bytes += malloc_usable_size(memory);
    return memory;
}
void* operator new(std::size_t size) {
    if (void* const memory = operator new(size, std::nothrow)) return memory;
    throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    live_bytes -= malloc_usable_size(memory);
    std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace custody::testing {
namespace {

/// Returns a driver that forwards to `base`, and excludes the allocations of `base` from the count.
driver make_uncounted_driver(const driver& base) {
    auto handler = [base](auto call, auto... arguments) {
        is_in_driver = true;
        const CUresult status = base.unsafe_table()(call, arguments...);
        is_in_driver = false;
        return status;
    };
    return driver::from_handler(std::make_shared<decltype(handler)>(handler));
}

/// Runs `operation`, and fails the allocation that follows its first `skip_count`. Checks that it succeeds or
/// returns `errc::out_of_host_memory`. Returns whether it reached the failing allocation.
bool run_with_failing_allocation(std::size_t skip_count, const std::function<result<void>()>& operation) {
    failing_allocation_index = allocation_count + skip_count;
    const auto operation_result = operation();
    const bool was_failure_injected = allocation_count > std::exchange(failing_allocation_index, SIZE_MAX);
    CAPTURE(skip_count);
    CHECK(
        (operation_result || (was_failure_injected && operation_result.error() == errc::out_of_host_memory)));
    return was_failure_injected;
}

/// Provides a stream whose driver's own allocations are not counted.
struct uncounted_driver_fixture : driver_fixture {
    const custody::context context = require_value(context::primary(make_uncounted_driver(cuda)));
    const custody::stream stream = require_value(context.make_stream());
};

struct repeated_launch_fixture : uncounted_driver_fixture {
    void launch_repeatedly(int launch_count) {
        for (int i = 0; i < launch_count; ++i)
            require_value(stream.launch(scale, {1, 1}, data, 2.0F, data.size()));
    }

    using scale_signature = void(float*, float, std::size_t);
    const kernel<scale_signature> scale =
        require_value(require_value(context.load(get_common_kernels())).kernel<scale_signature>("scale"));
    buffer<float> data = require_value(stream.allocate<float>(1));
};

}  // namespace

TEST_CASE_METHOD(repeated_launch_fixture, "stream::launch makes no heap allocation when it is repeated",
                 "[kernel]") {
    launch_repeatedly(1);
    const std::size_t initial_count = allocation_count;
    launch_repeatedly(1000);
    const std::size_t final_count = allocation_count;
    CHECK(final_count == initial_count);
}

TEST_CASE_METHOD(repeated_launch_fixture, "stream::launch makes no event call if one stream uses the buffer",
                 "[kernel][sync]") {
    launch_repeatedly(1000);
    CHECK(simulator->calls_made(call::event_create) + simulator->calls_made(call::event_record) == 0);
}

TEST_CASE_METHOD(driver_fixture,
                 "access tracking uses memory that does not grow with the number of operations", "[sync]") {
    // The simulator would allocate for each of these calls.
    const auto return_success = [](auto...) { return CUDA_SUCCESS; };
    const driver stubbed_driver =
        cuda.with(call::memset_d32_async, return_success).with(call::event_record, return_success);
    const auto primary_context = require_value(context::primary(stubbed_driver));
    const auto second_context = require_value(context::create(stubbed_driver));
    require_value(primary_context.grant_access(second_context));
    const std::array streams{require_value(primary_context.make_stream()),
                             require_value(primary_context.make_stream()),
                             require_value(second_context.make_stream())};
    auto data = require_value(streams[0].allocate<int>(100'000));
    require_value(primary_context.synchronize());
    const auto fill_elements = [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i)
            require_value(streams[i % 3].fill(require_value(data.slice(i, 1)), 0x01020304));
    };
    fill_elements(0, 1000);
    const std::size_t initial_bytes = live_bytes;
    fill_elements(1000, 100'000);
    const std::size_t final_bytes = live_bytes;
    CHECK(final_bytes <= initial_bytes + 1000);  // one byte for every hundred operations
}

TEST_CASE("every scenario returns an error and leaks nothing when any heap allocation fails",
          "[error][lifetime]") {
    for (const scenario& tested_scenario : get_scenarios()) {
        CAPTURE(tested_scenario.name);
        for (std::size_t skip_count = 0;; ++skip_count) {
            const driver_fixture fixture;
            const driver cuda = make_uncounted_driver(fixture.cuda);
            if (!run_with_failing_allocation(skip_count, [&] { return tested_scenario.run(cuda); })) break;
        }
    }
}

TEST_CASE_METHOD(uncounted_driver_fixture,
                 "stream::unsafe_scope leaves no memory busy when a heap allocation fails",
                 "[stream][unsafe]") {
    auto data = require_value(stream.allocate<int>(1));
    const auto run_scope = [&] { return stream.unsafe_scope(uses{writes(data)}, [](CUstream, int*) {}); };
    for (std::size_t skip_count = 0; run_with_failing_allocation(skip_count, run_scope); ++skip_count)
        CHECK(stream.fill(data, 1));
}

TEST_CASE_METHOD(context_fixture,
                 "callback_dispatcher passes a failure to the cleanup handler if it cannot store it",
                 "[callback]") {
    require_value(stream.call([]() -> result<void> {
        failing_allocation_index = allocation_count;
        return error{errc::file_error};
    }));
    require_value(stream.synchronize());
    REQUIRE(cleanup_failures.size() == 1);
    CHECK(std::exchange(cleanup_failures, {})[0] == errc::file_error);
}

}  // namespace custody::testing
