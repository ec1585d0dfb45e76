// The extents, pitches and rows of multidimensional memory.
#include "support/child_process.hpp"
#include "support/fixtures.hpp"

#include <algorithm>

namespace custody::testing {
namespace {

struct pitched_span_fixture {
    std::array<int, 4> values{};
    /// Two rows of two elements.
    const pitched_span<int> matrix = pitched_span<int>::unsafe_from(values.data(), 2, 2, 1, 8, 16);
};

}  // namespace

TEST_CASE_METHOD(pitched_span_fixture, "pitched_span::slice does not advance the pointer of an empty slice",
                 "[memory]") {
    CHECK(matrix.slice(2, 1, 0, 1).data() == values.data());
    CHECK(matrix.slice(1, 2, 1, 0).data() == values.data());
    CHECK(matrix.slice(2, 0, 0, 2).row(1).data() == values.data());
}

TEST_CASE_METHOD(pitched_span_fixture, "pitched_span aborts on an out-of-range index in host code",
                 "[memory]") {
    const child_process_result child = run_in_child_process([&] { return matrix(2, 0) == 0; });
    CHECK(child.aborted);
    CHECK(child.stderr_text == contains_substring{"index 2 is out of range for size 2"});
}

TEST_CASE("pitched rejects a slice pitch that is not a multiple of the element size", "[memory]") {
    std::vector<int> values(12);
    CHECK(require_error(pitched(values, extent{2, 1, 2}, {.slice = 9})).message() ==
          contains_substring{"multiples of 4"});
}

TEST_CASE_METHOD(context_fixture, "stream::allocate names the extent whose size overflows", "[memory]") {
    CHECK(require_error(stream.allocate<int, 3>({SIZE_MAX, 1, 2})).message() ==
          contains_substring{"x 1 x 2 elements"});
}

TEST_CASE_METHOD(context_fixture, "pitched returns a host range whose rows can be copied to",
                 "[memory][copy]") {
    std::vector<int> values(4);
    require_value(stream.copy(require_value(stream.upload(std::vector{1, 2})),
                              require_value(pitched(values, extent{2, 2})).row(1)));
    CHECK(values == std::vector{0, 0, 1, 2});
    CHECK(std::ranges::equal(require_value(pitched(values, extent{2, 2})).row(1), std::array{1, 2}));
}

}  // namespace custody::testing
