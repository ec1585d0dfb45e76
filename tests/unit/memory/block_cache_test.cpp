// A cache hit makes no driver call, so the cache itself must notice that the context is unusable.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {
namespace {

/// Provides a cache that holds a block which `allocate_cached_size` could reuse.
struct warm_cache_fixture : intercepting_fixture {
    warm_cache_fixture() {
        intercepted.tune({});
        for (int i = 0; i < 2; ++i) require_value(allocate_cached_size());
        REQUIRE(require_value(context.cached()).device_bytes != 0);
    }

    result<void> allocate_cached_size() const {
        return map(stream.allocate_uninitialized<int>(1), [](auto) {});
    }
};

}  // namespace

TEST_CASE_METHOD(warm_cache_fixture, "block_cache returns no block inside a callback", "[memory][callback]") {
    require_value(stream.call([&] { return allocate_cached_size(); }));
    CHECK(require_error(stream.synchronize()) == errc::not_permitted);
}

TEST_CASE_METHOD(warm_cache_fixture, "block_cache returns no block after a device fault", "[memory]") {
    simulator->fail_call(0, mock::fault::sticky);
    CHECK_FALSE(context.memory());
    CHECK(require_error(allocate_cached_size()) == errc::device_fault);
}

TEST_CASE_METHOD(warm_cache_fixture, "block_cache returns no block after the context is found to be lost",
                 "[memory][context]") {
    simulator->reset_primary_context(0);
    CHECK_FALSE(context.memory());
    CHECK(require_error(allocate_cached_size()) == errc::context_lost);
}

}  // namespace custody::testing
