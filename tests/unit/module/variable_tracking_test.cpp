// How the variables of a module order its launches.
#include "module/module_state.hpp"
#include "unit/intercepting_fixture.hpp"

#include <thread>

namespace custody::testing {

TEST_CASE_METHOD(two_stream_fixture,
                 "module::variable orders its first view after a concurrent launch or replay",
                 "[module][sync]") {
    const auto loaded_module = require_value(context.load(require_value(
        compile("__constant__ int word = 7; __global__ void read_word(int* output) { *output = word; }"))));
    const auto read_word = require_value(loaded_module.kernel<void(int*)>("read_word"));
    const auto recorder = require_value(context.make_recording());
    require_value(recorder.launch(read_word, {1, 1}, data));
    const auto recorded_graph = require_value(recorder.finish());

    // The view is created after the launch has collected its accesses, and before it is submitted.
    std::jthread viewing_thread;
    intercept(call::stream_wait_event, [&] {
        viewing_thread = std::jthread{[&] { static_cast<void>(loaded_module.variable<int>("word")); }};
        const auto& state =
            static_cast<const detail::module_state&>(*detail::private_access::get_state(loaded_module));
        CHECK(wait_until([&] { return state.get_tracked_variables() != nullptr; }));
        stop_intercepting();
        return CUDA_SUCCESS;
    });
    require_value(GENERATE(true, false) ? other_stream.launch(read_word, {1, 1}, data)
                                        : other_stream.replay(recorded_graph));
    viewing_thread.join();
    require_value(stream.fill(loaded_module.variable<int>("word"), 8));
    require_value(stream.synchronize());
    CHECK(require_value(stream.download(data))[0] == 7);
}

TEST_CASE_METHOD(context_fixture,
                 "stream::launch does not serialize launches on constants or compiler-generated data",
                 "[module][kernel][sync]") {
    const auto loaded_module = compile_and_load(R"(
        __constant__ float factor = 2;
        __global__ void print_sine(double angle) {
            assert(angle == 0);
            if (angle != 0) printf("%f", sin(angle) * factor);
        })");
    const auto print_sine = require_value(loaded_module.kernel<void(double)>("print_sine"));
    require_value(stream.launch(print_sine, {1, 1}, 0.0));
    require_value(make_stream().launch(print_sine, {1, 1}, 0.0));
    CHECK(simulator->calls_made(call::stream_wait_event) == 0);
}

}  // namespace custody::testing
