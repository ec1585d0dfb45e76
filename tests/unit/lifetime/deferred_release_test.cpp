// When the resource of a destroyed object is deferred, and which later call releases it.
#include "unit/intercepting_fixture.hpp"

#include <thread>
#include <tuple>

namespace custody::testing {
namespace {

/// Destroys one object of each kind whose release waits for the whole context, while an unrelated stream is
/// blocked. The kinds are managed memory, pinned memory, an array and a module.
struct blocking_release_fixture : intercepting_fixture {
    blocking_release_fixture() {
        const std::tuple owners{
            require_value(stream.allocate_managed<int>(1)), require_value(context.allocate_host<int>(1)),
            require_value(stream.allocate_array<int>(1)), require_value(context.load(get_common_kernels()))};
        require_value(stream.synchronize());
        initial_free_count = get_call_count(call::mem_free);
        blocker.emplace(blocked_stream);
    }

    /// Returns the number of releases of pinned memory, arrays and modules.
    std::size_t get_release_count() {
        return get_call_count(call::mem_free_host) + get_call_count(call::array_destroy) +
               get_call_count(call::module_unload);
    }

    const custody::stream blocked_stream = make_stream();
    std::optional<stream_blocker> blocker;
    std::size_t initial_free_count = 0;
};

/// Closes a texture while queries report the work that was queued before as pending.
struct deferred_texture_fixture : two_stream_fixture {
    deferred_texture_fixture() {
        auto closed_texture = require_value(texture::over(data));
        force_queries_pending();
        require_value(closed_texture.close());
    }

    event unrelated_event = require_value(context.make_event());
};

}  // namespace

TEST_CASE_METHOD(blocking_release_fixture,
                 "release_manager defers a release that would wait for unrelated work", "[lifetime]") {
    CHECK(require_value(stream.query()) == progress::done);
    CHECK(get_release_count() + get_call_count(call::mem_free) == initial_free_count);
}

TEST_CASE_METHOD(blocking_release_fixture, "context::synchronize performs the deferred blocking releases",
                 "[lifetime][context]") {
    blocker->unblock();
    require_value(context.synchronize());
    CHECK(get_release_count() == 3);
}

// Otherwise the deferred resources would accumulate.
TEST_CASE_METHOD(blocking_release_fixture,
                 "context::allocate_host performs deferred blocking releases in a busy context",
                 "[lifetime][host_memory]") {
    blocker->unblock();
    force_queries_pending();
    const auto pinned_memory = require_value(context.allocate_host<int>(1));
    CHECK(get_call_count(call::mem_free_host) == 1);
}

TEST_CASE_METHOD(deferred_texture_fixture,
                 "context::trim does not wait for a deferred texture, which holds no memory",
                 "[lifetime][texture]") {
    require_value(context.trim());
    CHECK(get_call_count(call::tex_object_destroy) == 0);
}

TEST_CASE_METHOD(deferred_texture_fixture,
                 "release_manager::retire releases a deferred texture whose earlier work has completed",
                 "[lifetime][texture]") {
    require_value(detail::drain_stream(*get_timeline(stream)));
    // Work that is submitted after the texture was closed does not delay its release.
    submit_empty_work(*get_timeline(stream));
    submit_empty_work(*get_timeline(other_stream));
    CHECK(count_calls_during(call::tex_object_destroy, [&] { require_value(unrelated_event.close()); }) == 1);
}

TEST_CASE_METHOD(two_stream_fixture,
                 "release_manager defers a stream's release while a thread waits for one of its events",
                 "[lifetime][stream]") {
    auto pinned_memory = require_value(context.allocate_host<int>(4));
    stream_blocker blocker{other_stream};
    require_value(other_stream.copy(data, pinned_memory));
    std::jthread reading_thread{[&] { static_cast<void>(pinned_memory.read()); }};
    CHECK(wait_until([&] { return simulator->calls_made(call::event_synchronize) > 0; }));
    other_stream = {};
    CHECK(simulator->calls_made(call::stream_destroy) == 0);
    blocker.unblock();
    reading_thread.join();
    require_value(stream.synchronize());
    CHECK(simulator->calls_made(call::stream_destroy) == 1);
}

TEST_CASE_METHOD(two_stream_fixture,
                 "stream::close destroys the stream even if destroying one of its events fails",
                 "[lifetime][stream]") {
    require_value(other_stream.fill(data, 1));
    require_value(other_stream.synchronize());
    simulator->fail_call(call::event_destroy);
    CHECK(std::string{require_error(other_stream.close()).call()} == "cuEventDestroy");
    CHECK(simulator->calls_made(call::stream_destroy) == 1);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "buffer::close defers the free if another thread closes the buffer's last stream",
                 "[lifetime][memory]") {
    auto data = require_value(stream.upload(std::vector{1}));
    auto first_reader = make_stream();
    const auto second_reader = make_stream();
    const std::array copies{require_value(first_reader.upload(data)),
                            require_value(second_reader.upload(data))};
    // The release queries both readers. It finds only the first pending, so it chooses that stream for the
    // free, but the stream is closed during the second query.
    int query_count = 0;
    result<void> close_result = error{};
    intercept(call::event_query, [&] {
        if (++query_count == 1) return CUDA_ERROR_NOT_READY;
        stop_intercepting();
        require_value(check(cuda.unsafe_table()(call::ctx_synchronize)));
        std::jthread{[&] { close_result = first_reader.close(); }}.join();
        return CUDA_SUCCESS;
    });
    CHECK(count_calls_during(call::mem_free_async, [&] { require_value(data.close()); }) == 0);
    require_value(close_result);
    CHECK(count_calls_during(call::mem_free, [&] { require_value(context.synchronize()); }) == 1);
}

}  // namespace custody::testing
