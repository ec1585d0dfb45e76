#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "advise accepts every advice for managed memory", "[memory]") {
    auto values = require_value(stream.allocate_managed<float>(1000));
    const auto gpu = require_value(values.device());
    for (const advice hint :
         {advice::read_mostly, advice::unset_read_mostly, advice::prefer_location,
          advice::unset_preferred_location, advice::accessed_by, advice::unset_accessed_by})
        require_value(advise(values, hint, gpu));
    CHECK(require_value(values.read())[999] == 0);
}

TEST_CASE_METHOD(context_fixture, "advise fails with errc::closed for a closed view", "[memory]") {
    CHECK(require_error(advise(managed_view<float>{}, advice::read_mostly)) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "guards, kernels and prefetches access managed memory in program order",
                 "[memory][sync]") {
    auto values = require_value(stream.allocate_managed<float>(1000));
    const auto gpu = require_value(values.device());
    CHECK(require_value(values.read())[999] == 0);
    require_value(values.write())[999] = 4;

    const auto other_stream = make_stream();
    require_value(stream.prefetch(values, gpu));
    stall_stream(stream);
    require_value(stream.launch(scale, cover(1000, 256), values, 2.0F, values.size()));
    require_value(other_stream.prefetch(values, location::host()));
    CHECK(require_value(values.read())[999] == 8);
}

TEST_CASE("stream::allocate_managed requires a device with concurrent managed access", "[memory][device]") {
    const context_fixture fixture{{.attributes = {{CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 0}}}};
    CHECK(require_error(fixture.stream.allocate_managed<int>(1)) == errc::unsupported);
}

}  // namespace custody::testing
