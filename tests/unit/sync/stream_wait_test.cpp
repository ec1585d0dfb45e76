// Host waits and queries for a whole stream, or for a list of submissions.
#include "sync/stream_wait.hpp"
#include "support/polling.hpp"
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {
namespace {

/// Provides one submission on each of two streams. The first has completed, and queries report the second as
/// pending.
struct pending_submission_fixture : intercepting_fixture {
    pending_submission_fixture() {
        require_value(stream.synchronize());
        force_queries_pending();
    }

    custody::stream other_stream = make_stream();
    const std::vector<detail::submission_ref> submissions{
        {get_timeline(stream), submit_empty_work(*get_timeline(stream))},
        {get_timeline(other_stream), submit_empty_work(*get_timeline(other_stream))}};
};

}  // namespace

TEST_CASE_METHOD(pending_submission_fixture, "poll_all returns done only when every submission has completed",
                 "[sync]") {
    CHECK(require_value(detail::poll_all(submissions)) == progress::pending);
    require_value(other_stream.synchronize());
    CHECK(require_value(detail::poll_all(submissions)) == progress::done);
}

TEST_CASE_METHOD(pending_submission_fixture,
                 "stream_registry::get_pending_submissions omits completed streams", "[sync]") {
    CHECK(get_context_core(context).streams.get_pending_submissions().size() == 1);
}

TEST_CASE_METHOD(intercepting_fixture, "drain_stream makes no driver call if every submission has completed",
                 "[sync]") {
    submit_empty_work(*get_timeline(stream));
    REQUIRE(require_value(stream.query()) == progress::done);
    CHECK(count_calls_during([&] { require_value(detail::drain_stream(*get_timeline(stream))); }) == 0);
}

TEST_CASE_METHOD(intercepting_fixture,
                 "drain_stream waits for a borrowed stream through its event, not its handle",
                 "[sync][unsafe]") {
    const auto awaited_event = require_value(context.make_event());
    auto borrowed_stream = require_value(unsafe_borrow(context, stream.unsafe_handle()));
    const auto timeline = get_timeline(borrowed_stream);
    CHECK(count_calls_during(call::event_record,
                             [&] { require_value(borrowed_stream.wait(awaited_event)); }) == 1);

    force_queries_pending();
    borrowed_stream = {};
    CHECK(count_calls_during(call::stream_synchronize,
                             [&] { require_value(detail::drain_stream(*timeline)); }) == 0);
    CHECK(timeline->sequences.is_completed(timeline->get_last_submitted()));
}

TEST_CASE("poll_until sleeps between polls during a long wait", "[sync]") {
    std::size_t poll_count = 0;
    const auto status = detail::poll_until(50ms, [&]() -> result<progress> {
        ++poll_count;
        return progress::pending;
    });
    CHECK(require_value(status) == progress::pending);
    CHECK(poll_count < 10'000);  // an upper bound, so a slow machine cannot fail it
}

}  // namespace custody::testing
