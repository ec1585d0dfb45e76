#include "sync/tracker_lock_set.hpp"
#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "tracker_lock_set sorts the accesses only if try_lock fails", "[sync]") {
    const auto first = require_value(stream.allocate<int>(1));
    const auto second = require_value(stream.allocate<int>(1));
    const auto get_read_access = [](const buffer<int>& data) {
        return detail::private_access::get_region(data).get_access(detail::access_kind::read);
    };
    // try_lock fails on a tracker that appears twice in non-adjacent positions.
    const bool has_non_adjacent_duplicate = GENERATE(true, false);
    std::array accesses{get_read_access(second), get_read_access(first),
                        get_read_access(has_non_adjacent_duplicate ? second : first)};
    const detail::tracker_lock_set locks{accesses};
    CHECK(accesses[0].memory == get_read_access(has_non_adjacent_duplicate ? first : second).memory);
    for (const detail::access& operand : accesses) CHECK_FALSE(operand.memory->tracker->try_lock());
}

}  // namespace custody::testing
