// The driver calls that a recording makes.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

TEST_CASE_METHOD(intercepting_fixture,
                 "recording::fill captures on one reused stream if the driver rejects a memset node",
                 "[graph][fill]") {
    auto data = require_value(stream.allocate<int>(2));
    const auto recorder = require_value(context.make_recording());
    fail_call(call::graph_add_memset_node, CUDA_ERROR_INVALID_VALUE);  // as a driver may do for pool memory
    require_value(recorder.fill(data, 7));
    CHECK(count_calls_during(call::stream_create,
                             [&] { require_value(recorder.fill(data.slice(1, 1), 8)); }) == 0);
    require_value(stream.replay(require_value(recorder.finish())));
    CHECK(require_value(stream.download(data)) == std::vector{7, 8});
}

TEST_CASE_METHOD(driver_fixture, "recording::copy splits a copy whose pitch would exceed the driver's limit",
                 "[graph][copy]") {
    constexpr std::size_t gibibyte = std::size_t{1} << 30;
    std::vector<std::size_t> source_pitches;
    const auto observed_context = require_value(context::primary(
        cuda.with(call::graph_add_memcpy_node,
                  [&](CUgraphNode* node, CUgraph parent_graph, const CUgraphNode* dependencies,
                      std::size_t dependency_count, const CUDA_MEMCPY3D* parameters, CUcontext copy_context) {
                      source_pitches.push_back(parameters->srcPitch);
                      return cuda.unsafe_table()(call::graph_add_memcpy_node, node, parent_graph,
                                                 dependencies, dependency_count, parameters, copy_context);
                  })));
    const auto replay_stream = require_value(observed_context.make_stream());
    auto source = require_value(replay_stream.allocate<char>(2 * gibibyte + 1));
    auto destination = require_value(replay_stream.allocate<char>(source.size()));
    require_value(replay_stream.fill(source.at(2 * gibibyte), 'z'));
    const auto recorder = require_value(observed_context.make_recording());
    require_value(recorder.copy(source, destination));
    require_value(replay_stream.replay(require_value(recorder.finish())));
    CHECK(source_pitches == std::vector<std::size_t>{gibibyte, gibibyte, 1});
    CHECK(require_value(replay_stream.download(require_value(destination.at(2 * gibibyte)))) == 'z');
}

TEST_CASE_METHOD(context_fixture, "recording::unsafe_scope does not run its function after finish",
                 "[graph][unsafe]") {
    const auto recorder = require_value(context.make_recording());
    require_value(recorder.finish());
    bool has_run = false;
    CHECK(require_error(recorder.unsafe_scope(uses<>{}, [&](CUstream) { has_run = true; })) == errc::closed);
    CHECK_FALSE(has_run);
}

}  // namespace custody::testing
