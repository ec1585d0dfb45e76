#include "support/fixtures.hpp"

#include <bit>
#include <sstream>
#include <thread>

namespace custody::testing {
namespace {

/// Returns the edges in the DOT text of `recorded_graph`, in the form "0>1 0>2".
std::string format_edges(const graph& recorded_graph) {
    std::string edges;
    std::istringstream lines{require_value(recorded_graph.dot())};
    for (std::string line; std::getline(lines, line);) {
        if (line.find(" -> ") == std::string::npos) continue;
        std::erase_if(
            line, [](char character) { return character == ' ' || character == '-' || character == ';'; });
        edges += (edges.empty() ? "" : " ") + line;
    }
    return edges;
}

struct graph_fixture : context_fixture {
    recording recorder = require_value(context.make_recording());
    buffer<float> data = require_value(stream.upload(std::vector{1.0F, 2.0F}));
};

struct graph_update_fixture : graph_fixture {
    /// Records a copy of `factor` to `data[0]`, followed by `launch_count` multiplications of `data` by it.
    recording record_scaling(float factor, int launch_count) {
        auto new_recorder = require_value(context.make_recording());
        require_value(new_recorder.copy(require_value(stream.upload(std::vector{factor})),
                                        require_value(data.slice(0, 1))));
        for (int i = 0; i < launch_count; ++i)
            require_value(new_recorder.launch(scale, {1, 2}, data, factor, data.size()));
        return new_recorder;
    }
};

/// Provides a graph that doubles `data`, copies it to `host_copy` and increments `run_count` in a callback.
struct replay_fixture : graph_fixture {
    replay_fixture() {
        require_value(recorder.launch(scale, {1, 2}, data, 2.0F, data.size()));
        require_value(recorder.copy(data, host_copy));
        require_value(recorder.call([counter = run_count] { ++*counter; }));
        recorded_graph = require_value(recorder.finish());
    }

    host_buffer<float> host_copy = require_value(context.allocate_host<float>(2));
    std::shared_ptr<int> run_count = std::make_shared<int>(0);
    graph recorded_graph;
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "work_queue commands give the same result on a stream and in a graph",
                 "[graph][stream]") {
    using int_triple = std::array<int, 3>;
    auto input = require_value(context.allocate_host<int>(4));
    auto output = require_value(context.allocate_host<int>(4));
    auto sums = require_value(stream.allocate<int>(4));
    auto pattern = require_value(stream.allocate<int_triple, 3>({3, 3, 3}));
    auto array = require_value(stream.allocate_array<int, 2>({2, 2}));
    int run_count = 0;
    const auto enqueue_commands = [&](const work_queue& queue) {
        // This buffer is destroyed before any replay.
        auto scratch = require_value(stream.allocate<int>(4));
        require_value(queue.call(uses{writes(input)},
                                 [&](std::span<int> values) { std::ranges::fill(values, ++run_count); }));
        require_value(queue.copy(input, scratch));
        require_value(queue.launch(add, {1, 4}, scratch, sums, sums, sums.size()));
        require_value(queue.launch(add, {0, 4}, scratch, sums, sums, sums.size()));
        require_value(queue.copy(require_value(pitched(sums, extent{2, 2})), array));
        require_value(queue.copy(array, require_value(pitched(input, extent{2, 2}))));
        require_value(queue.copy(input, output));
        require_value(queue.fill(require_value(pattern.slice({1, 1, 1}, {2, 2, 2})), int_triple{1, 2, 3}));
    };
    if (GENERATE(true, false)) {
        for (int i = 0; i < 3; ++i) enqueue_commands(stream);
    } else {
        const auto recorder = require_value(context.make_recording());
        enqueue_commands(recorder);
        const auto recorded_graph = require_value(recorder.finish());
        CHECK(run_count == 0);
        for (int i = 0; i < 3; ++i) require_value(make_stream().replay(recorded_graph));
    }
    CHECK(require_value(stream.download(output)) == std::vector(4, 6));
    const auto pattern_values = require_value(stream.download(pattern));
    CHECK(std::ranges::count(pattern_values, int_triple{1, 2, 3}) == 8);
    CHECK(pattern_values.back() == int_triple{1, 2, 3});
}

TEST_CASE_METHOD(graph_fixture,
                 "recording::finish derives only the necessary edges from the declared accesses",
                 "[graph][sync]") {
    auto input = require_value(stream.allocate<int>(4));
    auto sums = require_value(stream.allocate<int>(4));
    // The trailing comments give the node indices.
    require_value(recorder.fill(require_value(input.slice(0, 2)), 1));             // 0
    require_value(recorder.fill(require_value(input.slice(2, 2)), 2));             // 1
    require_value(recorder.launch(add, {1, 4}, input, input, sums, sums.size()));  // 2
    require_value(recorder.launch(add, {1, 4}, input, sums, sums, sums.size()));   // 3
    require_value(recorder.launch(scale, {1, 2}, data, 2.0F, data.size()));        // 4
    require_value(recorder.fill(require_value(input.slice(1, 1)), 0));             // 5
    require_value(recorder.call([] {}));                                           // 6
    const auto recorded_graph = require_value(recorder.finish());
    CHECK(format_edges(recorded_graph) == "1>2 0>2 2>3 3>5 5>6 4>6");
    require_value(stream.replay(recorded_graph));
    CHECK(require_value(stream.download(sums)) == std::vector{3, 3, 6, 6});
}

TEST_CASE_METHOD(graph_fixture, "graph::dot labels a node with its index, kernel name and accesses",
                 "[graph]") {
    require_value(recorder.call([] {}));
    require_value(recorder.launch(scale, {1, 2}, data, 2.0F, data.size()));
    const auto recorded_graph = require_value(recorder.finish());
    CHECK(require_value(recorded_graph.dot()) ==
          contains_substring{"1 [label=\"scale\\nwrites " + to_string(data.id()) + ", bytes 0 to 8\"]"});
}

TEST_CASE_METHOD(graph_fixture, "graph::dot escapes special characters in a kernel name", "[graph]") {
    const auto loaded_module = compile_and_load("template <int*> __global__ void g() {} __device__ int m;",
                                                {.instantiate = {"g<&m>"}});
    require_value(recorder.launch(require_value(loaded_module.kernel<void()>("g<&m>")), {1, 1}));
    CHECK(require_value(require_value(recorder.finish()).dot()) == contains_substring{"g<&amp;m>"});
}

TEST_CASE_METHOD(replay_fixture,
                 "stream::replay fails with errc::busy while a guard holds a conflicting range",
                 "[graph][host_memory]") {
    {
        const auto guard = require_value(host_copy.read());
        CHECK(require_error(stream.replay(recorded_graph)) == errc::busy);
    }
    require_value(stream.replay(recorded_graph));
    require_value(stream.synchronize());
    CHECK(*run_count == 1);
}

TEST_CASE_METHOD(replay_fixture,
                 "stream::replay is ordered by its accesses and keeps its graph and operands alive",
                 "[graph][sync][lifetime]") {
    const auto other_stream = make_stream();
    stall_stream(other_stream);
    require_value(other_stream.fill(data, 5));
    require_value(stream.replay(recorded_graph));
    require_value(other_stream.fill(data, 0));
    require_value(recorded_graph.close());
    require_value(data.close());
    require_value(common_module.close());
    CHECK(require_value(host_copy.read())[1] == 10);
    require_value(stream.synchronize());
    CHECK(*run_count == 1);
    CHECK(run_count.use_count() == 1);
}

TEST_CASE_METHOD(replay_fixture, "stream::replay fails with errc::closed for a closed graph",
                 "[graph][lifetime]") {
    require_value(recorded_graph.close());
    CHECK(require_error(stream.replay(recorded_graph)) == errc::closed);
}

TEST_CASE_METHOD(graph_update_fixture, "graph::update changes later replays but not those already queued",
                 "[graph][lifetime]") {
    const auto recorded_graph = require_value(record_scaling(2, 1).finish());
    const std::array updates{record_scaling(3, 1), record_scaling(5, 2)};
    stall_stream(stream);
    require_value(stream.replay(recorded_graph));
    CHECK(require_value(recorded_graph.update(updates[0])) == graph_update::in_place);
    require_value(stream.replay(recorded_graph));
    CHECK(require_value(recorded_graph.update(updates[1])) == graph_update::rebuilt);
    require_value(stream.replay(recorded_graph));
    CHECK(require_value(stream.download(data)) == std::vector{125.0F, 300.0F});
}

TEST_CASE_METHOD(graph_update_fixture, "graph::update consumes its recording", "[graph]") {
    const auto recorded_graph = require_value(record_scaling(2, 1).finish());
    const recording consumed_recorder = record_scaling(3, 1);
    require_value(recorded_graph.update(consumed_recorder));
    CHECK(require_error(recorded_graph.update(consumed_recorder)) == errc::closed);
    CHECK(require_error(consumed_recorder.fill(data, 0)) == errc::closed);
}

TEST_CASE_METHOD(graph_update_fixture, "graph::update rejects a recording of another context",
                 "[graph][context]") {
    const auto recorded_graph = require_value(record_scaling(2, 1).finish());
    CHECK(require_error(recorded_graph.update(require_value(
              require_value(context::create(cuda)).make_recording()))) == errc::context_mismatch);
}

TEST_CASE_METHOD(graph_fixture,
                 "module variables order recorded launches regardless of when they are first viewed",
                 "[graph][module][sync]") {
    const auto loaded_module = compile_and_load(R"(
        __constant__ int step; __device__ int total;
        __global__ void advance() { total += step; })");
    const auto advance = require_value(loaded_module.kernel<void()>("advance"));
    require_value(recorder.launch(advance, {1, 1}));
    const auto step = require_value(loaded_module.variable<int>("step"));
    require_value(recorder.fill(step, 10));
    require_value(recorder.launch(advance, {1, 1}));
    require_value(recorder.launch(advance, {1, 1}));
    const auto recorded_graph = require_value(recorder.finish());
    CHECK(format_edges(recorded_graph) == "0>1 1>2 2>3");
    require_value(stream.replay(recorded_graph));

    const auto total = require_value(loaded_module.variable<int>("total"));
    CHECK(require_value(make_stream().download(total)) == std::vector{20});
    stall_stream(stream);
    require_value(stream.replay(recorded_graph));
    CHECK(require_value(make_stream().download(total)) == std::vector{50});
}

TEST_CASE_METHOD(graph_fixture,
                 "a graph with many disjoint writes completes them and reports its callback's failure",
                 "[graph][callback]") {
    auto values = require_value(stream.allocate<int>(100));
    std::vector<int> expected(100);
    for (std::size_t i = 0; i < 100; i += 2)
        require_value(recorder.fill(require_value(values.at(i)), expected[i] = 7));
    require_value(recorder.call([]() -> result<void> { return error{errc::file_error}; }));
    stall_stream(stream);
    require_value(stream.replay(require_value(recorder.finish())));
    require_value(stream.replay(require_value(require_value(context.make_recording()).finish())));
    std::vector<int> actual(100);
    CHECK(require_error(make_stream().copy(values, actual)) == errc::file_error);
    CHECK(actual == expected);
}

TEST_CASE_METHOD(graph_fixture, "stream::replay accepts an empty graph", "[graph]") {
    require_value(stream.replay(require_value(recorder.finish())));
    require_value(stream.synchronize());
}

TEST_CASE_METHOD(graph_fixture, "recording rejects an invalid command and remains usable", "[graph]") {
    CHECK(require_error(recorder.launch(scale, {1, 2000}, data, 2.0F, data.size())) == errc::invalid_launch);
    CHECK(require_error(recorder.copy(data, data)) == errc::overlap);
    require_value(recorder.fill(data, 1));
    require_value(recorder.finish());
}

TEST_CASE_METHOD(graph_fixture, "recording::finish fails after an exception in unsafe_scope",
                 "[graph][unsafe]") {
    require_value(recorder.fill(data, 1));
    CHECK(require_error(recorder.unsafe_scope(
              uses{}, [](CUstream) { throw std::runtime_error{"scope failed"}; })) == errc::exception_thrown);
    CHECK(require_error(recorder.finish()) == errc::invalid_argument);
}

TEST_CASE_METHOD(graph_fixture, "destroying owners on any thread does not invalidate a stream capture",
                 "[graph][lifetime][unsafe]") {
    const auto create_owner_of_each_type = [&] {
        const auto busy_stream = std::make_shared<custody::stream>(make_stream());
        const auto array =
            std::make_shared<array_buffer<int>>(require_value(busy_stream->allocate_array<int>(4)));
        auto owners = std::make_shared<std::tuple<buffer<int>, host_buffer<int>, managed_buffer<int>, texture,
                                                  custody::module, pinned<std::string>, graph>>(
            require_value(busy_stream->allocate<int>(4)),
            require_value(context.allocate_host<int>(4, {.write_combined = true})),
            require_value(busy_stream->allocate_managed<int>(4)), require_value(texture::over(*array)),
            require_value(context.load(get_common_kernels())),
            require_value(context.pin(std::string(100, 'x'))),
            require_value(require_value(context.make_recording()).finish()));
        return std::shared_ptr<void>{std::make_shared<std::array<std::shared_ptr<void>, 3>>(
            std::array<std::shared_ptr<void>, 3>{busy_stream, array, owners})};
    };
    std::array owner_sets{create_owner_of_each_type(), create_owner_of_each_type()};
    const driver_table& raw_driver = cuda.unsafe_table();
    const auto destroy_owners_and_clear = [&](CUstream capturing_stream, float* values) {
        owner_sets[0].reset();
        std::thread{[&] { owner_sets[1].reset(); }}.join();
        return check(
            raw_driver(call::memset_d32_async, std::bit_cast<CUdeviceptr>(values), 0, 1, capturing_stream));
    };

    SECTION("a capture that custody began") {
        require_value(recorder.unsafe_scope(uses{writes(data)}, destroy_owners_and_clear));
        require_value(recorder.launch(scale, {1, 2}, data, 2.0F, data.size()));
        require_value(stream.replay(require_value(recorder.finish())));
        CHECK(require_value(stream.download(data)) == std::vector{0.0F, 4.0F});
    }
    SECTION("a capture that another library began") {
        const auto external_stream = make_stream();
        CUgraph captured_graph = nullptr;
        require_value(check(raw_driver(call::stream_begin_capture, external_stream.unsafe_handle(),
                                       CU_STREAM_CAPTURE_MODE_GLOBAL)));
        require_value(destroy_owners_and_clear(external_stream.unsafe_handle(),
                                               std::bit_cast<float*>(data.unsafe_handle())));
        CHECK(raw_driver(call::stream_end_capture, external_stream.unsafe_handle(), &captured_graph) ==
              CUDA_SUCCESS);
        require_value(check(raw_driver(call::graph_destroy, captured_graph)));
    }
}

}  // namespace custody::testing
