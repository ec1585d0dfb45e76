// Tests the ordering and lifetime of host callbacks. callback_error_test.cpp tests callbacks that fail.
#include "support/fixtures.hpp"

#include <numeric>
#include <thread>

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "stream::call is ordered by its declared accesses and receives their views",
                 "[stream][callback][sync]") {
    auto input = require_value(context.allocate_host<int>(3));
    auto matrix = require_value(stream.allocate_managed<int, 2>({2, 2}));
    auto total = require_value(context.allocate_host<int, 0>({}));
    const auto other_stream = make_stream();
    const auto source = require_value(stream.upload(std::vector{1, 2, 3}));
    stall_stream(stream);
    require_value(stream.copy(source, input));
    require_value(other_stream.call(uses{reads(input), writes(matrix), writes(total)},
                                    [offset = std::make_unique<int>(10)](std::span<const int> values,
                                                                         pitched_span<int> pixels, int& sum) {
                                        pixels(1, 1) = sum =
                                            std::accumulate(values.begin(), values.end(), *offset);
                                    }));
    require_value(stream.fill(input, 0));
    CHECK(require_value(stream.download(matrix)) == std::vector{0, 0, 0, 16});
    CHECK(*require_value(total.read()) == 16);
}

TEST_CASE_METHOD(context_fixture,
                 "stream::call fails with errc::busy while a guard holds a conflicting range",
                 "[stream][callback]") {
    auto input = require_value(context.allocate_host<int>(3));
    const auto guard = require_value(input.write());
    CHECK(require_error(stream.call(uses{reads(input)}, [](auto) {})) == errc::busy);
}

TEST_CASE_METHOD(context_fixture, "stream::call fails with errc::closed for a closed view",
                 "[stream][callback]") {
    CHECK(require_error(stream.call(uses{host_view<int>{}}, [](auto) {})) == errc::closed);
}

TEST_CASE_METHOD(context_fixture,
                 "stream::call runs the callback once and destroys it without a later API call",
                 "[stream][callback][lifetime]") {
    const auto run_count = std::make_shared<std::atomic<int>>(0);
    require_value(stream.call([run_count] { ++*run_count; }));
    CHECK(wait_until([&] { return run_count.use_count() == 1; }));
    CHECK(*run_count == 1);
}

TEST_CASE_METHOD(context_fixture,
                 "stream::call returns an exception thrown while moving the callback as an error",
                 "[stream][callback][error]") {
    struct throws_on_move {
        throws_on_move() = default;
        throws_on_move(const throws_on_move& /*other_stream*/) { throw std::runtime_error{"moved"}; }
        void operator()() const {}
    };
    CHECK(require_error(stream.call(throws_on_move{})).detail() == "moved");
    CHECK(require_error(stream.call(uses<>{}, throws_on_move{})).detail() == "moved");
}

TEST_CASE_METHOD(context_fixture, "stream::call accepts a function pointer", "[stream][callback]") {
    require_value(stream.call(+[] {}));
    require_value(stream.synchronize());
}

TEST_CASE_METHOD(context_fixture, "stream::call reports a null function pointer as errc::invalid_argument",
                 "[stream][callback][error]") {
    require_value(stream.call(static_cast<void (*)()>(nullptr)));
    CHECK(require_error(stream.synchronize()) == errc::invalid_argument);
}

TEST_CASE_METHOD(context_fixture,
                 "inside a callback, API calls fail with errc::not_permitted and releases are deferred",
                 "[callback][lifetime]") {
    auto pinned_data = require_value(context.allocate_host<int>(1));
    std::vector<errc> error_kinds;
    require_value(stream.call([&, data = require_value(stream.allocate<int>(1)), other_stream = make_stream(),
                               guard = require_value(pinned_data.read())]() mutable {
        const auto record_errors = [&](const auto&... results) {
            ((results ? void() : error_kinds.push_back(results.error().kind())), ...);
        };
        record_errors(other_stream.synchronize(), other_stream.allocate<int>(1), device::count(cuda),
                      context::primary(cuda), other_stream.fill(data, 1), query_pointer(cuda, nullptr));
        return data.close();
    }));
    require_value(stream.synchronize());
    CHECK(error_kinds == std::vector(6, errc::not_permitted));
    require_value(pinned_data.write());
}

TEST_CASE("a callback can own the last object of its context", "[callback][lifetime]") {
    const mock::simulator simulator;
    {
        auto work_stream = require_value(require_value(context::primary(simulator.driver())).make_stream());
        auto may_return = std::make_shared<std::atomic<bool>>(false);
        require_value(work_stream.call(
            [may_return, data = require_value(work_stream.allocate<int>(1))] { may_return->wait(false); }));
        require_value(work_stream.close());

        *may_return = true;
        may_return->notify_one();
    }
    CHECK(simulator.findings().empty());
}

TEST_CASE("mock::fail_each_call finds no leak when a callback owns the context's last object",
          "[callback][lifetime][mock]") {
    CHECK(mock::fail_each_call([](const driver& cuda) -> result<void> {
              CUSTODY_TRY_ASSIGN(const auto primary_context, context::primary(cuda));
              CUSTODY_TRY_ASSIGN(const auto work_stream, primary_context.make_stream());
              CUSTODY_TRY_ASSIGN(auto data, work_stream.allocate<int>(1));
              return work_stream.call([owned_data = std::move(data)] { std::this_thread::sleep_for(1ms); });
          }).empty());
}

}  // namespace custody::testing
