// Tests the cache of freed device and pinned memory blocks.
#include "support/fixtures.hpp"

#include <algorithm>
#include <functional>

namespace custody::testing {
namespace {

struct block_cache_fixture : context_fixture {
    static constexpr std::size_t mebibyte = 1 << 20;

    /// Enables the block cache.
    block_cache_fixture() { cuda.tune({.copy_threads = 2}); }
    /// Uses a simulator configured with `options`. The test must enable the block cache.
    explicit block_cache_fixture(const mock::simulator_options& options) : context_fixture(options) {}

    /// Returns a buffer of `count` elements whose block is cached when it is released. The cache accepts a
    /// size from its second allocation on.
    buffer<int> allocate_cacheable(std::size_t count) const {
        require_value(stream.allocate_uninitialized<int>(count));
        return require_value(stream.allocate_uninitialized<int>(count));
    }

    /// Releases 600 cacheable blocks of 1000 to 1599 elements, which is more than the cache can hold.
    void overfill_cache() const {
        for (std::size_t count = 1000; count < 1600; ++count) allocate_cacheable(count);
    }
};

}  // namespace

TEST_CASE_METHOD(driver_fixture, "driver::tuning defaults to off for a simulator and on for the real driver",
                 "[driver][memory]") {
    CHECK(mock::simulator{}.driver().tuning() == tuning::off());
    if (is_gpu_driver()) CHECK(initial_tuning.pinned_cache_bytes == tuning{}.pinned_cache_bytes);
}

TEST_CASE_METHOD(driver_fixture, "driver::tune sets a tuning that derived drivers inherit",
                 "[driver][memory]") {
    const tuning limits{.device_cache_bytes = 5, .copy_threads = 3};
    cuda.tune(limits);
    CHECK(cuda.without(call::mem_get_info).tuning() == limits);
}

TEST_CASE_METHOD(block_cache_fixture,
                 "a cached device block is reused after its earlier work, and allocate zeroes it",
                 "[memory][sync]") {
    auto first_buffer = allocate_cacheable(100);
    auto snapshot = require_value(stream.allocate<int>(101));
    const CUdeviceptr address = first_buffer.unsafe_handle();
    stall_stream(stream);
    require_value(stream.fill(first_buffer, 7));
    require_value(stream.copy(first_buffer, require_value(snapshot.slice(0, 100))));
    require_value(first_buffer.close());
    CHECK(require_value(context.cached()).device_bytes == 400);

    const auto other_stream = make_stream();
    const auto other_stream_buffer = require_value(other_stream.allocate_uninitialized<int>(100));
    auto second_buffer = require_value(stream.allocate_uninitialized<int>(100));
    // Reusing the block on `other_stream` would have required a wait for `stream`.
    if (!simulator) CHECK(other_stream_buffer.unsafe_handle() != address);
    if (other_stream_buffer.unsafe_handle() != address) CHECK(second_buffer.unsafe_handle() == address);
    require_value(other_stream.fill(second_buffer, 8));
    require_value(second_buffer.close());
    CHECK(require_value(stream.download(snapshot))[99] == 7);
    require_value(context.synchronize());
    CHECK(require_value(other_stream.download(require_value(other_stream.allocate<int>(100)))) ==
          std::vector(100, 0));
}

TEST_CASE_METHOD(block_cache_fixture, "a cached pinned block is reused only after its earlier work completes",
                 "[host_memory][sync]") {
    auto first_buffer = require_value(context.allocate_host<int>(100));
    const CUdeviceptr address = first_buffer.unsafe_handle();
    std::ranges::fill(require_value(first_buffer.write()), 7);
    auto device_copy = require_value(stream.allocate<int>(100));
    require_value(context.allocate_host<int>(100));
    stream_blocker blocker{stream};
    require_value(stream.copy(first_buffer, device_copy));
    const auto spare_buffer = require_value(context.allocate_host<int>(100));
    require_value(first_buffer.close());
    const auto second_buffer = context.allocate_host<int>(100);
    blocker.unblock();
    CHECK(second_buffer.value().unsafe_handle() != address);
    CHECK(require_value(stream.download(device_copy)) == std::vector(100, 7));

    const auto third_buffer = require_value(context.allocate_host<int>(100));
    CHECK(third_buffer.unsafe_handle() == address);
    CHECK(require_value(third_buffer.read())[99] == 0);
}

TEST_CASE_METHOD(block_cache_fixture, "the block cache ignores sizes that are allocated only once",
                 "[memory]") {
    for (std::size_t count = 1; count < 50; ++count) require_value(stream.allocate_uninitialized<int>(count));
    CHECK(require_value(context.cached()) == cache_usage{});
}

TEST_CASE_METHOD(block_cache_fixture, "the block cache keeps only the 512 most recently released blocks",
                 "[memory]") {
    overfill_cache();
    CHECK(require_value(context.cached()).device_bytes == std::size_t{4} * 512 * (1088 + 1599) / 2);
}

TEST_CASE_METHOD(block_cache_fixture, "the block cache stays within the byte limits set by driver::tune",
                 "[memory][host_memory]") {
    overfill_cache();
    auto oversized_buffer = allocate_cacheable(3000);
    cuda.tune({.device_cache_bytes = 10'000, .pinned_cache_bytes = 1000});
    require_value(oversized_buffer.close());
    for (const std::size_t count : {1000U, 1001U, 1002U}) allocate_cacheable(count);
    for (const std::size_t count : {100U, 101U, 102U, 300U}) require_value(context.allocate_host<int>(count));
    allocate_cacheable(2000);
    CHECK(require_value(context.cached()) == cache_usage{8000, 812});
}

TEST_CASE_METHOD(block_cache_fixture, "context::trim empties the block cache",
                 "[memory][host_memory][context]") {
    allocate_cacheable(2000);
    require_value(context.allocate_host<int>(100));
    REQUIRE(require_value(context.cached()) == cache_usage{8000, 400});
    require_value(context.trim());
    CHECK(require_value(context.cached()) == cache_usage{});
}

TEST_CASE("the block cache is emptied before an allocation in any context runs out of memory",
          "[memory][context]") {
    constexpr std::size_t mebibyte = 1 << 20;
    const block_cache_fixture fixture{{.memory_bytes = 10 * mebibyte}};
    fixture.cuda.tune({.device_cache_bytes = 100 * mebibyte});
    const auto other_stream = require_value(require_value(context::create(fixture.cuda)).make_stream());
    const std::vector<std::function<void()>> allocations{
        [&] { require_value(fixture.stream.allocate<char>(6 * mebibyte)); },
        [&] {
            require_value(fixture.stream.allocate_array<char, 2>({6 << 10, 1 << 10}));
        },
        [&] { require_value(other_stream.allocate<char>(7 * mebibyte)); }};
    for (const auto& allocate : allocations) {
        require_value(fixture.stream.fill(fixture.allocate_cacheable(5 * mebibyte / 4), 1));
        REQUIRE(require_value(fixture.context.cached()).device_bytes == 5 * mebibyte);
        allocate();
        CHECK(require_value(fixture.context.cached()).device_bytes == 0);
    }
    CHECK(require_error(fixture.stream.allocate<char>(11 * mebibyte)) == errc::out_of_memory);
}

TEST_CASE_METHOD(block_cache_fixture,
                 "a reused block does not inherit the callback failures of its previous owner",
                 "[host_memory][callback]") {
    const auto failing_stream = make_stream();
    auto previous_owner = require_value(context.allocate_host<int>(1));
    const auto address = previous_owner.unsafe_handle();
    require_value(failing_stream.call(uses{reads(previous_owner), writes(previous_owner)},
                                      [](auto...) { throw std::runtime_error{"old"}; }));
    synchronize_raw_handle(failing_stream);
    require_value(previous_owner.close());
    auto new_owner = require_value(context.allocate_host<int>(1));
    REQUIRE(new_owner.unsafe_handle() == address);
    CHECK(new_owner.write());
    CHECK(require_error(failing_stream.synchronize()).detail() == "old");
}

}  // namespace custody::testing
