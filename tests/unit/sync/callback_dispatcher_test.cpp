// The lifetime of a queued callback, and the storage of its failure.
#include "sync/callback_dispatcher.hpp"
#include "unit/manual_callback_fixture.hpp"

#include <stdexcept>

namespace custody::testing {

TEST_CASE_METHOD(manual_callback_fixture,
                 "stream::call defers the release of a captured object even if the driver permits it",
                 "[callback][lifetime]") {
    require_value(
        manual_stream.call([captured_event = require_value(manual_stream.context().make_event())] {}));
    CHECK(count_calls_during(dispatch_callback) == 0);
    CHECK(count_calls_during(call::event_destroy, [&] { require_value(manual_stream.synchronize()); }) == 1);
}

TEST_CASE_METHOD(manual_callback_fixture,
                 "callback_dispatcher::is_idle is false until the task has been destroyed",
                 "[sync][callback]") {
    const detail::callback_dispatcher& dispatcher = *get_context_core(manual_stream.context()).callbacks;
    bool was_idle_in_destructor = true;
    const auto deleter = [&](void*) { was_idle_in_destructor = dispatcher.is_idle(); };
    require_value(manual_stream.call([captured = std::shared_ptr<void>{nullptr, deleter}] {}));
    dispatch_callback();
    CHECK_FALSE(was_idle_in_destructor);
    CHECK(dispatcher.is_idle());
}

TEST_CASE_METHOD(two_stream_fixture, "stream::call destroys a callback that cannot be queued",
                 "[stream][callback]") {
    const auto captured = std::make_shared<int>();
    simulator->fail_call(call::stream_add_callback);
    CHECK_FALSE(stream.call(uses{}, [captured] {}));
    CHECK(captured.use_count() == 1);
}

TEST_CASE_METHOD(context_fixture,
                 "callback_dispatcher passes its oldest failure to the cleanup handler beyond 1024",
                 "[sync][callback]") {
    for (int i = 0; i < 1025; ++i) {
        const auto temporary_stream = make_stream();
        require_value(temporary_stream.call([i] { throw std::runtime_error{std::to_string(i)}; }));
        synchronize_raw_handle(temporary_stream);
    }
    REQUIRE(cleanup_failures.size() == 1);
    CHECK(std::exchange(cleanup_failures, {})[0].detail() == "0");
    for (int i = 1; i < 1025; ++i)
        REQUIRE(require_error(context.synchronize()).detail() == std::to_string(i));
}

}  // namespace custody::testing
