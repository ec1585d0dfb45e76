// When a stream_timeline records completion events, which driver calls it avoids, and when it closes.
#include "sync/stream_timeline.hpp"
#include "support/polling.hpp"
#include "unit/intercepting_fixture.hpp"

#include <thread>

namespace custody::testing {
namespace {

using detail::event_policy;
using detail::sequence_number;

struct stream_timeline_fixture : intercepting_fixture {
    std::size_t count_recorded_events(const std::function<void()>& action) {
        return count_calls_during(call::event_record, action);
    }

    /// Checks that `closed_timeline` has completed `last_sequence`, and rejects a new submission.
    static void check_is_closed(detail::stream_timeline& closed_timeline, sequence_number last_sequence) {
        CHECK(closed_timeline.sequences.is_completed(last_sequence));
        const auto enqueue = [](CUstream) -> result<void> { return success(); };
        sequence_number sequence = 0;
        CHECK(require_error(closed_timeline.submit(enqueue, event_policy::lazy, sequence)) == errc::closed);
    }

    custody::stream other_stream = make_stream();
    detail::stream_timeline& timeline = *get_timeline(stream);
    detail::stream_timeline& other_timeline = *get_timeline(other_stream);
};

}  // namespace

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline records an event before a blocking operation only if work has none",
                 "[sync]") {
    const auto awaited_event = require_value(context.make_event());
    const bool is_callback = GENERATE(true, false);
    const auto submit_blocking_operation = [&] {
        require_value(is_callback ? stream.call([] {}) : stream.wait(awaited_event));
    };
    submit_empty_work(timeline, event_policy::immediate);
    CHECK(count_recorded_events(submit_blocking_operation) == 0);
    submit_empty_work(timeline);
    CHECK(count_recorded_events(submit_blocking_operation) == 1);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::submit shares one event among 32 batched submissions", "[sync]") {
    const auto submit_batched = [&] { submit_empty_work(timeline, event_policy::batched); };
    CHECK(count_recorded_events([&] {
              for (int i = 0; i < 32; ++i) submit_batched();
          }) == 0);
    CHECK(count_recorded_events(submit_batched) == 1);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::submit records a batch's event before any other work", "[sync]") {
    const int batched_count = GENERATE(1, 33);
    for (int i = 0; i < batched_count; ++i) submit_empty_work(timeline, event_policy::batched);
    CHECK(count_recorded_events([&] { submit_empty_work(timeline); }) == 1);
    CHECK(count_recorded_events([&] { submit_empty_work(timeline); }) == 0);
}

TEST_CASE_METHOD(stream_timeline_fixture, "completion_event_pool creates at most 32 events", "[sync]") {
    for (int i = 0; i < 100; ++i) submit_empty_work(timeline, event_policy::immediate);
    CHECK(get_call_count(call::event_create) == 32);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::submit assigns no sequence number if nothing was queued", "[sync]") {
    sequence_number sequence = 0;
    CHECK_FALSE(
        timeline.submit([](CUstream) -> result<void> { return error{}; }, event_policy::lazy, sequence));
    CHECK(sequence == 0);
    CHECK(timeline.get_last_submitted() == 0);
}

TEST_CASE_METHOD(stream_timeline_fixture, "stream_timeline::order_after waits for a submission only once",
                 "[sync]") {
    const sequence_number sequence = submit_empty_work(other_timeline, event_policy::immediate);
    const auto order_after_other = [&] { require_value(timeline.order_after(other_timeline, sequence)); };
    CHECK(count_calls_during(order_after_other) == 1);
    CHECK(count_calls_during(order_after_other) == 0);
}

TEST_CASE_METHOD(stream_timeline_fixture, "stream::wait checks a context that both streams share only once",
                 "[sync][stream]") {
    // A completed event is reused. Creating one would check the context again.
    submit_empty_work(other_timeline, event_policy::immediate);
    require_value(other_stream.synchronize());
    CHECK(count_calls_during(call::ctx_get_id, [&] { require_value(stream.wait(other_stream)); }) == 1);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::poll makes no driver call for a completed submission", "[sync]") {
    const sequence_number sequence = submit_empty_work(timeline);
    REQUIRE(require_value(stream.query()) == progress::done);
    CHECK(count_calls_during([&] { CHECK(require_value(timeline.poll(sequence)) == progress::done); }) == 0);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::poll_completion takes no lock for a completed submission", "[sync]") {
    const sequence_number completed_sequence = submit_empty_work(timeline);
    REQUIRE(require_value(stream.query()) == progress::done);
    const auto poll_under_lock = [&](CUstream) -> result<void> {
        CHECK(timeline.poll_completion(completed_sequence));
        return success();
    };
    sequence_number next_sequence = 0;
    require_value(timeline.submit(poll_under_lock, event_policy::lazy, next_sequence));
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::wait_for makes no driver call for a completed submission", "[sync]") {
    const sequence_number sequence = submit_empty_work(timeline);
    require_value(stream.synchronize());
    CHECK(count_calls_during([&] { require_value(timeline.wait_for(sequence)); }) == 0);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::wait_for makes no driver call after a device fault", "[sync]") {
    const sequence_number sequence = submit_empty_work(timeline);
    fail_call(call::mem_get_info, CUDA_ERROR_LAUNCH_FAILED);
    CHECK_FALSE(context.memory());
    CHECK(count_calls_during(
              [&] { CHECK(require_error(timeline.wait_for(sequence)) == errc::device_fault); }) == 0);
}

TEST_CASE_METHOD(stream_timeline_fixture, "stream_timeline::release_handle closes the timeline", "[sync]") {
    const sequence_number last_sequence = submit_empty_work(timeline);
    require_value(check(cuda.unsafe_table()(call::stream_destroy, timeline.release_handle())));
    check_is_closed(timeline, last_sequence);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::try_close closes the timeline after a device fault", "[sync][lifetime]") {
    const auto retained_timeline = get_timeline(stream);
    const sequence_number last_sequence = submit_empty_work(timeline);
    fail_call(call::stream_query, CUDA_ERROR_LAUNCH_FAILED);
    stream = {};
    check_is_closed(*retained_timeline, last_sequence);
}

TEST_CASE_METHOD(stream_timeline_fixture, "stream_registry releases the timeline of a destroyed stream",
                 "[sync][lifetime]") {
    const std::weak_ptr weak_timeline = get_timeline(stream);
    stream = {};
    CHECK(weak_timeline.expired());
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline::detach blocks until no thread waits for one of its events",
                 "[sync][lifetime]") {
    auto remote_stream = require_value(open_context(1).make_stream());
    const auto remote_timeline = get_timeline(remote_stream);
    const sequence_number sequence = submit_empty_work(*remote_timeline);
    std::atomic<bool> may_wait_return{false};
    intercept(call::event_synchronize, [&] {
        detail::wait_until([&] { return may_wait_return.load(); });
        return CUDA_SUCCESS;
    });
    std::jthread waiting_thread{[&] { static_cast<void>(remote_timeline->wait_for(sequence)); }};
    CHECK(wait_until([&] { return get_call_count(call::event_synchronize) == 1; }));

    auto remote_context = remote_stream.context();
    require_value(remote_stream.synchronize());
    remote_stream = {};
    CHECK(get_call_count(call::stream_destroy) == 0);

    const std::jthread unblocking_thread{[&] {
        std::this_thread::sleep_for(20ms);
        may_wait_return = true;
    }};
    remote_context = {};
    CHECK(get_call_count(call::stream_destroy) == 1);
}

TEST_CASE_METHOD(stream_timeline_fixture,
                 "stream_timeline records an event before blocking if the immediate one failed", "[sync]") {
    fail_call(call::event_record, CUDA_ERROR_UNKNOWN, 1);
    submit_empty_work(timeline, event_policy::immediate);
    CHECK(count_recorded_events([&] { require_value(stream.call([] {})); }) == 1);
}

TEST_CASE_METHOD(stream_timeline_fixture, "stream::close returns the failure of any one of its destroy calls",
                 "[sync][lifetime]") {
    for (int i = 0; i < 2; ++i) submit_empty_work(timeline, event_policy::immediate);
    require_value(stream.synchronize());
    may_leak = true;
    const call_id failing_call = GENERATE(as<call_id>{}, call::event_destroy, call::stream_destroy);
    fail_call(failing_call, CUDA_ERROR_UNKNOWN, 1);
    CHECK(require_error(stream.close()).call() == std::string{get_call_description(failing_call).symbol});
}

TEST_CASE_METHOD(stream_timeline_fixture, "stream_registry does not keep a stream whose creation failed",
                 "[sync][lifetime]") {
    fail_call(call::stream_create, CUDA_ERROR_UNKNOWN);
    CHECK_FALSE(context.make_stream());
    std::size_t timeline_count = 0;
    get_context_core(context).streams.for_each_unlocked([&](detail::stream_timeline&) { ++timeline_count; });
    CHECK(timeline_count == 2);
}

}  // namespace custody::testing
