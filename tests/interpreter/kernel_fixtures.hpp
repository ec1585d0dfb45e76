#pragma once

#include "support/fixtures.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace custody::testing {

/// Compiles and runs a short kernel on the driver under test. A run on a GPU confirms that a test's expected
/// values are those of the hardware.
struct kernel_body_fixture : context_fixture {
    /// Launches a kernel with `config`, and returns the `output_count` elements of its output, which are
    /// initially zero. The test case runs twice: with optimization and as a debug build.
    /// @param body The kernel's statements. They can use the output `int* out` and `int tid`, the thread's
    /// index in the grid.
    /// @param declarations Source code to insert before the kernel.
    std::vector<int> run_kernel(const std::string& body, const launch_config& config,
                                std::size_t output_count, const std::string& declarations = {}) const {
        const debug_level debug = GENERATE(debug_level::none, debug_level::full);
        const auto loaded_module = compile_and_load(
            declarations +
                "\n__global__ void run(int* out) { const int tid = blockIdx.x * blockDim.x + threadIdx.x;" +
                body + '}',
            {.target = architecture{8, 0}, .debug = debug});
        auto output = require_value(stream.allocate<int>(output_count));
        require_value(stream.launch(require_value(loaded_module.kernel<void(int*)>("run")), config, output));
        return require_value(stream.download(output));
    }
};

/// Provides an input and an output buffer on a simulator with a small step budget, regardless of
/// CUSTODY_TEST_DRIVER. Use it for kernels that have undefined behavior or do not terminate on a GPU.
struct simulated_kernel_fixture : context_fixture {
    simulated_kernel_fixture() : context_fixture{mock::simulator_options{.step_budget = 100'000}} {}

    /// 64 ones.
    buffer<int> input = require_value(stream.upload(std::vector(64, 1)));
    /// 64 zeros.
    buffer<int> output = require_value(stream.allocate<int>(64));
};

}  // namespace custody::testing
