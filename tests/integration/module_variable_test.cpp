// Tests views of a module's variables, and how variables order the module's launches.
#include "integration/sample_module.hpp"
#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE_METHOD(context_fixture,
                 "module::variable returns a view that is ordered against the module's launches",
                 "[module][sync]") {
    const auto other_stream = make_stream();
    auto loaded_module = require_value(context.load(get_sample_image()));
    const auto weigh = require_value(loaded_module.kernel<void(float*, unsigned)>("weigh"));
    auto data = require_value(stream.upload(std::vector(2, 1.0F)));
    stall_stream(stream);
    require_value(stream.launch(weigh, {1, 64}, data, 2U));

    // Both variables are first viewed after that launch was queued.
    const auto taps = require_value(loaded_module.variable<float>("taps"));
    const auto calls = require_value(loaded_module.variable<const int>("filter::calls"));
    require_value(loaded_module.close());

    require_value(other_stream.fill(taps, 10));
    require_value(stream.launch(weigh, {1, 64}, data, 2U));
    CHECK(require_value(other_stream.download(calls)) == std::vector{2});
    CHECK(require_value(other_stream.download(data)) == std::vector{10.0F, 20.0F});
}

TEST_CASE_METHOD(context_fixture,
                 "module::variable rejects an element type that does not fit the variable's size",
                 "[module]") {
    auto loaded_module = require_value(context.load(get_sample_image()));
    const auto calls = require_value(loaded_module.variable<const int>("filter::calls"));
    CHECK(require_error(loaded_module.variable<double>("calls")) == errc::size_mismatch);
}

TEST_CASE_METHOD(context_fixture,
                 "module::variable fails with errc::not_found for a name that is not a variable",
                 "[module]") {
    auto loaded_module = require_value(context.load(get_sample_image()));
    CHECK(require_error(loaded_module.variable<int>("missing")) == errc::not_found);
    CHECK(require_error(loaded_module.variable<int>("mixed")) == errc::not_found);
}

TEST_CASE_METHOD(context_fixture, "launches are serialized on a module variable that has no view",
                 "[module][sync][graph]") {
    const auto loaded_module = compile_and_load(R"(
        namespace { __device__ int word = 1; }
        __global__ void store_word(int value) { word = value; }
        __global__ void load_word(int* output) { *output = word; })");
    const auto store_word = require_value(loaded_module.kernel<void(int)>("store_word"));
    const auto load_word = require_value(loaded_module.kernel<void(int*)>("load_word"));
    const auto other_stream = make_stream();
    auto output = require_value(other_stream.allocate<int>(1));
    stall_stream(stream);
    if (GENERATE(true, false)) {
        require_value(stream.launch(store_word, {1, 1}, 42));
    } else {
        const auto recorder = require_value(context.make_recording());
        require_value(recorder.launch(store_word, {1, 1}, 42));
        require_value(stream.replay(require_value(recorder.finish())));
    }
    require_value(other_stream.launch(load_word, {1, 1}, output));
    CHECK(require_value(other_stream.download(output)) == std::vector{42});
}

TEST_CASE_METHOD(context_fixture, "launches are serialized if the image's variables cannot be enumerated",
                 "[module][sync]") {
    auto loaded_module = require_value(context.load_file(get_data_path("images/13.0/compressed.fatbin")));
    if (GENERATE(false, true))
        loaded_module = require_value(unsafe_adopt(context, require_value(unsafe_release(loaded_module))));
    const auto weigh = require_value(loaded_module.kernel<void(float*, unsigned)>("weigh"));
    const auto other_stream = make_stream();
    auto first_data = require_value(stream.allocate<float>(1));
    auto second_data = require_value(other_stream.allocate<float>(1));
    stall_stream(stream);
    require_value(stream.launch(weigh, {1, 64}, first_data, 1U));
    require_value(other_stream.launch(weigh, {1, 64}, second_data, 1U));
    require_value(other_stream.synchronize());
    CHECK(require_value(stream.query()) == progress::done);
    CHECK(require_value(other_stream.download(
              require_value(loaded_module.variable<const int>("filter::calls")))) == std::vector{2});
}

TEST_CASE_METHOD(context_fixture, "stream::launch passes a __constant__ variable only as a pointer to const",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(R"(
        __constant__ int table[1] = {3};
        __global__ void add_constant(const int* input, int* output) { *output = *input + table[0]; })");
    const auto add_constant = require_value(loaded_module.kernel<void(const int*, int*)>("add_constant"));
    const auto table = require_value(loaded_module.variable<int>("table"));
    auto output = require_value(stream.allocate<int>(1));
    CHECK(require_error(stream.launch(add_constant, {1, 1}, output, table)).message() ==
          contains_substring{"__constant__"});
    require_value(stream.launch(add_constant, {1, 1}, table, output));
    CHECK(require_value(stream.download(output)) == std::vector{6});
}

TEST_CASE_METHOD(context_fixture,
                 "a launch runs concurrently with a read of the module's __constant__ variable",
                 "[module][sync]") {
    const auto loaded_module = require_value(context.load(get_sample_image()));
    const auto taps = require_value(loaded_module.variable<const float>("taps"));
    const auto other_stream = make_stream();
    auto data = require_value(stream.allocate<float>(2));
    auto taps_copy = require_value(other_stream.allocate<float>(4));
    const auto weigh = require_value(loaded_module.kernel<void(float*, unsigned)>("weigh"));
    require_value(context.synchronize());
    stall_stream(stream, 300ms);
    require_value(stream.launch(weigh, {1, 64}, data, 2U));
    require_value(other_stream.copy(taps, taps_copy));
    require_value(other_stream.synchronize());
    CHECK(require_value(stream.query()) == progress::pending);
}

}  // namespace custody::testing
