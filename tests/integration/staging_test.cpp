// Tests large copies of pageable memory, which worker threads stage through pinned buffers.
#include "support/fixtures.hpp"

#include <algorithm>
#include <numeric>

namespace custody::testing {
namespace {

/// Enables two copy threads, and uploads 36 MiB of pageable `values` to `data`.
struct staged_copy_fixture : context_fixture {
    static constexpr std::size_t mebibyte = 1 << 20;

    staged_copy_fixture() {
        std::iota(values.begin(), values.end(), 0U);
        cuda.tune({.copy_threads = 2});
        data = require_value(stream.upload(values));
    }

    /// Copies enough pageable memory that the context creates its copy threads and staging buffers.
    void exceed_staging_threshold() {
        for (int i = 0; i < 7; ++i) require_value(stream.copy(values, data));
    }

    std::vector<std::uint32_t> values = std::vector<std::uint32_t>(9 * mebibyte + 1);
    buffer<std::uint32_t> data;
};

}  // namespace

TEST_CASE_METHOD(staged_copy_fixture, "staging resources exist from the setup threshold until context::trim",
                 "[copy][context]") {
    CHECK(require_value(context.cached()).copy_threads == 0);
    exceed_staging_threshold();
    CHECK(require_value(context.cached()).copy_threads == 2);
    CHECK(require_value(context.cached()).staging_bytes == 16 * mebibyte);
    require_value(stream.copy(data, values));
    require_value(context.trim());
    CHECK(require_value(context.cached()) == cache_usage{});
}

TEST_CASE_METHOD(staged_copy_fixture,
                 "staged copies are ordered and transfer every element in both directions", "[copy][sync]") {
    exceed_staging_threshold();
    REQUIRE(require_value(context.cached()).copy_threads == 2);
    const auto other_stream = make_stream();
    std::vector<std::uint32_t> downloaded(values.size());
    for (const std::size_t count : {values.size() - 3, mebibyte / 2, 5 * mebibyte / 4, 2 * mebibyte + 77}) {
        require_value(stream.fill(data, 0U));
        stall_stream(other_stream, 5ms);
        require_value(other_stream.fill(require_value(data.at(3)), 1U));
        require_value(stream.copy(std::span{values}.subspan(1, count), require_value(data.slice(3, count))));
        require_value(other_stream.copy(require_value(data.slice(2, count + 1)),
                                        std::span{downloaded}.first(count + 1)));
        CHECK(std::ranges::equal(std::span{downloaded}.first(count + 1), std::span{values}.first(count + 1)));
    }
}

}  // namespace custody::testing
