// What a context waits for, releases and leaks when it is destroyed or lost.
#include "support/child_process.hpp"
#include "unit/manual_callback_fixture.hpp"

#include <pthread.h>

#include <thread>

namespace custody::testing {
namespace {

/// A container whose destruction can be observed through a `weak_ptr` to `lifetime_token`.
struct observable_container : std::vector<int> {
    observable_container() : vector(2) {}
    std::shared_ptr<int> lifetime_token = std::make_shared<int>();
};

/// Destroys a context while the driver fails every wait and query. Its pending copies read `source`, and
/// write `destination` and a pinned container.
struct failed_shutdown_fixture : intercepting_fixture {
    failed_shutdown_fixture() {
        may_leak = true;
        observable_container container;
        container_token = container.lifetime_token;
        {
            const auto remote_stream = require_value(open_context(1).make_stream());
            require_value(
                remote_stream.copy(source, require_value(remote_stream.context().pin(std::move(container)))));
            require_value(remote_stream.copy(source, destination));
            fail_waits_and_queries();
        }
        stop_intercepting();
    }

    /// Another library's reference to the CUDA context, which keeps the copies running.
    const custody::context external_reference = require_value(context::primary(cuda, 1));
    buffer<int> source = require_value(stream.upload(std::vector{1, 2}));
    host_buffer<int> destination = require_value(context.allocate_host<int>(2));
    std::weak_ptr<int> container_token;
};

bool is_current_thread_detached() {
    pthread_attr_t attributes;
    int detach_state = PTHREAD_CREATE_JOINABLE;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getdetachstate(&attributes, &detach_state);
    pthread_attr_destroy(&attributes);
    return detach_state == PTHREAD_CREATE_DETACHED;
}

bool is_primary_context_active(const driver& cuda, int ordinal) {
    return require_value(require_value(device::at(cuda, ordinal)).get_primary_context_state()).active;
}

}  // namespace

TEST_CASE_METHOD(manual_callback_fixture, "context shutdown waits for a pending callback",
                 "[context][callback]") {
    std::atomic<bool> has_run{false};
    require_value(manual_stream.call([&] { has_run = true; }));
    const std::jthread dispatching_thread{[&] {
        std::this_thread::sleep_for(20ms);
        dispatch_callback();
    }};
    manual_stream = {};
    CHECK(has_run);
}

TEST_CASE_METHOD(manual_callback_fixture,
                 "context shutdown does not wait for a callback after an external reset",
                 "[context][callback]") {
    bool has_run = false;
    require_value(manual_stream.call([&] { has_run = true; }));
    simulator->reset_primary_context(1);
    manual_stream = {};
    CHECK_FALSE(has_run);
    dispatch_callback();
}

TEST_CASE_METHOD(manual_callback_fixture, "context shutdown does not wait for a callback in a forked child",
                 "[context][callback]") {
    require_value(manual_stream.call([] {}));
    CHECK(run_in_child_process([&] { return manual_stream.close().has_value(); }).succeeded);
    dispatch_callback();
}

TEST_CASE_METHOD(manual_callback_fixture,
                 "context shutdown runs on a detached thread if a callback holds the last reference",
                 "[context][callback]") {
    std::atomic<bool> was_detached{false};
    intercept(call::primary_ctx_release, [&] {
        was_detached = wait_until(is_current_thread_detached);
        return CUDA_SUCCESS;
    });
    require_value(manual_stream.call([last_reference = manual_stream.context()] {}));
    manual_stream = {};
    dispatch_callback();
    detail::wait_for_context_teardown();
    CHECK_FALSE(is_primary_context_active(cuda, 1));
    CHECK(was_detached);
}

TEST_CASE_METHOD(intercepting_fixture, "context shutdown in a forked child does not free a pinned container",
                 "[context][host_memory]") {
    observable_container container;
    const std::weak_ptr container_token = container.lifetime_token;
    auto pinned_container = require_value(context.pin(std::move(container)));
    require_value(stream.copy(require_value(stream.allocate<int>(2)), pinned_container));
    const bool is_deferred_before_fork = GENERATE(true, false);
    force_queries_pending();
    if (is_deferred_before_fork) pinned_container = {};
    CHECK(run_in_child_process([&] {
              pinned_container = {};
              stream = {};
              context = {};
              return !container_token.expired();
          }).succeeded);
}

TEST_CASE_METHOD(intercepting_fixture, "context shutdown marks a lost context's work as completed",
                 "[context][peer]") {
    auto data = require_value(stream.upload(std::vector{1}));
    {
        const auto remote_stream = require_value(open_context(1).make_stream());
        require_value(remote_stream.copy(data, require_value(remote_stream.allocate<int>(1))));
        simulator->reset_primary_context(1);
    }
    require_value(stream.fill(data, 2));
    CHECK(require_value(stream.download(data)) == std::vector{2});
}

TEST_CASE_METHOD(intercepting_fixture,
                 "context shutdown keeps memory valid for a peer's work even if the wait fails",
                 "[context][peer]") {
    // If queries work, the shutdown polls instead of waiting. Otherwise it leaks the context and reports
    // that.
    const bool can_query = GENERATE(true, false);
    if (can_query) {
        fail_call(call::event_synchronize, CUDA_ERROR_UNKNOWN);
    } else {
        fail_waits_and_queries();
    }
    auto destination = require_value(stream.allocate<int>(1));
    require_value(
        stream.copy(require_value(open_context(1).load(require_value(compile("__device__ int word = 7;"))))
                        .variable<int>("word"),
                    destination));
    CHECK(is_primary_context_active(cuda, 1) == !can_query);
    CHECK(take_cleanup_failures().size() == (can_query ? 0 : 1));

    stop_intercepting();
    CHECK(require_value(stream.download(destination)) == std::vector{7});
    may_leak = !can_query;
}

TEST_CASE_METHOD(failed_shutdown_fixture,
                 "context shutdown leaks a pinned container if the wait for its work fails",
                 "[context][host_memory]") {
    CHECK_FALSE(container_token.expired());
}

TEST_CASE_METHOD(failed_shutdown_fixture,
                 "memory stays busy if a destroyed context failed to wait for its work", "[context][peer]") {
    CHECK(require_error(stream.fill(source, 0)).message() == contains_substring{"failed to wait"});
    CHECK(require_error(destination.read()) == errc::busy);
}

TEST_CASE_METHOD(failed_shutdown_fixture,
                 "memory is not freed if a destroyed context failed to wait for its work",
                 "[context][peer]") {
    // A rejected access must not mark the work as completed.
    CHECK_FALSE(stream.fill(source, 0));
    CHECK_FALSE(destination.read());
    require_value(source.close());
    require_value(destination.close());
    require_value(stream.synchronize());
    CHECK(get_call_count(call::mem_free) + get_call_count(call::mem_free_async) +
              get_call_count(call::mem_free_host) ==
          0);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "context shutdown releases the context if only its own work may be running",
                 "[context][lifetime]") {
    std::weak_ptr<detail::stream_timeline> weak_timeline;
    {
        const auto remote_stream = require_value(open_context(1).make_stream());
        weak_timeline = get_timeline(remote_stream);
        const image variable_image = require_value(compile("__device__ int word;"));
        require_value(remote_stream.fill(
            require_value(remote_stream.context().load(variable_image)).variable<int>("word"), 1));
        fail_waits_and_queries();
    }
    CHECK(get_call_count(call::primary_ctx_release) == 1);
    CHECK(weak_timeline.expired());
    may_leak = true;
}

TEST_CASE_METHOD(intercepting_fixture,
                 "context shutdown waits for a peer without invalidating a stream capture",
                 "[context][peer]") {
    auto destination = require_value(stream.allocate<int>(1));
    auto remote_module =
        require_value(open_context(1).load(require_value(compile("__device__ int word = 7;"))));
    require_value(stream.copy(remote_module.variable<int>("word"), destination));

    const driver_table& table = cuda.unsafe_table();
    const auto capturing_stream = make_stream();
    CUgraph captured_graph = nullptr;
    require_value(check(
        table(call::stream_begin_capture, capturing_stream.unsafe_handle(), CU_STREAM_CAPTURE_MODE_GLOBAL)));
    require_value(remote_module.close());
    require_value(check(table(call::stream_end_capture, capturing_stream.unsafe_handle(), &captured_graph)));
    require_value(check(table(call::graph_destroy, captured_graph)));
    CHECK(require_value(stream.download(destination)) == std::vector{7});
}

TEST_CASE_METHOD(intercepting_fixture,
                 "a lost context's pinned container outlives another context's callback that reads it",
                 "[context][callback][peer]") {
    const auto remote_context = open_context(1);
    observable_container container;
    const std::weak_ptr container_token = container.lifetime_token;
    auto pinned_container = require_value(remote_context.pin(std::move(container)));
    stream_blocker blocker{stream};
    bool was_alive = false;
    require_value(
        stream.call(uses{reads(pinned_container)}, [&](auto) { was_alive = !container_token.expired(); }));
    simulator->reset_primary_context(1);
    require_value(pinned_container.close());
    blocker.unblock();
    require_value(stream.synchronize());
    CHECK(was_alive);
}

TEST_CASE_METHOD(intercepting_fixture, "context shutdown reports a failed release to the cleanup handler",
                 "[context][lifetime]") {
    intercepted.tune({});
    require_value(context.allocate_host<int>(1));  // stays in the cache until the shutdown
    may_leak = true;
    fail_call(call::mem_free_host, CUDA_ERROR_UNKNOWN);
    stream = {};
    context = {};
    CHECK(take_cleanup_failures().size() == 1);
}

}  // namespace custody::testing
