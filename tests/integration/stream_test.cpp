// Tests streams and events.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// Provides two events for timing. Only `start_event` has been recorded.
struct event_timing_fixture : context_fixture {
    event_timing_fixture() { require_value(stream.record(start_event)); }

    event start_event = require_value(context.make_event());
    event end_event = require_value(context.make_event());
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "stream::priority is 0 by default", "[stream]") {
    CHECK(require_value(stream.priority()) == 0);
}

TEST_CASE_METHOD(context_fixture, "context::make_stream clamps the priority to the device's range",
                 "[stream][context]") {
    const priority_range range = require_value(context.get_stream_priority_range());
    CHECK(range.greatest < range.least);
    CHECK(require_value(require_value(context.make_stream({.priority = -100})).priority()) == range.greatest);
}

TEST_CASE_METHOD(context_fixture, "event::query returns progress::done for an event that was never recorded",
                 "[event]") {
    const auto sync_event = require_value(context.make_event({.blocking = true}));
    CHECK(require_value(sync_event.query()) == progress::done);
}

TEST_CASE_METHOD(context_fixture, "queries and timed waits return progress::pending until the work completes",
                 "[stream][event][context]") {
    const auto sync_event = require_value(context.make_event({.blocking = true}));
    stall_stream(stream, 200ms);
    require_value(stream.record(sync_event));
    SECTION("stream::query") { CHECK(require_value(stream.query()) == progress::pending); }
    SECTION("event::synchronize") { CHECK(require_value(sync_event.synchronize(0s)) == progress::pending); }
    SECTION("context::synchronize") { CHECK(require_value(context.synchronize(-1s)) == progress::pending); }

    CHECK(require_value(sync_event.synchronize(30s)) == progress::done);
    CHECK(require_value(stream.synchronize(std::chrono::hours::max())) == progress::done);
    CHECK(require_value(context.synchronize(0s)) == progress::done);
}

TEST_CASE_METHOD(event_timing_fixture, "event::since returns the duration of the work between two events",
                 "[event]") {
    stall_stream(stream, 20ms);
    require_value(stream.record(end_event));
    CHECK(require_value(end_event.since(start_event)) > (simulator ? 0ms : 19ms));
}

TEST_CASE_METHOD(event_timing_fixture, "event::since rejects an event that was never recorded", "[event]") {
    CHECK(require_error(end_event.since(start_event)).message() == contains_substring{"never recorded"});
}

TEST_CASE_METHOD(event_timing_fixture, "event::since rejects an event created without timing", "[event]") {
    const auto untimed_event = require_value(context.make_event({.timing = false}));
    require_value(stream.record(untimed_event));
    CHECK(require_error(untimed_event.since(start_event)).message() == contains_substring{"no timing"});
}

TEST_CASE_METHOD(context_fixture, "stream::wait orders a stream after an event or another stream",
                 "[stream][event][sync]") {
    const auto other_stream = make_stream();
    const auto sync_event = require_value(context.make_event());
    stall_stream(stream);
    require_value(stream.record(sync_event));
    SECTION("an event") { require_value(other_stream.wait(sync_event)); }
    SECTION("a stream") { require_value(other_stream.wait(stream)); }
    require_value(other_stream.wait(other_stream));
    require_value(other_stream.synchronize());
    CHECK(require_value(sync_event.query()) == progress::done);
}

TEST_CASE_METHOD(context_fixture,
                 "a destroyed stream's work stays tracked, and a new stream gets a different id",
                 "[stream][lifetime]") {
    auto data = require_value(stream.allocate<int>(1000));
    object_id destroyed_stream_id;
    {
        const auto temporary_stream = make_stream();
        destroyed_stream_id = temporary_stream.id();
        stall_stream(temporary_stream);
        require_value(temporary_stream.fill(data, 7));
    }
    const auto new_stream = make_stream();
    CHECK(new_stream.id() != destroyed_stream_id);
    CHECK(require_value(new_stream.download(data)) == std::vector(1000, 7));
}

}  // namespace custody::testing
