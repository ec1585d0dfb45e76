// When the host access of a `host_guard` begins and ends.
#include "unit/two_device_fixture.hpp"

#include <bit>

namespace custody::testing {

TEST_CASE_METHOD(context_fixture,
                 "result::value keeps a temporary's value or guard alive through a range-based for loop",
                 "[result][host_memory]") {
    auto pinned_memory = require_value(context.allocate_host<int>(2));
    for (int& element : pinned_memory.write().value()) {
        CHECK(require_error(stream.fill(pinned_memory, 0)) == errc::busy);
        element = 4;
    }
    int sum = 0;
    for (const int element : stream.download(pinned_memory).value()) sum += element;
    CHECK(sum == 8);
}

TEST_CASE_METHOD(context_fixture, "host_guard::operator= ends the guard's previous access", "[host_memory]") {
    auto first = require_value(context.allocate_host<int>(1));
    auto second = require_value(context.allocate_host<int>(1));
    auto guard = require_value(first.write());
    guard = require_value(second.write());
    require_value(stream.fill(first, 1));
    CHECK(require_error(stream.fill(second, 1)) == errc::busy);
}

TEST_CASE_METHOD(two_device_fixture,
                 "host_buffer::write succeeds after the loss of a context that was reading the buffer",
                 "[host_memory][peer]") {
    auto pinned_memory = require_value(context.allocate_host<float>(2));
    require_value(remote_stream.copy(pinned_memory, require_value(remote_stream.allocate<float>(2))));
    simulator->reset_primary_context(1);
    CHECK(pinned_memory.write(GENERATE(std::optional<wait_timeout>{}, std::optional<wait_timeout>{1s})));
}

TEST_CASE_METHOD(intercepting_fixture,
                 "unsafe_borrow makes the memory depend on the stream's earlier callbacks",
                 "[stream][callback][unsafe]") {
    const auto owner = require_value(context.allocate_host<int>(1));
    require_value(stream.call([]() -> result<void> { return error{errc::library_failure}; }));
    const auto view = require_value(
        unsafe_borrow<host_view<int>>(stream, std::bit_cast<int*>(owner.unsafe_handle()), owner.size()));
    CHECK(require_error(view.read()) == errc::library_failure);
}

}  // namespace custody::testing
