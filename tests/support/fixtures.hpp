#pragma once

#include "support/assertions.hpp"
#include "support/files.hpp"

#include <custody/custody.hpp>
#include <custody/mock/simulator.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace custody::testing {

using findings = std::vector<mock::finding>;
using namespace std::chrono_literals;

/// Returns true if CUSTODY_TEST_DRIVER selects the real driver, and false if it selects the simulator.
bool is_gpu_driver();

/// Returns the value of the environment variable `variable_name`, or `default_value` if it is unset.
/// scripts/verify sets such variables to make some tests run longer.
std::size_t get_environment_number(const char* variable_name, std::size_t default_value);

/// Blocks a stream with a host callback until `unblock` or the destructor is called.
class stream_blocker {
public:
    explicit stream_blocker(const stream& blocked_stream);
    stream_blocker(const stream_blocker&) = delete;
    stream_blocker& operator=(const stream_blocker&) = delete;
    ~stream_blocker() { unblock(); }

    void unblock() { *is_unblocked_ = true; }

private:
    std::shared_ptr<std::atomic<bool>> is_unblocked_ = std::make_shared<std::atomic<bool>>(false);
};

/// Provides the driver under test. CUSTODY_TEST_TUNING enables (`on`) or disables (`off`) the block cache and
/// the copy threads; if it is unset, the driver's defaults apply.
///
/// The destructor checks that no cleanup failure was reported, and that the simulator's findings are exactly
/// `expected_findings`.
class driver_fixture {
public:
    /// Uses the driver that CUSTODY_TEST_DRIVER selects.
    driver_fixture();
    /// Uses a simulator configured with `options`, regardless of CUSTODY_TEST_DRIVER.
    explicit driver_fixture(const mock::simulator_options& options);
    driver_fixture(const driver_fixture&) = delete;
    driver_fixture& operator=(const driver_fixture&) = delete;
    ~driver_fixture();

    /// Synchronizes `target_stream` through its raw handle, so that custody neither observes the completion
    /// nor consumes a pending error.
    void synchronize_raw_handle(const custody::stream& target_stream) const;

    /// Empty when the test runs on a GPU.
    std::optional<mock::simulator> simulator;
    custody::driver cuda;
    /// The driver's tuning before CUSTODY_TEST_TUNING is applied. The destructor restores it.
    const tuning initial_tuning = cuda.tuning();
    /// The errors that the driver's cleanup handler has received.
    std::vector<error> cleanup_failures;
    /// The kinds of the findings that the test causes on purpose, in order.
    std::vector<mock::finding_kind> expected_findings;
    /// Makes the destructor ignore leaks and cleanup failures. Set it in a test that prevents the driver from
    /// releasing objects, or from reporting whether they are in use.
    bool may_leak = false;

private:
    void configure_driver();
};

/// Returns the kernels of common_kernels.cpp. The first call compiles them.
const image& get_common_kernels();

/// Provides the primary context of device 0, a stream and the common kernels.
struct context_fixture : driver_fixture {
    using driver_fixture::driver_fixture;

    /// Enqueues a kernel that keeps `target_stream` busy for `duration`, so that a missing dependency causes
    /// a wrong result on a GPU too.
    void stall_stream(const custody::stream& target_stream, std::chrono::milliseconds duration = 20ms) const;

    custody::stream make_stream() const { return require_value(context.make_stream()); }

    /// Compiles the CUDA C++ `source` with NVRTC and loads it into `context`.
    custody::module compile_and_load(std::string_view source, const compile_options& options = {}) const;

    custody::context context = require_value(context::primary(cuda));
    custody::stream stream = make_stream();
    custody::module common_module = require_value(context.load(get_common_kernels()));
    /// `scale(data, factor, count)` multiplies `count` elements by `factor` in place.
    kernel<void(float*, float, std::size_t)> scale =
        require_value(common_module.kernel<void(float*, float, std::size_t)>("scale"));
    /// `add(left, right, sum, count)` adds `count` pairs of elements.
    kernel<void(const int*, const int*, int*, std::size_t)> add =
        require_value(common_module.kernel<void(const int*, const int*, int*, std::size_t)>("add"));
};

}  // namespace custody::testing
