// Tests the pools that context::make_pool creates.
#include "support/fixtures.hpp"

#include <thread>

namespace custody::testing {
namespace {

/// Provides a pool that is limited to 1000 bytes, of which `first_buffer` uses 600. The pool retains freed
/// memory until it is trimmed.
struct limited_pool_fixture : context_fixture {
    pool custom_pool = require_value(
        context.make_pool({.max_bytes = 1000, .release_threshold_bytes = std::size_t{1} << 30}));
    buffer<char> first_buffer = require_value(custom_pool.allocate<char>(stream, 600));
};

}  // namespace

TEST_CASE_METHOD(driver_fixture, "a pool's handle is destroyed only after its memory has been freed",
                 "[pool][lifetime]") {
    int destroy_count = 0;
    const auto primary_context =
        require_value(context::primary(cuda.with(call::mem_pool_destroy, [&](CUmemoryPool handle) {
            ++destroy_count;
            return cuda.unsafe_table()(call::mem_pool_destroy, handle);
        })));
    const auto work_stream = require_value(primary_context.make_stream());
    for (int round = 0; round < 3; ++round) {
        auto data = require_value(require_value(primary_context.make_pool()).allocate<int>(work_stream, 4));
        require_value(work_stream.synchronize());
        stream_blocker blocker{work_stream};
        require_value(work_stream.fill(data, 1));
        require_value(data.close());
        // Creating an object retries the deferred releases.
        require_value(primary_context.make_event());
        CHECK(destroy_count == round);
        blocker.unblock();
        require_value(work_stream.synchronize());
        CHECK(destroy_count == round + 1);
    }
}

TEST_CASE_METHOD(limited_pool_fixture, "pool::allocate returns zeroed memory", "[pool]") {
    CHECK(require_value(stream.download(first_buffer)) == std::vector<char>(600));
}

TEST_CASE_METHOD(limited_pool_fixture, "pool::allocate enforces max_bytes", "[pool]") {
    CHECK(require_error(custom_pool.allocate_uninitialized<char>(stream, 401)).message() ==
          contains_substring{"600 in use exceed the pool's max_bytes of 1000"});
    CHECK(require_value(custom_pool.allocate_uninitialized<char>(stream, 400)).size() == 400);
}

TEST_CASE_METHOD(limited_pool_fixture,
                 "pool::allocate waits for a destroyed buffer that two streams still use",
                 "[pool][lifetime]") {
    CHECK(require_value(custom_pool.allocate_uninitialized<char>(stream, 400)).size() == 400);
    const auto other_stream = make_stream();
    stall_stream(other_stream);
    require_value(other_stream.fill(require_value(first_buffer.slice(0, 1)), 'a'));
    require_value(stream.fill(require_value(first_buffer.slice(1, 1)), 'b'));
    require_value(first_buffer.close());
    auto matrix = require_value(custom_pool.allocate<char, 2>(stream, {100, 7}));
    require_value(context.synchronize());
    CHECK(require_value(custom_pool.usage()).used == 896);
    CHECK(require_value(custom_pool.usage()).peak_used_bytes == 1000);
}

TEST_CASE_METHOD(limited_pool_fixture, "pool::trim releases the reserved memory that is not in use",
                 "[pool]") {
    require_value(first_buffer.close());
    require_value(stream.synchronize());
    CHECK(require_value(custom_pool.usage()).reserved > 0);
    require_value(custom_pool.trim());
    CHECK(require_value(custom_pool.usage()).reserved == 0);
    CHECK(require_value(custom_pool.usage()).peak_reserved_bytes > 0);
}

TEST_CASE_METHOD(limited_pool_fixture, "a buffer stays valid after its pool is closed", "[pool][lifetime]") {
    require_value(first_buffer.close());
    auto data = require_value(custom_pool.allocate<int>(stream, 1));
    require_value(custom_pool.close());
    CHECK(require_value(stream.download(data)) == std::vector{0});
}

TEST_CASE_METHOD(limited_pool_fixture, "pool::allocate fails with errc::closed after close",
                 "[pool][lifetime]") {
    require_value(custom_pool.close());
    CHECK(require_error(custom_pool.allocate<int>(stream, 1)) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "pool::usage excludes a failed allocation from the peak", "[pool]") {
    const auto custom_pool = require_value(context.make_pool());
    require_value(custom_pool.allocate<char>(stream, 5));
    CHECK_FALSE(custom_pool.allocate<char>(stream, std::size_t{1} << 50));
    CHECK(require_value(custom_pool.usage()).peak_used_bytes == 5);
}

TEST_CASE_METHOD(context_fixture,
                 "pool::allocate reclaims a destroyed buffer while another thread calls pool::usage",
                 "[pool][lifetime]") {
    const auto custom_pool = require_value(context.make_pool({.max_bytes = 8}));
    const auto other_stream = make_stream();
    const std::jthread polling_thread{[&](const std::stop_token& stop_token) {
        while (!stop_token.stop_requested() && custom_pool.usage()) {
        }
    }};
    for (int round = 0; round < 300; ++round) {
        auto data = require_value(custom_pool.allocate<int>(stream, 2));
        require_value(stream.fill(data.at(0), 1));
        require_value(other_stream.fill(data.at(1), round));
        if (round == 299) CHECK(require_value(stream.download(data)) == std::vector{1, 299});
    }
}

TEST_CASE_METHOD(context_fixture, "pool::usage is current even if many other releases are deferred",
                 "[pool][lifetime]") {
    // Each of these buffers defers the release of its pool.
    std::array<buffer<int>, 20> pool_keep_alives;
    for (auto& keep_alive : pool_keep_alives)
        keep_alive = require_value(require_value(context.make_pool()).allocate<int>(stream, 1));
    const auto custom_pool = require_value(context.make_pool());
    auto shared_data = require_value(custom_pool.allocate<int>(stream, 2));
    const auto other_stream = make_stream();
    stall_stream(stream);
    require_value(stream.fill(shared_data.at(0), 1));
    require_value(other_stream.fill(shared_data.at(1), 1));
    require_value(shared_data.close());
    require_value(context.synchronize());
    CHECK(require_value(custom_pool.usage()).used == 0);
}

}  // namespace custody::testing
