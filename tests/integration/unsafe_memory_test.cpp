// Tests access to memory through raw pointers: unsafe_scope, unsafe_release, unsafe_borrow and unsafe_adopt.
#include "support/fixtures.hpp"

#include <bit>
#include <stdexcept>

namespace custody::testing {
namespace {

struct raw_memory_fixture : context_fixture {
    /// Sets `count` 32-bit words to `value` directly through the driver, as another library would.
    result<void> fill_raw(CUstream raw_stream, const void* words, unsigned value, std::size_t count) const {
        return check(cuda.unsafe_table()(call::memset_d32_async, std::bit_cast<CUdeviceptr>(words), value,
                                         count, raw_stream));
    }
};

/// Provides a buffer and a CUDA array of 8 elements each, to borrow from.
struct borrow_validation_fixture : context_fixture {
    buffer<int> owner = require_value(stream.allocate<int>(8));
    array_buffer<int> array = require_value(stream.allocate_array<int>(8));
    int* address = std::bit_cast<int*>(owner.unsafe_handle());
};

}  // namespace

TEST_CASE_METHOD(raw_memory_fixture,
                 "stream::unsafe_scope orders its work as one operation, with the context current",
                 "[unsafe][sync]") {
    auto data = require_value(stream.allocate<unsigned>(2));
    const auto other_stream = make_stream();
    stall_stream(stream);
    require_value(stream.fill(data, 1U));
    require_value(other_stream.unsafe_scope(
        uses{writes(require_value(data.slice(1, 1)))}, [&](CUstream raw_stream, unsigned* word) {
            CHECK(require_value(context::current(cuda)) == context);
            CHECK(require_error(stream.fill(data, 2U)) == errc::busy);
            require_value(stream.fill(require_value(data.slice(0, 1)), 3U));
            stall_stream(other_stream);
            return fill_raw(raw_stream, word, 4, 1);
        }));
    CHECK(require_value(stream.download(data)) == std::vector{3U, 4U});
}

TEST_CASE_METHOD(raw_memory_fixture,
                 "stream::unsafe_scope tracks the work that it queued before an exception",
                 "[unsafe][sync][error]") {
    auto data = require_value(stream.allocate<unsigned>(2));
    const auto other_stream = make_stream();
    const error failure = require_error(
        other_stream.unsafe_scope(uses{writes(data)}, [&](CUstream raw_stream, unsigned* words) {
            stall_stream(other_stream);
            require_value(fill_raw(raw_stream, words, 5, 2));
            throw std::runtime_error{"thrown after enqueuing"};
        }));
    CHECK(failure.partly_queued());
    CHECK(require_value(stream.download(data)) == std::vector{5U, 5U});
}

TEST_CASE_METHOD(raw_memory_fixture, "stream::unsafe_scope fails with errc::closed for a closed view",
                 "[unsafe]") {
    CHECK(require_error(stream.unsafe_scope(uses{device_view<int>{}}, [](auto...) {})) == errc::closed);
}

TEST_CASE_METHOD(raw_memory_fixture, "every kind of memory can be released, borrowed and adopted",
                 "[unsafe][memory]") {
    const auto check_round_trip = [&]<class Buffer>(Buffer owner) {
        using view_type = typename Buffer::view_type;
        stall_stream(stream);
        require_value(stream.fill(owner, 7));
        {
            const auto live_view = owner.view();
            CHECK(require_error(unsafe_release(owner)) == errc::busy);
        }
        const auto size = owner.extent();
        pitches owner_pitches;
        if constexpr (Buffer::space != memory_space::array) owner_pitches.row = owner.row_pitch();
        const auto handle = require_value(unsafe_release(owner));
        CHECK(!owner.is_open());

        const auto keep_alive = std::make_shared<int>();
        CHECK(require_value(stream.download(require_value(unsafe_borrow<view_type>(
                  stream, handle, size, owner_pitches, keep_alive)))) == std::vector(6, 7));
        CHECK(keep_alive.use_count() == 1);
        CHECK(require_error(unsafe_adopt<Buffer>(stream, handle, {3, 3}, owner_pitches)) ==
              (owner_pitches.row ? errc::out_of_range : errc::invalid_argument));
        CHECK(require_value(stream.download(require_value(
                  unsafe_adopt<Buffer>(stream, handle, size, owner_pitches)))) == std::vector(6, 7));
    };
    check_round_trip(require_value(stream.allocate<int, 2>({3, 2})));
    check_round_trip(require_value(context.allocate_host<int, 2>({3, 2})));
    check_round_trip(require_value(stream.allocate_managed<int, 2>({3, 2})));
    check_round_trip(require_value(stream.allocate_array<int, 2>({3, 2})));
}

TEST_CASE_METHOD(raw_memory_fixture, "unsafe_borrow orders a view after the raw work queued on its stream",
                 "[unsafe][memory][sync]") {
    auto owner = require_value(stream.allocate<unsigned>(2));
    auto* const words = std::bit_cast<unsigned*>(owner.unsafe_handle());
    stall_stream(stream);
    require_value(fill_raw(stream.unsafe_handle(), words, 9, 2));
    const auto borrowed_view =
        require_value(unsafe_borrow<device_view<const unsigned>>(stream, words + 1, 1));
    CHECK(require_value(make_stream().download(borrowed_view)) == std::vector{9U});
}

TEST_CASE_METHOD(raw_memory_fixture,
                 "unsafe_release returns the address of an allocation adopted with zero elements",
                 "[unsafe][memory]") {
    auto owner = require_value(stream.allocate<int>(2));
    int* const address = require_value(unsafe_release(owner));
    auto empty_buffer = require_value(unsafe_adopt<buffer<int>>(stream, address, 0));
    CHECK(require_value(unsafe_release(empty_buffer)) == address);
    require_value(unsafe_adopt<buffer<int>>(stream, address, 2));
}

TEST_CASE_METHOD(raw_memory_fixture,
                 "unsafe_adopt returns an empty buffer for a null pointer with zero elements",
                 "[unsafe][memory]") {
    CHECK(require_value(unsafe_adopt<buffer<int>>(stream, nullptr, 0)).empty());
}

TEST_CASE_METHOD(raw_memory_fixture, "unsafe_release rejects a pinned container", "[unsafe][host_memory]") {
    host_buffer<char> pinned_string = require_value(context.pin(std::string(100, 'x')));
    CHECK(require_error(unsafe_release(pinned_string)).message() == contains_substring{"unpin"});
}

TEST_CASE_METHOD(borrow_validation_fixture,
                 "unsafe_borrow rejects a pointer that is not in the view's memory space",
                 "[unsafe][memory]") {
    int pageable_value = 0;
    CHECK(require_error(unsafe_borrow<device_view<int>>(stream, &pageable_value, 1)).message() ==
          contains_substring{"not in any allocation"});
    CHECK(require_error(unsafe_borrow<host_view<int>>(stream, address, 1)).message() ==
          contains_substring{"is in device memory"});
}

TEST_CASE_METHOD(borrow_validation_fixture, "unsafe_borrow rejects a range that exceeds its allocation",
                 "[unsafe][memory]") {
    CHECK(require_error(unsafe_borrow<device_view<int>>(stream, address + 1, 8)) == errc::out_of_range);
}

TEST_CASE_METHOD(borrow_validation_fixture, "unsafe_borrow rejects a misaligned pointer",
                 "[unsafe][memory]") {
    CHECK(require_error(unsafe_borrow<device_view<double>>(stream, std::bit_cast<double*>(address + 1), 1))
              .message() == contains_substring{"multiple of 8"});
}

TEST_CASE_METHOD(borrow_validation_fixture, "unsafe_adopt rejects a pointer into the middle of an allocation",
                 "[unsafe][memory]") {
    CHECK(require_error(unsafe_adopt<buffer<int>>(stream, address + 1, 1)).message() ==
          contains_substring{"cannot be freed"});
}

TEST_CASE_METHOD(borrow_validation_fixture,
                 "unsafe_borrow rejects an array with a wrong format, a pitch or a null handle",
                 "[unsafe][memory]") {
    CHECK(require_error(unsafe_borrow<array_view<float>>(stream, array.unsafe_handle(), 8)).message() ==
          contains_substring{"CUarray_format"});
    CHECK(require_error(unsafe_borrow<array_view<int>>(stream, array.unsafe_handle(), 8, {.row = 32}))
              .message() == contains_substring{"no pitch"});
    CHECK(require_error(unsafe_borrow<array_view<int>>(stream, nullptr, 8)) == errc::invalid_argument);
}

}  // namespace custody::testing
