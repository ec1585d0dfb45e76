// Tests the extents, pitches and slices of memory of rank 0, 2 and 3.
#include "support/fixtures.hpp"

#include <algorithm>
#include <utility>

namespace custody::testing {
namespace {

/// Provides a 3D buffer, a 3D slice of it, and one plane of that slice.
struct volume_fixture : context_fixture {
    buffer<float, 3> volume = require_value(stream.allocate<float, 3>({33, 4, 5}));
    device_view<float, 3> subvolume = require_value(volume.slice({1, 2, 3}, {10, 2, 2}));
    device_view<float, 2> plane = require_value(subvolume.at(1));
};

}  // namespace

TEST_CASE_METHOD(volume_fixture, "a 3D buffer reports its extent, size, pitches and device", "[memory]") {
    CHECK(volume.extent() == extent{33, 4, 5});
    CHECK(volume.size() == 660);
    CHECK(volume.row_pitch() == 256);
    CHECK(volume.slice_pitch() == 1024);
    CHECK(require_value(volume.device()).ordinal() == 0);
}

TEST_CASE_METHOD(context_fixture, "stream::allocate pads rows to a multiple of the element size",
                 "[memory]") {
    CHECK(require_value(stream.allocate<std::array<float, 3>, 2>({1, 2})).row_pitch() == 384);
}

TEST_CASE_METHOD(context_fixture, "context::allocate_host does not pad rows", "[host_memory]") {
    CHECK(require_value(context.allocate_host<float, 2>({33, 4})).row_pitch() == 132);
}

TEST_CASE_METHOD(volume_fixture, "slice offsets the address and keeps the parent's pitches", "[memory]") {
    CHECK(subvolume.unsafe_handle() - volume.unsafe_handle() == 4 + 2 * 256 + 3 * 1024);
    CHECK(subvolume.slice_pitch() == 1024);
}

TEST_CASE_METHOD(volume_fixture, "at selects a plane, a row and an element", "[memory]") {
    const device_view<float, 0> element = require_value(require_value(plane.at(1)).at(9));
    require_value(stream.fill(element, 7));
    CHECK(require_value(stream.download(element)) == 7);
    CHECK(require_value(stream.download(volume))[(4 * 4 + 3) * 33 + 10] == 7);
}

TEST_CASE_METHOD(volume_fixture, "slice and at reject coordinates outside the extent", "[memory]") {
    CHECK(require_error(volume.slice({0, 3, 0}, {1, 2, 1})).message() ==
          contains_substring{"2 rows from row 3 exceeds the height of 4"});
    CHECK(require_error(volume.slice({0, 0, -1}, {1, 1, 2})) == errc::out_of_range);
    CHECK(require_error(plane.at(2)) == errc::out_of_range);
}

TEST_CASE_METHOD(volume_fixture, "stream::copy rejects regions with different extents", "[memory][copy]") {
    CHECK(require_error(stream.copy(plane, require_value(plane.slice({0, 0}, {10, 1})))).message() ==
          contains_substring{"2 rows, but the destination has 1"});
    CHECK(require_error(stream.copy(plane, require_value(plane.slice({0, 0}, {9, 2})))).message() ==
          contains_substring{"rows of 10 elements"});
    CHECK(require_error(stream.copy(subvolume, require_value(subvolume.slice({0, 0, 0}, {10, 2, 1}))))
              .message() == contains_substring{"2 slices, but the destination has 1"});
    CHECK(require_error(stream.copy(std::vector<float>(19), plane)) == errc::size_mismatch);
}

TEST_CASE_METHOD(context_fixture, "a rank-0 buffer holds one value and is passed to a kernel as a pointer",
                 "[memory][kernel]") {
    auto value = require_value(stream.upload_value(2.5F));
    require_value(stream.launch(scale, {1, 1}, value, 2.0F, 1U));
    CHECK(require_value(stream.download(value)) == 5);
    auto host_data = require_value(context.allocate_host<float, 0>({}));
    require_value(stream.copy(value, host_data));
    CHECK(*require_value(host_data.read()) == 5);
}

TEST_CASE_METHOD(context_fixture, "stream::allocate zeroes a rank-0 buffer", "[memory]") {
    CHECK(require_value(stream.download(require_value(stream.allocate<int, 0>({})))) == 0);
}

TEST_CASE_METHOD(context_fixture, "every kind of memory accepts an extent with a zero axis", "[memory]") {
    const auto size = GENERATE(extent{0, 3, 2}, extent{3, 0, 2}, extent{3, 2, 0});
    auto device_data = require_value(stream.allocate<int, 3>(size));
    auto host_data = require_value(context.allocate_host<int, 3>(size));
    auto managed_data = require_value(stream.allocate_managed<int, 3>(size));
    auto array = require_value(stream.allocate_array<int, 3>(size));
    CHECK(device_data.extent() == size);
    CHECK(device_data.unsafe_handle() == 0);
    require_value(stream.copy(device_data, host_data));
    require_value(stream.copy(managed_data, array));
    require_value(stream.fill(array, 1));
    require_value(stream.prefetch(managed_data, location::host()));
    require_value(advise(managed_data, advice::read_mostly));
    CHECK(require_value(host_data.read()).empty());
    CHECK(require_value(stream.download(array)).empty());
}

TEST_CASE_METHOD(context_fixture, "allocation fails with errc::size_overflow if an extent or pitch overflows",
                 "[memory]") {
    constexpr std::size_t huge_count = std::size_t{1} << 55;
    // cuMemAllocPitch accepts this extent.
    CHECK(require_error(stream.allocate<char, 2>({512, huge_count + 1})) == errc::size_overflow);
    // Only the padded size overflows.
    CHECK(require_error(stream.allocate<char, 2>({1, 2 * huge_count})) == errc::size_overflow);
    CHECK(require_error(stream.allocate<int, 3>({1 << 22, 1 << 22, 1 << 22})) == errc::size_overflow);
    CHECK(require_error(stream.allocate<int, 2>({-1, 0})) == errc::size_overflow);
    CHECK(require_error(context.allocate_host<int, 2>({2, -1})) == errc::size_overflow);
}

TEST_CASE_METHOD(context_fixture, "stream::allocate_array rejects an extent above the device's limit",
                 "[memory][texture]") {
    CHECK(require_error(stream.allocate_array<int, 2>({4, 1 << 20})).message() ==
          contains_substring{"axis 1 of an array has 1048576"});
}

TEST_CASE_METHOD(context_fixture,
                 "pitched requires the range to hold every row, without padding after the last", "[memory]") {
    std::vector<int> host_values(10);
    CHECK(require_error(pitched(host_values, extent{3, 4})) == errc::out_of_range);
    CHECK(require_value(pitched(host_values, extent{2, 3}, {.row = 16})).row_pitch() == 16);
}

TEST_CASE_METHOD(context_fixture, "pitched rejects a pitch that is too small, misaligned or overflowing",
                 "[memory]") {
    std::vector<int> host_values(10);
    CHECK(require_error(pitched(host_values, extent{3, 2}, {.row = 8})) == errc::invalid_argument);
    CHECK(require_error(pitched(host_values, extent{3, 2}, {.row = 13})) == errc::invalid_argument);
    CHECK(require_error(pitched(host_values, extent{2, 2, 2}, {.slice = 12})) == errc::invalid_argument);
    CHECK(require_error(pitched(host_values, extent{1, 3}, {.row = SIZE_MAX / 2 + 1})) ==
          errc::size_overflow);
}

TEST_CASE_METHOD(context_fixture, "pitched fails with errc::closed for a closed buffer", "[memory]") {
    CHECK(require_error(pitched(buffer<int>{}, extent{0, 0})) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "copies and fills support a row pitch above 2^31 bytes",
                 "[memory][copy][fill]") {
    constexpr std::size_t width = (std::size_t{1} << 29) + 1;
    auto wide_volume = require_value(stream.allocate<int, 3>({width, 2, 2}));
    REQUIRE(wide_volume.row_pitch() > std::size_t{1} << 31);
    const auto corner = require_value(wide_volume.slice({width - 2, 0, 0}, {2, 2, 2}));
    require_value(stream.fill(corner, 0x01020304));
    require_value(
        stream.copy(std::array{1, 2, 3, 4}, require_value(wide_volume.slice({width - 1, 0, 0}, {1, 2, 2}))));
    CHECK(require_value(stream.download(corner)) ==
          std::vector{0x01020304, 1, 0x01020304, 2, 0x01020304, 3, 0x01020304, 4});
}

TEST_CASE_METHOD(context_fixture, "copies and fills support a 2D offset above 2^32 bytes",
                 "[memory][copy][fill]") {
    auto tall_matrix = require_value(stream.allocate<char, 2>({1 << 16, (1 << 16) + 2}));
    const auto last_rows = require_value(tall_matrix.slice({5, 1 << 16}, {2, 2}));
    require_value(stream.fill(last_rows, 'x'));
    CHECK(require_value(stream.download(require_value(tall_matrix.slice({4, (1 << 16) + 1}, {4, 1})))) ==
          std::vector<char>{0, 'x', 'x', 0});
}

TEST_CASE_METHOD(context_fixture, "stream::fill covers a CUDA array that is larger than one fill tile",
                 "[memory][fill]") {
    auto array =
        require_value(stream.allocate_array<int, 3>(GENERATE(extent{1000, 600, 2}, extent{100, 100, 60})));
    const auto size = array.extent();
    require_value(stream.fill(
        require_value(array.slice({1, 0, 0}, {size.width() - 1, size.height(), size.depth()})), 5));
    const auto values = require_value(stream.download(array));
    CHECK(std::cmp_equal(std::ranges::count(values, 0), size.height() * size.depth()));
    CHECK(std::cmp_equal(std::ranges::count(values, 5), values.size() - size.height() * size.depth()));
}

TEST_CASE_METHOD(context_fixture, "a 2D guard accesses the elements of its slice by coordinates",
                 "[host_memory]") {
    auto host_matrix = require_value(context.allocate_host<int, 2>({3, 2}));
    {
        const auto pixels = require_value(require_value(host_matrix.slice({1, 0}, {2, 2})).write());
        const pitched_span<const int> corner = pixels.span().slice(1, 1, 1, 1);
        pixels(1, 1) = 9;
        CHECK(corner(0, 0) == 9);
        pixels.span().row(0)[0] = 4;
        CHECK(require_error(stream.fill(host_matrix, 0)) == errc::busy);
    }
    CHECK(require_value(stream.download(host_matrix)) == std::vector{0, 4, 0, 0, 0, 9});
}

TEST_CASE_METHOD(context_fixture, "stream::upload preserves the extent of a 2D host buffer",
                 "[memory][copy]") {
    auto host_matrix = require_value(context.allocate_host<int, 2>({3, 2}));
    require_value(stream.copy(std::array{0, 4, 0, 0, 0, 9}, host_matrix));
    const buffer<int, 2> device_matrix = require_value(stream.upload(host_matrix));
    CHECK(device_matrix.extent() == extent{3, 2});
    CHECK(require_value(stream.download(device_matrix)) == std::vector{0, 4, 0, 0, 0, 9});
}

}  // namespace custody::testing
