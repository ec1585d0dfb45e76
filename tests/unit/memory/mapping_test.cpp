// Accesses through two mappings of the same physical memory.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// A second mapping of the physical memory of `original`, from `offset_bytes` on.
struct alias_state final : detail::memory_state {
    alias_state(const std::shared_ptr<detail::object_state>& original, std::size_t offset_bytes)
        : memory_state("alias", original->context), original_state(original) {
        const auto& mapping = static_cast<const detail::memory_state&>(*original);
        address = mapping.address + offset_bytes;
        bytes = mapping.bytes - offset_bytes;
        tracker = mapping.tracker;
        physical_offset = offset_bytes;
        space = mapping.space;
        shape = detail::layout::make_linear(bytes);
    }

    const std::shared_ptr<detail::object_state> original_state;
};

/// `alias` maps the last 4 of the 8 elements of `original`.
struct alias_fixture : driver_fixture {
    alias_fixture() : driver_fixture(mock::simulator_options{}) {}

    custody::context context = require_value(context::primary(cuda));
    custody::stream stream = require_value(context.make_stream());
    managed_buffer<int> original = require_value(stream.allocate_managed<int>(8));
    managed_buffer<int> alias =
        detail::private_access::make<managed_buffer<int>>(std::shared_ptr<detail::memory_state>{
            std::make_shared<alias_state>(detail::private_access::get_state(original), 4 * sizeof(int))});
};

}  // namespace

TEST_CASE_METHOD(alias_fixture, "stream::copy is ordered after a write through another mapping",
                 "[memory][sync]") {
    const auto other_stream = require_value(context.make_stream());
    auto output = require_value(other_stream.allocate<int>(4));
    require_value(stream.synchronize());
    stream_blocker blocker{stream};
    require_value(stream.fill(original.slice(4, 4), 7));
    require_value(other_stream.copy(alias, output));
    CHECK(require_value(other_stream.synchronize(20ms)) == progress::pending);
    blocker.unblock();
    CHECK(require_value(other_stream.download(output)) == std::vector(4, 7));
}

TEST_CASE_METHOD(alias_fixture, "stream::fill does not confuse equal offsets in two mappings",
                 "[memory][sync]") {
    const auto other_stream = require_value(context.make_stream());
    auto output = require_value(other_stream.allocate<int>(4));
    require_value(stream.synchronize());
    require_value(stream.fill(original.slice(0, 4), 1));
    stream_blocker blocker{stream};
    require_value(stream.fill(alias, 7));
    require_value(other_stream.copy(original.slice(4, 4), output));
    CHECK(require_value(other_stream.synchronize(20ms)) == progress::pending);
    blocker.unblock();
    CHECK(require_value(other_stream.download(output)) == std::vector(4, 7));
}

TEST_CASE_METHOD(alias_fixture, "a host guard conflicts with the same bytes in another mapping",
                 "[memory][sync]") {
    const auto guard = require_value(alias.write());
    CHECK(require_error(stream.fill(original.slice(7, 1), 1)) == errc::busy);
    CHECK(stream.fill(original.slice(0, 4), 1));
}

TEST_CASE_METHOD(alias_fixture, "stream::copy rejects an overlap between two mappings", "[memory][copy]") {
    CHECK(require_error(stream.copy(original.slice(3, 4), alias)) == errc::overlap);
}

TEST_CASE_METHOD(alias_fixture, "stream::copy accepts disjoint parts of two mappings", "[memory][copy]") {
    require_value(stream.fill(original.slice(0, 4), 5));
    require_value(stream.copy(original.slice(0, 4), alias));
    CHECK(require_value(stream.download(original)) == std::vector(8, 5));
}

TEST_CASE_METHOD(alias_fixture, "recording::finish orders the accesses of two mappings", "[memory][graph]") {
    const auto recording = require_value(context.make_recording());
    require_value(recording.fill(original.slice(0, 4), 1));
    require_value(recording.fill(original.slice(4, 4), 2));
    require_value(recording.fill(alias, 3));
    const std::string dot = require_value(require_value(recording.finish()).dot());
    CHECK(dot == contains_substring{"1 -> 2"});
    CHECK(dot != contains_substring{"0 -> 2"});
}

}  // namespace custody::testing
