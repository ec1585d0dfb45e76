// The events and waits that a submission causes, which its results cannot show.
#include "unit/intercepting_fixture.hpp"

#include <thread>

namespace custody::testing {
namespace {

/// Provides a buffer whose block the cache keeps when the buffer is destroyed.
struct cached_buffer_fixture : two_stream_fixture {
    cached_buffer_fixture() {
        intercepted.tune({});
        reallocate_data();
    }

    void reallocate_data() {
        data = {};
        data = require_value(stream.allocate<int>(4));
    }
    /// Fills `data` on `stream`, and returns the number of events that this recorded.
    std::size_t count_events_for_fill() {
        return count_calls_during(call::event_record, [&] { require_value(stream.fill(data, 1)); });
    }
};

}  // namespace

TEST_CASE_METHOD(cached_buffer_fixture,
                 "stream::fill records an event only after a second stream has used the buffer",
                 "[stream][sync]") {
    CHECK(count_events_for_fill() == 0);
    require_value(other_stream.fill(data, 2));
    require_value(stream.fill(data, 3));
    CHECK(count_events_for_fill() == 1);
}

TEST_CASE_METHOD(cached_buffer_fixture,
                 "stream::fill records no event for a cached block that several streams used before",
                 "[stream][sync]") {
    // The cache keeps only sizes that it has seen recently, so one round may not reuse the block.
    for (int round = 0; round < 2; ++round) {
        require_value(other_stream.fill(data, 2));
        require_value(context.synchronize());
        reallocate_data();
    }
    CHECK(count_events_for_fill() == 0);
}

TEST_CASE_METHOD(two_stream_fixture,
                 "stream::download waits for earlier work before it copies under the tracker's lock",
                 "[stream][copy]") {
    const custody::stream& reading_stream = GENERATE(true, false) ? stream : other_stream;
    stream_blocker blocker{stream};
    require_value(stream.fill(data, 1));
    const std::size_t initial_wait_count = simulator->calls_made(call::stream_synchronize);
    std::jthread download_thread{[&] { static_cast<void>(reading_stream.download(data)); }};
    CHECK(wait_until([&] { return simulator->calls_made(call::stream_synchronize) > initial_wait_count; }));
    CHECK(simulator->calls_made(call::memcpy_dtoh_async) == 0);
    blocker.unblock();
}

TEST_CASE_METHOD(context_fixture, "context::make_stream creates a non-blocking stream unless blocking is set",
                 "[stream]") {
    for (const bool is_blocking : {false, true}) {
        std::optional<unsigned> received_flags;
        const auto observed_context = require_value(context::primary(
            cuda.with(call::stream_create, [&](CUstream* handle, unsigned flags, int priority) {
                received_flags = flags;
                return cuda.unsafe_table()(call::stream_create, handle, flags, priority);
            })));
        require_value(observed_context.make_stream({.blocking = is_blocking}));
        CHECK(received_flags == unsigned{is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING});
    }
}

}  // namespace custody::testing
