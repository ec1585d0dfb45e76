// Tests stream::apply, which writes and waits on single 32-bit and 64-bit words.
#include "support/fixtures.hpp"

#include <numeric>

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "stream::apply orders writes and waits on 32-bit and 64-bit words",
                 "[stream][sync]") {
    auto words_32 = require_value(stream.allocate_words<std::int32_t>(300));
    auto word_64 = require_value(context.allocate_host<std::uint64_t, 0>({}));
    const auto other_stream = make_stream();
    const auto first_word = require_value(words_32.at(0));
    stall_stream(stream);
    require_value(stream.apply(value_operation::write(first_word, -2)));
    require_value(other_stream.apply({value_operation::wait(first_word, condition::equal, -2),
                                      value_operation::wait(first_word, condition::at_least, -5),
                                      value_operation::write(word_64, 0x1'0000'0002),
                                      value_operation::wait(word_64, condition::any_bit_set, 0x1'0000'0000),
                                      value_operation::wait(word_64, condition::bitwise_nor, 1)}));
    // This write must be ordered after the waits; otherwise they would never complete.
    require_value(stream.apply(value_operation::write(first_word, 5)));
    CHECK(*require_value(word_64.read()) == 0x1'0000'0002);
}

TEST_CASE_METHOD(context_fixture, "stream::apply accepts a batch of 300 operations", "[stream][sync]") {
    auto words_32 = require_value(stream.allocate_words<std::int32_t>(300));
    const auto other_stream = make_stream();
    const auto first_word = require_value(words_32.at(0));
    stall_stream(stream);
    require_value(stream.apply(value_operation::write(first_word, 5)));

    std::vector<value_operation> batch;
    std::vector<std::int32_t> expected(300);
    std::iota(expected.begin(), expected.end(), 0);
    for (std::size_t i = 0; i < expected.size(); ++i)
        batch.push_back(value_operation::write(require_value(words_32.at(i)), expected[i]));
    require_value(other_stream.apply(batch));
    CHECK(require_value(stream.download(words_32)) == expected);
}

TEST_CASE_METHOD(context_fixture, "stream::apply rejects device memory that is not from allocate_words",
                 "[stream][memory]") {
    CHECK(require_error(stream.apply(value_operation::write(require_value(stream.allocate<int, 0>({})), 1)))
              .message() == contains_substring{"allocate_words"});
}

TEST_CASE_METHOD(context_fixture, "stream::apply fails with errc::closed for a closed view", "[stream]") {
    CHECK(require_error(stream.apply(value_operation::write(device_view<int, 0>{}, 1))) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "stream::apply fails with errc::closed for a moved-from value_operation",
                 "[stream]") {
    auto operation = value_operation::write(require_value(stream.allocate_words<int, 0>({})), 7);
    require_value(stream.apply(value_operation{std::move(operation)}));
    CHECK(require_error(stream.apply(operation)) == errc::closed);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE_METHOD(context_fixture,
                 "value_operation::unsafe_wait keeps its word alive until a later write satisfies it",
                 "[stream][unsafe][lifetime]") {
    auto word = require_value(context.allocate_host<std::uint32_t, 0>({}));
    const auto other_stream = make_stream();
    require_value(stream.apply(value_operation::write(word, 1)));
    require_value(stream.apply(value_operation::unsafe_wait(word, condition::equal, 2)));
    const auto progress_before_write = stream.synchronize(5ms);
    if (GENERATE(true, false)) {
        *require_value(word.write()) = 2;
    } else {
        require_value(other_stream.apply(value_operation::write(word, 2)));
    }
    require_value(word.close());
    require_value(stream.synchronize());
    CHECK(require_value(progress_before_write) == progress::pending);
}

}  // namespace custody::testing
