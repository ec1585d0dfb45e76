// What `pool::allocate` waits for when the allocation would exceed `max_bytes`.
#include "unit/intercepting_fixture.hpp"

#include <bit>

namespace custody::testing {
namespace {

/// Provides a pool that is filled by two destroyed buffers, and another pool that has one. Their releases are
/// deferred, and only a wait shows that their work has completed.
struct full_pool_fixture : intercepting_fixture {
    full_pool_fixture() {
        force_queries_pending();
        std::vector<buffer<int>> buffers;
        for (const pool* source_pool : {&unrelated_pool, &limited_pool, &limited_pool}) {
            // Two streams use each buffer, so that it cannot be freed in stream order.
            auto data = require_value(source_pool->allocate<int>(stream, 2));
            for (const std::size_t i : {0U, 1U})
                require_value(writer_streams.emplace_back(make_stream()).fill(data.at(i), 1));
            buffers.push_back(std::move(data));
        }
    }

    pool limited_pool = require_value(context.make_pool({.max_bytes = 16}));
    pool unrelated_pool = require_value(context.make_pool());
    std::vector<custody::stream> writer_streams;
};

/// Provides a pool that is filled by a live buffer. The context also has cached pinned memory, and a deferred
/// managed buffer that a blocked stream uses.
struct unrelated_memory_fixture : context_fixture {
    unrelated_memory_fixture() {
        cuda.tune({});
        require_value(context.allocate_host<int>(1));
        auto managed_memory = require_value(stream.allocate_managed<int>(1));
        pool_buffer = require_value(limited_pool.allocate<int>(stream, 2));
        stall_stream(stream);
        blocker.emplace(blocked_stream);
        require_value(blocked_stream.call(uses{writes(managed_memory)}, [](auto) {}));
        require_value(managed_memory.close());
    }

    const pool limited_pool = require_value(context.make_pool({.max_bytes = 8}));
    const custody::stream other_stream = make_stream();
    const custody::stream blocked_stream = make_stream();
    buffer<int> pool_buffer;
    std::optional<stream_blocker> blocker;
};

}  // namespace

TEST_CASE_METHOD(full_pool_fixture,
                 "pool::allocate releases only one destroyed buffer of its own if that is enough", "[pool]") {
    CHECK(require_value(limited_pool.usage()).used == 16);
    const auto data = require_value(limited_pool.allocate<int>(stream, 2));
    CHECK(require_value(limited_pool.usage()).used == 16);
    CHECK(require_value(unrelated_pool.usage()).used == 8);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "pool::allocate does not wait if a destroyed buffer's work has already completed",
                 "[pool]") {
    const pool limited_pool = require_value(context.make_pool({.max_bytes = 16}));
    const std::array streams{make_stream(), make_stream(), make_stream(), make_stream()};
    std::array buffers{require_value(limited_pool.allocate<int>(stream, 2)),
                       require_value(limited_pool.allocate<int>(stream, 2))};
    std::array<stream_blocker, 2> older_blockers{stream_blocker{streams[0]}, stream_blocker{streams[1]}};
    for (std::size_t i = 0; i < streams.size(); ++i)
        require_value(streams[i].fill(buffers[i / 2].at(i % 2), 1));
    force_queries_pending();
    for (buffer<int>& data : buffers) require_value(data.close());
    stop_intercepting();

    // Only the work of the buffer that was destroyed last completes.
    for (const std::size_t i : {2U, 3U}) synchronize_raw_handle(streams[i]);
    intercept(call::event_synchronize, [&] {
        for (stream_blocker& blocker : older_blockers) blocker.unblock();
        return CUDA_SUCCESS;
    });
    CHECK(count_calls_during(call::event_synchronize,
                             [&] { require_value(limited_pool.allocate<int>(stream, 2)); }) == 0);
}

TEST_CASE_METHOD(full_pool_fixture,
                 "pool::allocate fails with errc::out_of_memory while the driver fails its waits", "[pool]") {
    fail_waits_and_queries();
    CHECK(require_error(limited_pool.allocate<int>(stream, 2)) == errc::out_of_memory);
    stop_intercepting();
    CHECK(limited_pool.allocate<int>(stream, 4));
}

TEST_CASE_METHOD(unrelated_memory_fixture,
                 "pool::allocate does not reclaim the context's memory when it exceeds max_bytes", "[pool]") {
    CHECK(require_error(limited_pool.allocate<char>(stream, 1)) == errc::out_of_memory);
    CHECK(require_value(context.cached()).pinned_bytes == sizeof(int));
    CHECK(require_value(blocked_stream.query()) == progress::pending);
}

TEST_CASE_METHOD(unrelated_memory_fixture, "pool::allocate waits only for the pool's own destroyed buffers",
                 "[pool]") {
    require_value(stream.fill(pool_buffer.at(0), 1));
    require_value(other_stream.fill(pool_buffer.at(1), 1));
    require_value(pool_buffer.close());
    CHECK(limited_pool.allocate<int>(stream, 2));
    CHECK(require_value(blocked_stream.query()) == progress::pending);
}

TEST_CASE_METHOD(context_fixture, "pool::allocate waits for a destroyed buffer only if that lets it succeed",
                 "[pool]") {
    const auto limited_pool = require_value(context.make_pool({.max_bytes = 16}));
    const auto other_stream = make_stream();
    const auto blocked_stream = make_stream();
    auto running_buffer = require_value(limited_pool.allocate<int>(stream, 2));
    auto blocked_buffer = require_value(limited_pool.allocate<int>(stream, 2));
    stall_stream(stream);
    const stream_blocker blocker{blocked_stream};
    for (auto [data, second_writer] :
         {std::pair{&running_buffer, &other_stream}, std::pair{&blocked_buffer, &blocked_stream}}) {
        require_value(stream.fill(data->at(0), 1));
        require_value(second_writer->fill(data->at(1), 1));
        require_value(data->close());
    }
    CHECK(require_error(limited_pool.allocate<int>(stream, 5)) == errc::out_of_memory);
    const auto live_buffer = require_value(limited_pool.allocate<int>(stream, 2));
    CHECK(require_error(limited_pool.allocate<int>(stream, 3)) == errc::out_of_memory);
    CHECK(require_value(blocked_stream.query()) == progress::pending);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "pool::allocate does not wait for a buffer that the calling thread is closing", "[pool]") {
    const auto limited_pool = require_value(context.make_pool({.max_bytes = 4}));
    auto pool_buffer = require_value(limited_pool.allocate<int>(stream, 1));
    const auto external_memory = require_value(stream.allocate<int>(1));
    std::optional<errc> error_in_deleter;
    const auto deleter = [&](void*) {
        error_in_deleter = require_error(limited_pool.allocate<int>(stream, 1)).kind();
    };
    // The view's release is deferred, so its deleter runs inside the `close` below.
    force_queries_pending();
    require_value(unsafe_borrow<device_view<int>>(stream,
                                                  std::bit_cast<int*>(external_memory.unsafe_handle()), 1, {},
                                                  std::shared_ptr<void>{&error_in_deleter, deleter}));
    stop_intercepting();
    synchronize_raw_handle(stream);
    require_value(pool_buffer.close());
    CHECK(error_in_deleter == errc::out_of_memory);
}

}  // namespace custody::testing
