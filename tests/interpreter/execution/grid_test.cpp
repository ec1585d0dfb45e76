// Synchronization between blocks, and the cooperative and cluster launch attributes.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

using grid_kernel = kernel<void(int*)>;

/// A grid-wide barrier that waits until `*arrival_count` reaches `expected_count`.
constexpr const char* atomic_barrier_source = R"(
    __device__ void arrive_and_wait(int* arrival_count, int expected_count) {
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrival_count, 1);
            while (*(volatile int*)arrival_count < expected_count) {}
            __threadfence();
        }
        __syncthreads();
    })";

/// A kernel body in which each block writes seven cluster registers as the decimal digits of one number. It
/// also runs both `griddepcontrol` instructions, which must not block.
constexpr const char* cluster_kernel_body = R"(
    asm volatile("griddepcontrol.wait;" ::: "memory");
    const dim3 cluster_count = __clusterGridDimInClusters(), cluster_index = __clusterIdx();
    const dim3 cluster_size = __clusterDim(), block_index = __clusterRelativeBlockIdx();
    int digits = __clusterDimIsSpecified();
    const unsigned values[] = {cluster_count.x, cluster_index.x, cluster_size.y, block_index.x,
                               __clusterSizeInBlocks(), __clusterRelativeBlockRank()};
    for (const unsigned digit : values) digits = 10 * digits + digit;
    out[blockIdx.y * gridDim.x + blockIdx.x] = digits;
    asm volatile("griddepcontrol.launch_dependents;");)";

struct grid_fixture : context_fixture {
    using context_fixture::context_fixture;

    /// Compiles a kernel whose `body` can use `int* out` and call `arrive_and_wait`.
    grid_kernel compile_kernel(const std::string& body, architecture target = {8, 0}) const {
        const std::string source =
            std::string{atomic_barrier_source} + "__global__ void run(int* out) {" + body + '}';
        return require_value(compile_and_load(source, {.target = target}).kernel<void(int*)>("run"));
    }

    /// Loads the kernel in grid_sync.cu.
    /// @param build_variant "release" or "debug" for the PTX from nvcc, or "nvrtc" to compile the source.
    grid_kernel load_grid_sync_kernel(const std::string& build_variant) const {
        const std::filesystem::path include_directory = CUDA_INCLUDE_DIR;
        const auto loaded_module =
            build_variant != "nvrtc"
                ? require_value(
                      context.load_file(get_data_path("kernels/grid_sync." + build_variant + ".ptx")))
                : compile_and_load(read_text(get_data_path("kernels/cooperative/grid_sync.cu")),
                                   {.include_paths = {include_directory, include_directory / "cccl"}});
        return require_value(loaded_module.kernel<void(int*)>("run"));
    }

    /// Launches `test_kernel` on `output_count` zeros, and returns their final values or the kernel's fault.
    result<std::vector<int>> run_kernel(const grid_kernel& test_kernel, const launch_config& config,
                                        std::size_t output_count) const {
        auto output = require_value(stream.allocate<int>(output_count));
        require_value(stream.launch(test_kernel, config, output));
        return stream.download(output);
    }

    bool has_cluster_support() const {
        return require_value(require_value(context.device()).compute_capability()) >= architecture{9, 0};
    }
};

/// Runs kernels whose grid-wide barrier cannot complete. It always uses a simulator, with a small step
/// budget.
struct grid_fault_fixture : grid_fixture {
    grid_fault_fixture() : grid_fixture{mock::simulator_options{.step_budget = 100'000}} {}

    /// Checks that `test_kernel` fails with `expected_status` and one finding of `expected_kind` that
    /// contains `expected_text`.
    void check_fault(const grid_kernel& test_kernel, const launch_config& config, CUresult expected_status,
                     mock::finding_kind expected_kind, const char* expected_text) {
        expected_findings = {expected_kind};
        CHECK(require_error(run_kernel(test_kernel, config, 4096)).status() == expected_status);
        CHECK(simulator->misuse().at(0).text == contains_substring{expected_text});
    }
};

}  // namespace

TEST_CASE_METHOD(grid_fixture, "grid_group::sync synchronizes the blocks of a cooperative launch",
                 "[interpreter][sync]") {
    constexpr int block_size = 80;
    constexpr int block_count = 6;
    constexpr int thread_count = block_count * block_size;
    const auto test_kernel = load_grid_sync_kernel(GENERATE("release", "debug", "nvrtc"));
    std::vector<int> expected;
    for (int thread_rank = 0; thread_rank < thread_count; ++thread_rank) {
        expected.push_back((thread_rank + 4 * block_size) % thread_count);
        for (int round = 0; round < 4; ++round)
            expected.back() += 1000 * ((thread_rank / block_size + round) % block_count);
    }
    for (int launch_index = 0; launch_index < 2; ++launch_index) {
        auto actual = require_value(run_kernel(
            test_kernel, {.grid = {3, 2}, .block = block_size, .cooperative = true}, 2 * expected.size()));
        actual.resize(expected.size());
        CHECK(actual == expected);
    }
}

TEST_CASE_METHOD(grid_fixture, "an atomic barrier synchronizes the blocks of a cooperative launch",
                 "[interpreter][sync]") {
    const auto test_kernel = compile_kernel(R"(
        __shared__ int block_value;
        if (threadIdx.x == 0) out[1 + blockIdx.x] = block_value = 10 * (blockIdx.x + 1);
        arrive_and_wait(out, gridDim.x);
        const int next_block_value = out[1 + (blockIdx.x + 1) % gridDim.x];
        arrive_and_wait(out, 2 * gridDim.x);
        if (threadIdx.x == 39) out[1 + blockIdx.x] = 100 * block_value + next_block_value;)");
    CHECK(require_value(run_kernel(test_kernel, {.grid = 3, .block = 40, .cooperative = true}, 4)) ==
          std::vector{6, 1020, 2030, 3010});
}

TEST_CASE_METHOD(grid_fixture, "the cluster registers report each block's position in its cluster",
                 "[interpreter][kernel]") {
    if (!has_cluster_support()) {
        WARN("skipped: clusters require compute capability 9.0");
        return;
    }
    const auto test_kernel = compile_kernel(cluster_kernel_body, {9, 0});
    CHECK(require_value(
              run_kernel(test_kernel, {.grid = {4, 2}, .block = 1, .cluster = dimensions{2, 2}}, 8)) ==
          std::vector{1202040, 1202141, 1212040, 1212141, 1202042, 1202143, 1212042, 1212143});
}

TEST_CASE_METHOD(grid_fixture, "the cluster registers report one block per cluster if no cluster size is set",
                 "[interpreter][kernel]") {
    if (!has_cluster_support()) {
        WARN("skipped: clusters require compute capability 9.0");
        return;
    }
    const auto test_kernel = compile_kernel(cluster_kernel_body, {9, 0});
    CHECK(require_value(run_kernel(test_kernel, {2, 1}, 2)) == std::vector{201010, 211010});
}

TEST_CASE_METHOD(grid_fault_fixture, "grid_group::sync traps in a non-cooperative launch",
                 "[interpreter][sync][simulator]") {
    check_fault(load_grid_sync_kernel("release"), {2, 32}, CUDA_ERROR_LAUNCH_FAILED, mock::finding_kind::trap,
                "traps");
}

TEST_CASE_METHOD(grid_fault_fixture, "an atomic barrier exceeds the step budget in a non-cooperative launch",
                 "[interpreter][sync][simulator]") {
    check_fault(compile_kernel("arrive_and_wait(out, gridDim.x);"), {2, 32}, CUDA_ERROR_LAUNCH_TIMEOUT,
                mock::finding_kind::step_budget, "in one block");
}

TEST_CASE_METHOD(grid_fault_fixture, "an atomic barrier exceeds the step budget if one block exits before it",
                 "[interpreter][sync][simulator]") {
    check_fault(compile_kernel("if (blockIdx.x != 7) arrive_and_wait(out, gridDim.x);"),
                {.grid = 100, .block = 64, .cooperative = true}, CUDA_ERROR_LAUNCH_TIMEOUT,
                mock::finding_kind::step_budget, "no block of its grid");
}

}  // namespace custody::testing
