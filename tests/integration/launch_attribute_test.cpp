// Tests the optional fields of launch_config: cooperative launches, clusters and overlapping launches.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

const image& get_launch_attribute_kernels() {
    static const image compiled_image = require_value(compile(R"(
#include <custody/device/prelude.hpp>
using namespace custody;
__global__ void iota(span<int> output) { for (const auto i : grid_stride(output.size())) output[i] = i; }
// Terminates only if all blocks of the grid run concurrently.
__global__ void await_all_blocks(unsigned* arrival_count, span<unsigned> observed_counts) {
    atomicAdd(arrival_count, 1);
    while (atomicAdd(arrival_count, 0) < block_count()) {}
    observed_counts[block_index()] = *static_cast<volatile unsigned*>(arrival_count);
})"));
    return compiled_image;
}

struct launch_attribute_fixture : context_fixture {
    using context_fixture::context_fixture;

    /// Launches `function` on `output`, with one thread per block.
    result<void> launch_in_clusters(const auto& function, dimensions grid, dimensions cluster) {
        return stream.launch(function, launch_config{.grid = grid, .block = 1, .cluster = cluster}, output);
    }

    custody::module loaded_module = require_value(context.load(get_launch_attribute_kernels()));
    kernel<void(span<int>)> iota = require_value(loaded_module.kernel<void(span<int>)>("iota"));
    buffer<int> output = require_value(stream.allocate<int>(4));
};

struct cooperative_launch_fixture : launch_attribute_fixture {
    kernel<void(unsigned*, span<unsigned>)> await_all_blocks =
        require_value(loaded_module.kernel<void(unsigned*, span<unsigned>)>("await_all_blocks"));
    buffer<unsigned, 0> arrival_count = require_value(stream.allocate<unsigned, 0>({}));
    buffer<unsigned> observed_counts = require_value(stream.allocate<unsigned>(5));
};

}  // namespace

TEST_CASE_METHOD(cooperative_launch_fixture,
                 "a cooperative launch runs all blocks concurrently, on a stream and in a graph",
                 "[kernel][graph]") {
    const launch_config cooperative_config{.grid = 5, .block = 1, .cooperative = true};
    if (GENERATE(true, false)) {
        require_value(stream.launch(await_all_blocks, cooperative_config, arrival_count, observed_counts));
    } else {
        const auto recorder = require_value(context.make_recording());
        require_value(recorder.launch(await_all_blocks, cooperative_config, arrival_count, observed_counts));
        require_value(stream.replay(require_value(recorder.finish())));
    }
    CHECK(require_value(stream.download(observed_counts)) == std::vector(5, 5U));
}

TEST_CASE_METHOD(cooperative_launch_fixture,
                 "stream::launch rejects a cooperative grid that exceeds the device's occupancy",
                 "[kernel]") {
    const unsigned max_block_count =
        require_value(await_all_blocks.occupancy(256)) *
        require_value(require_value(context.device()).get(attribute::multiprocessors));
    const error failure = require_error(stream.launch(
        await_all_blocks, launch_config{.grid = max_block_count + 1, .block = 256, .cooperative = true},
        arrival_count, observed_counts));
    CHECK(failure == errc::invalid_launch);
    CHECK(failure.numbers()[1] == max_block_count);
}

TEST_CASE_METHOD(launch_attribute_fixture,
                 "stream::launch rejects a cluster size that does not divide the grid", "[kernel]") {
    CHECK(require_error(launch_in_clusters(iota, 4, 3)).message() == contains_substring{"does not divide"});
    CHECK(require_error(launch_in_clusters(iota, {2, 3, 1}, {1, 2, 1})).message() ==
          contains_substring{"does not divide"});
    CHECK(require_error(launch_in_clusters(iota, {2, 2, 3}, {1, 1, 2})).message() ==
          contains_substring{"does not divide"});
}

TEST_CASE_METHOD(launch_attribute_fixture, "stream::launch rejects a cluster size outside the portable range",
                 "[kernel]") {
    CHECK(require_error(launch_in_clusters(iota, {4, 4}, {4, 4})).message() == contains_substring{"1 to 8"});
    CHECK(require_error(launch_in_clusters(iota, 4, 0)) == errc::invalid_launch);
    CHECK(require_error(launch_in_clusters(iota, 4, {std::uint64_t{1} << 63, 2})) == errc::invalid_launch);
}

TEST_CASE_METHOD(launch_attribute_fixture, "kernel::prefer_shared_percent accepts at most 100 percent",
                 "[kernel]") {
    require_value(iota.prefer_shared_percent(50));
    CHECK(require_error(iota.prefer_shared_percent(101)) == errc::out_of_range);
}

TEST_CASE_METHOD(launch_attribute_fixture,
                 "kernel::allow_large_clusters raises the cluster size limit to the device's", "[kernel]") {
    require_value(iota.allow_large_clusters());
    require_value(launch_in_clusters(iota, 10, 10));
    CHECK(require_error(launch_in_clusters(iota, 64, 64)) == errc::invalid_launch);
    CHECK(require_value(stream.download(output)) == std::vector{0, 1, 2, 3});
}

TEST_CASE_METHOD(launch_attribute_fixture,
                 "launch_config::cluster sets the cluster size that the kernel observes", "[kernel]") {
    if (simulator) return;  // This test requires a GPU.

    const auto hopper_module = compile_and_load(
        "__global__ void get_cluster_size(int* output) { output[blockIdx.x] = __clusterSizeInBlocks(); }",
        {.target = architecture{9, 0}});
    require_value(
        launch_in_clusters(require_value(hopper_module.kernel<void(int*)>("get_cluster_size")), 4, 2));
    CHECK(require_value(stream.download(output)) == std::vector(4, 2));
}

TEST_CASE("stream::launch fails with errc::unsupported for an attribute that the device lacks",
          "[kernel][device]") {
    const launch_attribute_fixture fixture{{.attributes = {{CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0},
                                                           {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 0}}}};
    auto values = require_value(fixture.stream.allocate<int>(1));
    CHECK(require_error(fixture.stream.launch(fixture.iota,
                                              launch_config{.grid = 1, .block = 1, .cluster = 1}, values)) ==
          errc::unsupported);
    CHECK(require_error(fixture.stream.launch(
              fixture.iota, launch_config{.grid = 1, .block = 1, .cooperative = true}, values)) ==
          errc::unsupported);
}

TEST_CASE_METHOD(context_fixture,
                 "launch_config::unsafe_overlaps_previous works with a kernel that waits for its input",
                 "[kernel][unsafe]") {
    const auto loaded_module = compile_and_load(R"(
        __global__ void wait_and_increment(float* value) {
            asm volatile("griddepcontrol.wait;" ::: "memory");
            *value += 1;
        })",
                                                {.target = architecture{9, 0}});
    const auto wait_and_increment = require_value(loaded_module.kernel<void(float*)>("wait_and_increment"));
    auto value = require_value(stream.upload_value(2.0F));
    require_value(stream.launch(scale, {1, 1}, value, 3.0F, 1U));
    require_value(stream.launch(
        wait_and_increment, launch_config{.grid = 1, .block = 1, .unsafe_overlaps_previous = true}, value));
    CHECK(require_value(stream.download(value)) == 7);
}

}  // namespace custody::testing
