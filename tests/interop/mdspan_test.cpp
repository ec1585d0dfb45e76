#include "support/fixtures.hpp"

#include <custody/mdspan.hpp>

#include <bit>
#include <numeric>

namespace custody::testing {
namespace {

template <class Memory>
using mdspan_for = typename decltype(unsafe_mdspan(std::declval<Memory&>()))::value_type;

static_assert(std::is_same_v<mdspan_for<buffer<int>>::layout_type, cuda::std::layout_right>);
static_assert(std::is_same_v<mdspan_for<buffer<int, 2>>::layout_type, cuda::std::layout_stride>);
static_assert(std::is_same_v<mdspan_for<const buffer<int, 3>>, mdspan<const int, 3>>);
static_assert(std::is_same_v<mdspan_for<const host_view<int, 3>>, mdspan<int, 3>>);

/// Provides two views of 12-byte elements, one with a row pitch and one with a slice pitch that is not a
/// multiple of 12.
struct misaligned_pitch_fixture : context_fixture {
    using element = std::array<int, 3>;

    buffer<element> linear_data = require_value(stream.allocate<element>(20));
    device_view<element, 2> misaligned_rows = require_value(pitched(linear_data, extent{2, 2}, {.row = 28}));
    device_view<element, 3> misaligned_slices =
        require_value(pitched(linear_data, extent{2, 2, 2}, {.row = 24, .slice = 52}));
};

struct mdspan_scope_fixture : context_fixture {
    /// Sets the last element of `matrix` to `value` in an unsafe_mdspan_scope on `queue`.
    void set_last_element(const work_queue& queue, unsigned value) {
        const auto enqueue_memset = [&](CUstream raw_stream, mdspan<const float> unrelated_elements,
                                        mdspan<unsigned, 2> elements) {
            CHECK(unrelated_elements.size() == 7);
            const auto last_address =
                std::bit_cast<CUdeviceptr>(elements.data_handle() + elements.mapping()(1, 2));
            return check(cuda.unsafe_table()(call::memset_d32_async, last_address, value, 1U, raw_stream));
        };
        require_value(
            unsafe_mdspan_scope(queue, uses{reads(unrelated_data), writes(matrix)}, enqueue_memset));
    }

    buffer<unsigned, 2> matrix = require_value(stream.allocate<unsigned, 2>({3, 2}));
    const buffer<float> unrelated_data = require_value(stream.allocate<float>(7));
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "unsafe_mdspan indexes a 3D slice with the slowest axis first",
                 "[interop]") {
    auto volume = require_value(stream.allocate_managed<int, 3>({5, 4, 3}));
    std::vector<int> values(volume.size());
    std::iota(values.begin(), values.end(), 0);
    require_value(stream.copy(values, volume));
    const auto subvolume = require_value(volume.slice({1, 1, 1}, {4, 3, 2}));
    const auto guard = require_value(subvolume.read());

    const auto elements = require_value(unsafe_mdspan(subvolume));
    REQUIRE(std::array{elements.extent(0), elements.extent(1), elements.extent(2)} ==
            std::array<std::size_t, 3>{2, 3, 4});
    for (std::size_t z = 0; z < 2; ++z) {
        const auto plane = require_value(unsafe_mdspan(require_value(subvolume.at(z))));
        for (std::size_t y = 0; y < 3; ++y) {
            for (std::size_t x = 0; x < 4; ++x) {
                CHECK(elements(z, y, x) == values[((z + 1) * 4 + y + 1) * 5 + x + 1]);
                CHECK(&plane(y, x) == &elements(z, y, x));
            }
        }
    }
}

TEST_CASE_METHOD(context_fixture, "unsafe_mdspan of a row or an element aliases the parent view",
                 "[interop]") {
    auto volume = require_value(stream.allocate_managed<int, 3>({5, 4, 3}));
    const auto subvolume = require_value(volume.slice({1, 1, 1}, {4, 3, 2}));
    const auto elements = require_value(unsafe_mdspan(subvolume));
    const auto row = require_value(require_value(subvolume.at(1)).at(2));
    CHECK(require_value(unsafe_mdspan(row)).extent(0) == 4);
    CHECK(&require_value(unsafe_mdspan(row))(3) == &elements(1, 2, 3));
    CHECK(require_value(unsafe_mdspan(require_value(row.at(3)))).data_handle() == &elements(1, 2, 3));
}

TEST_CASE_METHOD(context_fixture, "unsafe_mdspan of an empty buffer has its extents and a positive stride",
                 "[interop]") {
    const auto empty_span = require_value(unsafe_mdspan(require_value(stream.allocate<int, 2>({0, 3}))));
    CHECK(empty_span.extent(0) == 3);
    CHECK(empty_span.extent(1) == 0);
    CHECK(empty_span.stride(0) > 0);
}

TEST_CASE_METHOD(context_fixture, "unsafe_mdspan fails with errc::closed for a closed buffer", "[interop]") {
    CHECK(require_error(unsafe_mdspan(buffer<int>{})) == errc::closed);
}

TEST_CASE_METHOD(misaligned_pitch_fixture,
                 "unsafe_mdspan rejects a pitch that is not a multiple of the element size", "[interop]") {
    CHECK(require_error(unsafe_mdspan(misaligned_rows)).message() == contains_substring{"28 bytes"});
    CHECK(require_error(unsafe_mdspan(misaligned_slices)).message() == contains_substring{"52 bytes"});
}

TEST_CASE_METHOD(misaligned_pitch_fixture,
                 "unsafe_mdspan_scope rejects an invalid pitch before it opens the scope",
                 "[interop][error]") {
    const error failure =
        require_error(unsafe_mdspan_scope(stream, uses{reads(linear_data), reads(misaligned_rows)},
                                          [](auto...) { FAIL_CHECK("the scope was opened"); }));
    CHECK(failure == errc::invalid_argument);
    CHECK(!failure.partly_queued());
    CHECK(failure.where().file == contains_substring{"mdspan_test.cpp"});
}

TEST_CASE_METHOD(mdspan_scope_fixture, "unsafe_mdspan_scope is ordered after work on another stream",
                 "[interop][sync]") {
    stall_stream(stream);
    require_value(stream.fill(matrix, 1U));
    set_last_element(make_stream(), 2);
    CHECK(require_value(stream.download(matrix)) == std::vector{1U, 1U, 1U, 1U, 1U, 2U});
}

TEST_CASE_METHOD(mdspan_scope_fixture, "unsafe_mdspan_scope can be recorded in a graph", "[interop][graph]") {
    const auto recorder = require_value(context.make_recording());
    set_last_element(recorder, 3);
    require_value(stream.replay(require_value(recorder.finish())));
    CHECK(require_value(stream.download(matrix)).back() == 3);
}

TEST_CASE_METHOD(mdspan_scope_fixture, "unsafe_mdspan_scope returns the error of its function",
                 "[interop][error]") {
    const auto failing_function = [](CUstream) -> result<void> { return error{errc::not_found}; };
    CHECK(require_error(unsafe_mdspan_scope(stream, uses<>{}, failing_function)) == errc::not_found);
}

}  // namespace custody::testing
