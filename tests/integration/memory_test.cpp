// Tests allocation, copies, fills and slices of one-dimensional memory.
#include "support/fixtures.hpp"

#include <algorithm>
#include <bit>
#include <complex>

namespace custody::testing {

struct pixel {
    std::uint8_t red, green, blue;
    friend bool operator==(const pixel&, const pixel&) = default;
};

}  // namespace custody::testing

template <>
inline constexpr bool custody::enable_device_copy<custody::testing::pixel> = true;

namespace custody::testing {
namespace {

/// Checks that filling slices of several lengths with `value` leaves the adjacent elements unchanged.
template <class T>
void check_fill(const stream& target_stream, const T& value) {
    for (const std::size_t count : {1U, 2U, 7U, 1000U}) {
        auto data = require_value(target_stream.allocate<T>(count + 2));
        require_value(target_stream.fill(require_value(data.slice(1, count)), value));
        std::vector<T> expected(count + 2, value);
        expected.front() = expected.back() = T{};
        CHECK((require_value(target_stream.download(data)) == expected));
    }
}

}  // namespace

TEST_CASE_METHOD(context_fixture, "stream::allocate and context::allocate_host zero reused memory",
                 "[memory][host_memory]") {
    for (int round = 0; round < 3; ++round) {
        auto data = require_value(stream.allocate<int>(500));
        auto pinned_data = require_value(context.allocate_host<int>(500));
        CHECK(require_value(stream.download(data)) == std::vector(500, 0));
        CHECK(std::ranges::count(require_value(pinned_data.read()), 0) == 500);
        require_value(stream.fill(data, -1));
        require_value(stream.copy(data, pinned_data));
    }
}

TEST_CASE_METHOD(context_fixture, "stream::upload accepts any contiguous range", "[memory][copy]") {
    const int host_array[] = {1, 2, 3};
    CHECK(require_value(stream.download(require_value(stream.upload(host_array)))) == std::vector{1, 2, 3});
    CHECK(require_value(stream.download(require_value(stream.upload(std::array{4.5})))) == std::vector{4.5});
    CHECK(require_value(stream.download(require_value(stream.upload(std::string_view{"hi"})))) ==
          std::vector{'h', 'i'});
}

TEST_CASE_METHOD(context_fixture, "stream::copy copies between std::span and a buffer slice",
                 "[memory][copy]") {
    const int host_array[] = {1, 2, 3};
    auto data = require_value(stream.allocate<int>(5));
    require_value(stream.copy(std::span{host_array}.first(2), require_value(data.slice(3, 2))));
    std::array<int, 6> host_output{9, 9, 9, 9, 9, 9};
    require_value(stream.copy(data, std::span{host_output}.first(5)));
    CHECK(host_output == std::array{0, 0, 0, 1, 2, 9});
}

TEST_CASE_METHOD(context_fixture, "stream::fill supports elements of any size", "[memory][fill]") {
    check_fill<std::uint8_t>(stream, 0xab);
    check_fill<std::int16_t>(stream, -321);
    check_fill(stream, 1.5F);
    check_fill(stream, 0.1);
    check_fill<std::int64_t>(stream, -1);
    check_fill(stream, pixel{1, 2, 3});
    check_fill(stream, std::array<std::uint16_t, 3>{1, 2, 3});
    check_fill(stream, std::array{1, 2, 3, 4, 5});
}

TEST_CASE_METHOD(context_fixture, "allocation fails with errc::size_overflow if the size in bytes overflows",
                 "[memory][host_memory]") {
    CHECK(require_error(stream.allocate<double>(SIZE_MAX / 4)) == errc::size_overflow);
    CHECK(require_error(stream.allocate<char>(SIZE_MAX)) == errc::size_overflow);
    CHECK(require_error(context.allocate_host<int>(SIZE_MAX / 2)) == errc::size_overflow);
}

TEST_CASE_METHOD(context_fixture,
                 "stream::allocate fails with errc::out_of_memory and leaves the stream usable",
                 "[memory][error]") {
    const error failure = require_error(stream.allocate<char>(std::size_t{1} << 46));
    CHECK(failure == errc::out_of_memory);
    CHECK(failure.context_survives());
    CHECK(failure.numbers()[0] == std::size_t{1} << 46);
    CHECK(require_value(stream.download(require_value(stream.allocate<int>(1)))) == std::vector{0});
}

TEST_CASE_METHOD(context_fixture, "buffer supports more than 2^32 elements", "[memory]") {
    constexpr std::size_t count = (std::size_t{1} << 32) + 8;
    auto data = require_value(stream.allocate<char>(count));
    require_value(stream.fill(require_value(data.slice(count - 4, 2)), 'x'));
    CHECK(require_value(stream.download(require_value(data.slice(count - 5, 4)))) ==
          std::vector<char>{0, 'x', 'x', 0});
    CHECK(require_value(stream.download(require_value(data.slice(0, 8)))) == std::vector<char>(8));
}

TEST_CASE_METHOD(context_fixture, "slice selects a range relative to its parent view", "[memory]") {
    auto data = require_value(stream.upload(std::vector{0, 1, 2, 3, 4, 5}));
    const auto middle = require_value(data.slice(1, 4));
    CHECK(require_value(stream.download(require_value(middle.slice(1, 2)))) == std::vector{2, 3});
}

TEST_CASE_METHOD(context_fixture, "slice fails with errc::out_of_range beyond its parent view", "[memory]") {
    auto data = require_value(stream.upload(std::vector{0, 1, 2, 3, 4, 5}));
    CHECK(require_error(data.slice(4, 3)) == errc::out_of_range);
    CHECK(require_error(data.slice(7, 0)) == errc::out_of_range);
    CHECK(require_error(data.slice(2, SIZE_MAX)) == errc::out_of_range);
    const auto middle = require_value(data.slice(1, 4));
    CHECK(require_error(middle.slice(1, 4)) == errc::out_of_range);
}

TEST_CASE_METHOD(context_fixture, "stream::copy rejects a source and destination of different sizes",
                 "[memory][copy]") {
    auto data = require_value(stream.upload(std::vector{0, 1, 2, 3, 4, 5}));
    std::vector<int> short_vector(5);
    CHECK(require_error(stream.copy(data, short_vector)).message() ==
          contains_substring{"6 elements, but the destination has 5"});
    CHECK(require_error(stream.copy(short_vector, data)) == errc::size_mismatch);
}

TEST_CASE_METHOD(context_fixture, "stream::copy within a buffer requires disjoint ranges", "[memory][copy]") {
    auto data = require_value(stream.upload(std::vector{0, 1, 2, 3, 4, 5}));
    const auto middle = require_value(data.slice(1, 4));
    CHECK(require_error(stream.copy(require_value(data.slice(0, 4)), middle)) == errc::overlap);
    require_value(stream.copy(require_value(data.slice(0, 3)), require_value(data.slice(3, 3))));
    CHECK(require_value(stream.download(data)) == std::vector{0, 1, 2, 0, 1, 2});
}

TEST_CASE_METHOD(context_fixture, "copies, fills, launches and guards accept empty buffers", "[memory]") {
    auto empty_data = require_value(stream.upload(std::vector<float>{}));
    auto pinned_data = require_value(context.allocate_host<float>(0));
    CHECK(empty_data.is_open());
    require_value(stream.fill(empty_data, 1));
    require_value(stream.copy(empty_data, pinned_data));
    require_value(stream.launch(scale, cover(empty_data.size(), 256), empty_data, 2.0F, empty_data.size()));
    require_value(stream.launch(scale, {1, 32}, empty_data, 2.0F, empty_data.size()));
    CHECK(require_value(pinned_data.write()).empty());
    CHECK(require_value(stream.download(empty_data)).empty());
}

TEST_CASE_METHOD(context_fixture, "a view keeps its memory alive after the buffer is destroyed",
                 "[memory][lifetime]") {
    const device_view<const int> view =
        require_value(require_value(stream.upload(std::vector{1, 2, 3})).slice(1, 2));
    const auto later_allocation = require_value(stream.upload(std::vector{7, 8, 9}));
    CHECK(require_value(stream.download(view)) == std::vector{2, 3});
}

TEST_CASE_METHOD(context_fixture, "operations accept a view wrapped in a result", "[memory][result]") {
    auto data = require_value(stream.allocate<float>(4));
    const work_queue& queue = stream;
    std::array<float, 3> actual{};
    require_value(stream.fill(data.slice(0, 1), 1));
    require_value(queue.copy(data.slice(0, 1), data.slice(1, 1)));
    require_value(queue.fill(data.at(2), 5));
    require_value(stream.launch(scale, cover(extent{2}, 2), data.slice(1, 2), 2.0F, 2U));
    require_value(stream.copy(data.slice(0, 3), actual));
    CHECK(actual == std::array{1.0F, 2.0F, 10.0F});
}

TEST_CASE_METHOD(context_fixture, "operations return the first error among operands wrapped in a result",
                 "[memory][result]") {
    auto data = require_value(stream.allocate<float>(4));
    CHECK(require_error(stream.copy(data.slice(9, 1), data.slice(8, 1))).numbers()[1] == 9);
    CHECK(require_error(stream.fill(data.at(4), 1)) == errc::out_of_range);
    CHECK(require_error(stream.launch(scale, {1, 1}, data.at(4), 2.0F, 1U)) == errc::out_of_range);
}

TEST_CASE_METHOD(context_fixture, "buffer::as reinterprets the elements and preserves constness",
                 "[memory]") {
    auto data = require_value(stream.upload(std::vector<std::complex<float>>{{1, 2}, {3, 4}}));
    const device_view<float> components = require_value(data.as<float>());
    CHECK(require_value(stream.download(components)) == std::vector<float>{1, 2, 3, 4});
    static_assert(std::is_same_v<decltype(std::as_const(data).as<int>()), result<device_view<const int>>>);
}

TEST_CASE_METHOD(context_fixture, "as rejects a view whose size or alignment does not fit the new type",
                 "[memory]") {
    auto data = require_value(stream.upload(std::vector<std::complex<float>>{{1, 2}, {3, 4}}));
    const device_view<float> components = require_value(data.as<float>());
    CHECK(require_error(require_value(components.slice(0, 3)).as<double>()) == errc::size_mismatch);
    CHECK(require_error(require_value(components.slice(1, 2)).as<double>()) == errc::size_mismatch);
}

TEST_CASE_METHOD(context_fixture, "buffer::as fails with errc::closed for a closed buffer", "[memory]") {
    CHECK(require_error(buffer<int>{}.as<char>()) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "query_pointer reports the memory space, offset and size of an allocation",
                 "[memory]") {
    const auto query_memory_space = [&](const auto& memory) {
        const pointer_info info =
            *require_value(query_pointer(cuda, std::bit_cast<const void*>(memory.unsafe_handle() + 12)));
        CHECK(info.ordinal == 0);
        CHECK(info.offset == 12);
        CHECK(info.allocation_bytes == 400);
        return info.space;
    };
    CHECK(query_memory_space(require_value(stream.allocate<int>(100))) == memory_space::device);
    CHECK(query_memory_space(require_value(context.allocate_host<int>(100))) == memory_space::host);
    CHECK(query_memory_space(require_value(stream.allocate_managed<int>(100))) == memory_space::managed);
}

TEST_CASE_METHOD(context_fixture,
                 "query_pointer returns no value for an address that the driver does not know", "[memory]") {
    CHECK(!require_value(query_pointer(cuda, this)));
    CHECK(!require_value(query_pointer(cuda, nullptr)));
}

}  // namespace custody::testing
