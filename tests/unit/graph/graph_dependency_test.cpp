// The edges of a recorded graph, as `graph::dot` prints them.
#include "graph/graph_metadata.hpp"
#include "support/fixtures.hpp"

#include <algorithm>

namespace custody::testing {
namespace {

/// Returns the number of "->" in the DOT text of `recorded_graph`, whose labels must not contain '>'.
std::ptrdiff_t count_graph_edges(const graph& recorded_graph) {
    return std::ranges::count(require_value(recorded_graph.dot()), '>');
}

}  // namespace

TEST_CASE_METHOD(context_fixture,
                 "recording::launch orders launches if the image's variables cannot be enumerated",
                 "[graph][kernel]") {
    const auto loaded_module =
        require_value(context.load_file(get_data_path("images/13.0/compressed.fatbin")));
    const auto weigh = require_value(loaded_module.kernel<void(float*, unsigned)>("weigh"));
    const auto recorder = require_value(context.make_recording());
    for (int i = 0; i < 2; ++i)
        require_value(recorder.launch(weigh, {1, 64}, require_value(stream.allocate<float>(1)), 1U));
    CHECK(require_value(require_value(recorder.finish()).dot()) == contains_substring{"->"});
}

TEST_CASE_METHOD(context_fixture,
                 "graph_dependency_builder orders many readers after many writers with linearly many edges",
                 "[graph]") {
    constexpr std::size_t element_count = 200;
    auto source = require_value(stream.allocate<int>(element_count));
    auto copies = require_value(stream.allocate<int, 2>({element_count, element_count}));
    const auto recorder = require_value(context.make_recording());
    for (std::size_t i = 0; i < element_count; ++i) require_value(recorder.fill(source.at(i), 7));
    for (std::size_t i = 0; i < element_count; ++i) require_value(recorder.copy(source, copies.at(i)));
    const auto recorded_graph = require_value(recorder.finish());
    CHECK(count_graph_edges(recorded_graph) == 2 * element_count - 1);
    require_value(stream.replay(recorded_graph));
    CHECK(require_value(stream.download(copies)) == std::vector(element_count * element_count, 7));
}

TEST_CASE_METHOD(context_fixture, "graph_dependency_builder treats a read as a write after 256 readers",
                 "[graph]") {
    const auto source = require_value(stream.upload(std::vector{7}));
    auto copies = require_value(stream.allocate<int>(258));
    const auto recorder = require_value(context.make_recording());
    for (std::size_t i = 0; i < copies.size(); ++i) require_value(recorder.copy(source, copies.slice(i, 1)));
    // The 257th copy depends on the first 256, and the last copy depends on the 257th.
    CHECK(count_graph_edges(require_value(recorder.finish())) == 257);
}

TEST_CASE("graph_metadata::format_dot escapes a step's label", "[graph]") {
    const detail::graph_metadata metadata{
        .steps = {{"a\"b\\c&d", {}}}, .accesses = {}, .cross_context_operands = {}, .modules = {}};
    CHECK(metadata.format_dot() == contains_substring{R"([label="a\"b\\c&amp;d"])"});
}

}  // namespace custody::testing
