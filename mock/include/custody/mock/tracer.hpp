#pragma once

#include <custody/driver.hpp>

#include <string_view>

namespace custody::mock {

/// Counts and logs the calls that it forwards to another driver, which may be the real one.
///
/// All methods are thread-safe. The tracer may be destroyed before the objects created from its driver.
class tracer {
public:
    /// Receives one line for each driver call after that call returns, such as
    /// "cuMemFree(address=0x200000000000) = CUDA_SUCCESS". Invocations are serialized, and the line is valid
    /// only during the invocation. A logger must not throw or call the driver.
    using logger = std::function<void(std::string_view)>;

    /// Creates a tracer that keeps a copy of `traced`. If `log` is empty, calls are only counted.
    explicit tracer(const custody::driver& traced, logger log = {});

    /// Returns the driver to pass to the code under test. It provides the same entry points as the traced
    /// driver. A copy of it may outlive this object.
    const custody::driver& driver() const noexcept { return driver_; }

    /// Returns the total number of driver calls so far, including those that failed.
    std::size_t calls_made() const noexcept;
    /// Returns the number of calls of the entry point `call` so far, including those that failed.
    std::size_t calls_made(call_id call) const noexcept;

private:
    struct state;

    std::shared_ptr<state> state_;
    custody::driver driver_;
};

}  // namespace custody::mock
