#pragma once

#include <custody/custody.hpp>
#include <custody/mock/simulator.hpp>

#include <cmath>
#include <cstdlib>
#include <iostream>

// Shared by the examples' `main` functions: selects a driver, runs the example and reports its results.
namespace example {

/// Counts how many of an example's results differ from the values computed on the host.
struct check_summary {
    /// Records a mismatch if `actual` differs from `expected` by more than `tolerance`, or is NaN.
    void expect_near(double actual, double expected, double tolerance = 0) {
        ++value_count;
        if (!(std::abs(actual - expected) <= tolerance)) ++mismatch_count;
    }

    std::size_t value_count = 0;
    std::size_t mismatch_count = 0;
};

using example_function = custody::result<check_summary> (*)(const custody::driver&);

/// Runs `body`, prints its error or its summary, and returns an exit status.
inline int run_and_report(example_function body, const custody::driver& cuda) {
    const auto summary = body(cuda);
    if (!summary) {
        std::cerr << summary.error() << '\n';
        return EXIT_FAILURE;
    }
    const auto [value_count, mismatch_count] = summary.value();
    std::cout << "Checked " << value_count << " values: " << mismatch_count << " mismatches\n";
    return value_count > 0 && mismatch_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/// The exit status that CTest is configured to report as a skipped test.
inline constexpr int skipped_exit_status = 77;

/// Runs `body` on the real driver. Returns `skipped_exit_status` if the driver cannot be loaded.
inline int run_on_gpu(example_function body) {
    const auto cuda = custody::driver::load();
    if (!cuda) {
        std::cout << "No GPU is available (" << cuda.error().kind() << ")\n";
        return skipped_exit_status;
    }
    const auto name =
        custody::and_then(custody::device::at(cuda.value(), 0), [](const auto& gpu) { return gpu.name(); });
    std::cout << "Using the GPU: " << (name ? name.value() : name.error().message()) << '\n';
    return run_and_report(body, cuda.value());
}

/// Runs `body` on the simulator. Fails if the simulator reports a finding, such as a race or a leak.
inline int run_on_simulator(example_function body) {
    std::cout << "Using the simulator\n";
    const custody::mock::simulator gpu;
    const int status = run_and_report(body, gpu.driver());
    const auto findings = gpu.findings();
    for (const auto& finding : findings) std::cerr << finding << '\n';
    return findings.empty() ? status : EXIT_FAILURE;
}

/// Runs `body` on the GPU if there is one, and on the simulator otherwise.
inline int run_on_gpu_or_simulator(example_function body) {
    const int status = run_on_gpu(body);
    return status == skipped_exit_status ? run_on_simulator(body) : status;
}

}  // namespace example
