// Edge cases of copies, fills, launches and value operations on one device.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

TEST_CASE_METHOD(intercepting_fixture,
                 "a device-to-device copy of pool memory runs with the stream's context current",
                 "[copy][fill][context]") {
    std::vector<CUcontext> current_contexts;
    intercept(call::memcpy_dtod_async,
              [&] { return cuda.unsafe_table()(call::ctx_get_current, &current_contexts.emplace_back()); });
    auto data = require_value(stream.allocate<double>(2));
    require_value(stream.fill(data, 0.1));  // no memset can write this pattern, so the fill copies it
    require_value(stream.upload(data));
    CHECK(current_contexts == std::vector(2, context.unsafe_handle()));
}

TEST_CASE_METHOD(context_fixture,
                 "stream::copy rejects a pitched host range whose extent differs from the destination's",
                 "[copy]") {
    std::vector<int> values(12);
    auto volume = require_value(stream.allocate<int, 3>({2, 1, 3}));
    CHECK(require_error(stream.copy(pitched(values, extent{3, 1, 2}), volume)).message() ==
          contains_substring{"rows of 3 elements, but the destination has rows of 2"});
}

TEST_CASE_METHOD(context_fixture, "stream::fill accepts a result that holds a buffer", "[fill][result]") {
    auto allocation_result = stream.allocate<int>(1);
    require_value(stream.fill(allocation_result, 3));
    CHECK(require_value(stream.download(allocation_result.value())) == std::vector{3});
}

TEST_CASE_METHOD(intercepting_fixture,
                 "stream::fill sets partly_queued if an array fill fails after its first copy",
                 "[fill][error]") {
    auto array = require_value(stream.allocate_array<int, 2>({1024, 1024}));
    const std::size_t skip_count = GENERATE(0U, 1U);
    simulator->fail({"cuMemcpy3DAsync", skip_count});
    CHECK(require_error(stream.fill(array, 1)).partly_queued() == (skip_count != 0));
}

TEST_CASE_METHOD(intercepting_fixture, "stream::apply sets partly_queued if it fails after its first batch",
                 "[stream][error]") {
    auto words = require_value(stream.allocate_words<int>(1));
    const std::vector operations(300, value_operation::write(require_value(words.at(0)), 1));
    const std::size_t skip_count = GENERATE(0U, 1U);
    simulator->fail({"cuStreamBatchMemOp", skip_count});
    CHECK(require_error(stream.apply(operations)).partly_queued() == (skip_count != 0));
}

TEST_CASE_METHOD(context_fixture, "stream::launch queues nothing if any grid dimension is zero", "[kernel]") {
    auto data = require_value(stream.allocate<float>(1));
    for (const dimensions grid : {dimensions{0, 1, 1}, {1, 0, 1}, {1, 1, 0}})
        require_value(stream.launch(scale, {grid, 1}, data, 1.0F, 1U));
    CHECK(simulator->calls_made(call::launch_kernel) == 0);
}

}  // namespace custody::testing
