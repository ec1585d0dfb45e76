// Tests which waits report the failure of a host callback.
#include "support/fixtures.hpp"

#include <functional>
#include <stdexcept>
#include <thread>

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "every kind of wait reports a callback's error exactly once",
                 "[callback][error][sync]") {
    const auto failing_callback = []() -> result<void> { return error{errc::file_error}; };
    auto pinned_data = require_value(context.allocate_host<int>(1));
    const auto sync_event = require_value(context.make_event());
    const std::vector<std::function<result<void>()>> wait_functions{
        [&] { return stream.synchronize(); },
        [&] { return map(stream.synchronize(10s), [](auto) {}); },
        [&] { return context.synchronize(); },
        [&] { return map(context.synchronize(10s), [](auto) {}); },
        [&] { return sync_event.synchronize(); },
        [&] { return map(sync_event.synchronize(10s), [](auto) {}); },
        [&] { return map(sync_event.since(sync_event), [](auto) {}); },
        [&] { return map(pinned_data.read(), [](auto) {}); },
        [&] { return map(make_stream().download(pinned_data), [](auto) {}); }};
    for (const auto& wait_function : wait_functions) {
        stream_blocker blocker{stream};
        require_value(stream.call(failing_callback));
        require_value(stream.fill(pinned_data, 1));
        require_value(stream.record(sync_event));
        std::thread unblocking_thread{[&] {
            std::this_thread::sleep_for(5ms);
            blocker.unblock();
        }};
        const auto wait_result = wait_function();
        unblocking_thread.join();
        CHECK(require_error(wait_result) == errc::file_error);
        require_value(wait_function());
    }
}

TEST_CASE_METHOD(context_fixture,
                 "stream::synchronize reports the message of a std::exception thrown by a callback",
                 "[callback][error]") {
    require_value(stream.call([] { throw std::runtime_error{"callback message"}; }));
    CHECK(require_error(stream.synchronize()).message() ==
          contains_substring{"exception thrown in a callback or unsafe_scope: callback message"});
}

TEST_CASE_METHOD(context_fixture, "stream::synchronize reports any other exception as errc::exception_thrown",
                 "[callback][error]") {
    require_value(stream.call([] { throw 1; }));
    CHECK(require_error(stream.synchronize()) == errc::exception_thrown);
}

TEST_CASE_METHOD(context_fixture, "callback failures after a stream's first go to the cleanup handler",
                 "[callback][error]") {
    require_value(stream.call([] { throw std::runtime_error{"first"}; }));
    require_value(stream.call([] { throw std::runtime_error{"second"}; }));
    CHECK(require_error(stream.synchronize()).detail() == "first");
    require_value(stream.synchronize());
    REQUIRE(cleanup_failures.size() == 1);
    CHECK(std::exchange(cleanup_failures, {})[0].detail() == "second");
}

TEST_CASE_METHOD(context_fixture, "each stream reports only the failure of its own callback",
                 "[callback][error][graph]") {
    const bool is_in_graph = GENERATE(true, false);
    std::vector<custody::stream> failing_streams;
    const auto completed_count = std::make_shared<std::atomic<std::size_t>>(0);
    for (std::size_t i = 0; i < 20; ++i) {
        const custody::stream& failing_stream = failing_streams.emplace_back(make_stream());
        const auto failing_callback = [i] { throw std::runtime_error{std::to_string(i)}; };
        const auto recorder = require_value(context.make_recording());
        require_value(recorder.call(failing_callback));
        require_value(is_in_graph ? failing_stream.replay(require_value(recorder.finish()))
                                  : failing_stream.call(failing_callback));
        require_value(failing_stream.call([completed_count] { ++*completed_count; }));
    }
    REQUIRE(wait_until([&] { return *completed_count == failing_streams.size(); }));
    require_value(stream.upload(std::vector{1}));
    for (std::size_t i = failing_streams.size(); i-- > 0;)
        CHECK(require_error(failing_streams[i].synchronize()).detail() == std::to_string(i));
    require_value(context.synchronize());
}

TEST_CASE_METHOD(context_fixture,
                 "a completed callback's failure is reported by a later access to memory that it wrote",
                 "[callback][error]") {
    auto pinned_data = require_value(context.pin(std::vector{0}));
    require_value(
        stream.call(uses{writes(pinned_data)}, [](auto) -> result<void> { return error{errc::file_error}; }));
    SECTION("a download on another stream") {
        const auto other_stream = make_stream();
        auto unrelated_data = require_value(other_stream.allocate_managed<int>(1));
        synchronize_raw_handle(stream);
        // This release observes that the callback's stream is idle.
        require_value(unrelated_data.close());
        CHECK(require_error(other_stream.download(pinned_data)) == errc::file_error);
    }
    SECTION("pinned::unpin") {
        CHECK(require_error(pinned_data.unpin()) == errc::file_error);
        CHECK(require_value(pinned_data.unpin()) == std::vector{0});
    }
}

TEST_CASE_METHOD(context_fixture,
                 "a wait that cannot depend on a failed callback does not report its failure",
                 "[callback][error]") {
    auto input = require_value(stream.upload(std::vector{1}));
    auto affected_data = require_value(context.allocate_host<int>(1));
    auto unaffected_data = require_value(context.allocate_host<int>(1));
    const auto sync_event = require_value(context.make_event());
    const auto unrelated_stream = make_stream();
    auto failing_stream = make_stream();
    require_value(failing_stream.copy(input, affected_data));
    require_value(failing_stream.call(uses{writes(affected_data)},
                                      [](auto) -> result<void> { return error{errc::file_error}; }));
    require_value(failing_stream.copy(input, affected_data));
    synchronize_raw_handle(failing_stream);
    require_value(failing_stream.close());

    require_value(unrelated_stream.call([] {}));
    require_value(unrelated_stream.copy(input, unaffected_data));
    require_value(unrelated_stream.record(sync_event));
    CHECK(sync_event.synchronize());
    CHECK(unaffected_data.read());
    CHECK(unrelated_stream.synchronize());
    CHECK(require_error(affected_data.read()) == errc::file_error);
}

TEST_CASE_METHOD(context_fixture,
                 "a callback's failure is not reported for earlier work or for a concurrent read",
                 "[callback][error]") {
    auto shared_input = require_value(context.allocate_host<int>(1));
    auto earlier_output = require_value(context.allocate_host<int>(1));
    auto destination = require_value(context.allocate_host<int>(1));
    const auto sync_event = require_value(context.make_event());
    const auto other_stream = make_stream();
    require_value(stream.call(uses{writes(earlier_output)}, [](auto) {}));
    require_value(stream.record(sync_event));
    require_value(
        stream.call(uses{reads(shared_input)}, [](auto) -> result<void> { return error{errc::file_error}; }));
    synchronize_raw_handle(stream);

    require_value(other_stream.copy(earlier_output, destination));
    require_value(other_stream.copy(shared_input, destination));
    CHECK(other_stream.synchronize());
    CHECK(earlier_output.write());
    CHECK(shared_input.read());
    CHECK(sync_event.synchronize());
    CHECK(require_error(shared_input.write()) == errc::file_error);
}

TEST_CASE_METHOD(context_fixture, "a callback's failure propagates through the work that depends on it",
                 "[callback][error][sync]") {
    // The operations through which `last_stream` comes to depend on the callback.
    enum class dependency_path : std::uint8_t {
        copy,
        wait_then_fill,
        copy_then_event_wait,
        copy_then_stream_wait
    };
    using enum dependency_path;
    const dependency_path path = GENERATE(copy, wait_then_fill, copy_then_event_wait, copy_then_stream_wait);
    auto callback_output = require_value(context.allocate_host<int>(1));
    auto intermediate = require_value(stream.allocate<int>(1));
    const auto sync_event = require_value(context.make_event());
    const auto middle_stream = make_stream();
    const auto last_stream = make_stream();
    require_value(middle_stream.fill(intermediate, 0));
    require_value(stream.call(uses{writes(callback_output)},
                              [](auto) -> result<void> { return error{errc::file_error}; }));
    require_value(middle_stream.call([] {}));
    require_value(path == wait_then_fill ? middle_stream.wait(stream)
                                         : middle_stream.copy(callback_output, intermediate));
    require_value(middle_stream.record(sync_event));
    // Repeating the earlier fill takes the fast path of the access tracker.
    if (path == wait_then_fill) require_value(middle_stream.fill(intermediate, 0));
    if (path == copy_then_event_wait) require_value(last_stream.wait(sync_event));
    if (path == copy_then_stream_wait) require_value(last_stream.wait(middle_stream));
    const bool depends_through_memory = path == copy || path == wait_then_fill;
    CHECK(require_error(last_stream.download(depends_through_memory
                                                 ? intermediate.view()
                                                 : require_value(last_stream.allocate<int>(1)).view())) ==
          errc::file_error);
}

TEST_CASE_METHOD(context_fixture, "stream::replay reports a callback's failure on the stream of that replay",
                 "[callback][error][graph]") {
    const auto recorder = require_value(context.make_recording());
    require_value(
        recorder.call([run_count = 0]() mutable { throw std::runtime_error{std::to_string(++run_count)}; }));
    const auto recorded_graph = require_value(recorder.finish());
    const auto other_stream = make_stream();
    stall_stream(stream);
    require_value(stream.replay(recorded_graph));
    require_value(other_stream.replay(recorded_graph));
    CHECK(require_error(other_stream.synchronize()).detail() == "2");
    CHECK(require_error(stream.synchronize()).detail() == "1");
}

TEST_CASE_METHOD(driver_fixture, "a callback failure that no wait reports goes to the cleanup handler",
                 "[callback][error]") {
    require_value(
        require_value(require_value(context::primary(cuda)).make_stream()).call([]() -> result<void> {
            return error{errc::file_error};
        }));
    REQUIRE(cleanup_failures.size() == 1);
    CHECK(std::exchange(cleanup_failures, {})[0] == errc::file_error);
}

}  // namespace custody::testing
