// Tests that operations on different streams are ordered if, and only if, their accesses conflict.
#include "support/fixtures.hpp"

#include <algorithm>
#include <random>
#include <thread>

namespace custody::testing {
namespace {

/// Provides two buffers and a second stream. `stream` is stalled, so that a missing dependency gives a wrong
/// result.
struct conflict_fixture : context_fixture {
    conflict_fixture() { stall_stream(stream); }

    custody::stream other_stream = make_stream();
    buffer<int> data = require_value(stream.upload(std::vector{1, 2, 3}));
    buffer<int> first_copy = require_value(stream.allocate<int>(3));
};

}  // namespace

TEST_CASE_METHOD(conflict_fixture, "a read is ordered after a write on another stream", "[sync]") {
    require_value(stream.launch(add, {1, 3}, data, data, data, data.size()));
    CHECK(require_value(other_stream.download(data)) == std::vector{2, 4, 6});
}

TEST_CASE_METHOD(conflict_fixture, "a write is ordered after a read on another stream", "[sync]") {
    require_value(stream.copy(data, first_copy));
    require_value(other_stream.fill(data, 0));
    CHECK(require_value(other_stream.download(first_copy)) == std::vector{1, 2, 3});
}

TEST_CASE_METHOD(conflict_fixture, "a write is ordered after a write on another stream", "[sync]") {
    require_value(stream.fill(data, 8));
    require_value(other_stream.fill(require_value(data.slice(1, 1)), 9));
    CHECK(require_value(stream.download(data)) == std::vector{8, 9, 8});
}

TEST_CASE_METHOD(conflict_fixture, "a write is ordered after reads on two other streams", "[sync]") {
    auto second_copy = require_value(other_stream.allocate<int>(3));
    require_value(stream.copy(data, first_copy));
    require_value(other_stream.copy(data, second_copy));
    require_value(make_stream().fill(data, 0));
    CHECK(require_value(other_stream.download(first_copy)) == std::vector{1, 2, 3});
}

TEST_CASE_METHOD(conflict_fixture, "a read is ordered after the allocation on another stream",
                 "[sync][memory]") {
    CHECK(require_value(other_stream.download(require_value(stream.allocate<int>(2)))) == std::vector{0, 0});
}

TEST_CASE_METHOD(context_fixture, "shared reads and writes to disjoint ranges run concurrently", "[sync]") {
    const auto other_stream = make_stream();
    const auto input = require_value(stream.upload(std::vector(4, 1)));
    auto output = require_value(stream.allocate<int>(8));
    require_value(other_stream.launch(add, {1, 4}, input, input, output, input.size()));
    require_value(context.synchronize());

    stall_stream(stream, 300ms);
    require_value(stream.launch(add, {1, 4}, input, input, require_value(output.slice(0, 4)), input.size()));
    // This is a copy, because compute-sanitizer would serialize a kernel.
    require_value(other_stream.copy(input, require_value(output.slice(4, 4))));
    require_value(other_stream.synchronize());
    CHECK(require_value(stream.query()) == progress::pending);
    CHECK(require_value(other_stream.download(output)) == std::vector{2, 2, 2, 2, 1, 1, 1, 1});
}

TEST_CASE_METHOD(context_fixture,
                 "a buffer destroyed while two streams read it is not reused until both complete",
                 "[sync][lifetime]") {
    const auto other_stream = make_stream();
    auto first_copy = require_value(stream.allocate<int>(4096));
    auto second_copy = require_value(other_stream.allocate<int>(4096));
    {
        const auto source = require_value(stream.upload(std::vector(4096, 6)));
        stall_stream(stream);
        stall_stream(other_stream);
        require_value(stream.copy(source, first_copy));
        require_value(other_stream.copy(source, second_copy));
    }
    const auto zeros = require_value(make_stream().allocate<int>(4096));
    CHECK(require_value(stream.download(first_copy)) == std::vector(4096, 6));
    CHECK(require_value(stream.download(second_copy)) == std::vector(4096, 6));
}

TEST_CASE_METHOD(context_fixture, "random copies and fills on four streams give the result of program order",
                 "[sync]") {
    const unsigned seed = GENERATE(1U, 2U, 3U);
    CAPTURE(seed);
    std::mt19937 generator{seed};
    constexpr std::size_t element_count = 600;
    const std::array streams{make_stream(), make_stream(), make_stream(), make_stream()};
    std::array buffers{require_value(stream.allocate<int>(element_count)),
                       require_value(stream.allocate<int>(element_count))};
    std::array<std::array<int, element_count>, 2> expected{};
    for (const auto& busy_stream : streams) stall_stream(busy_stream, 2ms);

    // There are enough small ranges that the access trackers must merge their records.
    for (int step = 0; step < 1500; ++step) {
        const auto& target_stream = streams[generator() % streams.size()];
        const std::size_t buffer_index = generator() % 2;
        const std::size_t count = 1 + generator() % 6;
        const std::size_t source_offset = generator() % (element_count - count);
        const std::size_t destination_offset = generator() % (element_count - count);
        if (generator() % 2 == 0) {
            require_value(target_stream.fill(
                require_value(buffers[buffer_index].slice(destination_offset, count)), step));
            std::fill_n(&expected[buffer_index][destination_offset], count, step);
        } else {
            require_value(
                target_stream.copy(require_value(buffers[1 - buffer_index].slice(source_offset, count)),
                                   require_value(buffers[buffer_index].slice(destination_offset, count))));
            std::copy_n(&expected[1 - buffer_index][source_offset], count,
                        &expected[buffer_index][destination_offset]);
        }
    }
    CHECK(std::ranges::equal(require_value(stream.download(buffers[0])), expected[0]));
    CHECK(std::ranges::equal(require_value(stream.download(buffers[1])), expected[1]));
}

TEST_CASE_METHOD(context_fixture,
                 "threads with separate streams update a shared buffer without losing an update", "[sync]") {
    constexpr int round_count = 200;
    const auto ones = require_value(stream.upload(std::vector(32, 1)));
    auto total = require_value(stream.allocate<int>(32));
    const auto run_worker = [&]() -> result<void> {
        CUSTODY_TRY_ASSIGN(const auto thread_stream, context.make_stream());
        for (int round = 0; round < round_count; ++round) {
            CUSTODY_TRY_ASSIGN(const auto increment, thread_stream.upload(ones));
            CUSTODY_TRY(thread_stream.launch(add, {1, 32}, total, increment, total, total.size()));
            if (round % 50 == 0) CUSTODY_TRY(thread_stream.download(total));
        }
        return success();
    };
    std::vector<result<void>> worker_results(4, success());
    {
        std::vector<std::jthread> threads;
        threads.reserve(worker_results.size());
        for (auto& worker_result : worker_results)
            threads.emplace_back([&] { worker_result = run_worker(); });
    }
    for (const auto& worker_result : worker_results) require_value(worker_result);
    CHECK(require_value(stream.download(total)) == std::vector(32, 4 * round_count));
}

}  // namespace custody::testing
