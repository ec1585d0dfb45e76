#pragma once

#include "ptx/execution/memory.hpp"
#include "ptx/parser/program.hpp"

#include <custody/launch_config.hpp>

#include <functional>
#include <span>

// The entry point of the PTX interpreter: decode a kernel once, then run it for each launch.
namespace custody::mock::ptx {

/// Thrown when a kernel uses a feature that the interpreter does not implement. `what()` is a noun phrase
/// that names the feature.
struct unsupported_error : std::runtime_error {
    using runtime_error::runtime_error;
};

/// Returns the device address of a variable in global or constant memory.
using variable_address_resolver = std::function<std::uint64_t(const variable&)>;

/// The inputs of one launch.
struct launch_request {
    launch_config config;
    /// The kernel's arguments, each at the `variable::offset` of its parameter.
    std::span<const std::byte> arguments;
    global_memory& memory;
    /// The maximum number of ops that the warps of one block may execute in total. Exceeding it is a fault.
    std::uint64_t step_budget;
    /// The value of `%nsmid`. It must not be 0.
    unsigned multiprocessor_count;
    /// Receives each finding that does not terminate the kernel. The text has the form of
    /// `kernel_fault::message`.
    std::function<void(finding_kind, const std::string&)> report_finding;
    /// Receives the output of each device-side `printf` call.
    std::function<void(std::string_view)> print_output;
};

/// A kernel and every function that it can call, decoded to bytecode. It runs one launch at a time.
class kernel {
public:
    /// Decodes the kernel `entry`. Throws `unsupported_error` if it, or a function that it references, uses
    /// an unimplemented feature.
    ///
    /// @param linked_program Contains `entry`, and must outlive this object.
    /// @param resolve_address Is called only during construction.
    kernel(const program& linked_program, program::definition<function> entry,
           const variable_address_resolver& resolve_address);
    kernel(const kernel&) = delete;
    kernel& operator=(const kernel&) = delete;
    ~kernel();

    /// Runs every block on the calling thread: sequentially, or round-robin if the launch is cooperative.
    ///
    /// Throws `kernel_fault`, whose message ends with the block, thread and line. Other exceptions from
    /// `request.memory` propagate unchanged.
    void run(const launch_request& request);

private:
    struct state;
    std::unique_ptr<state> state_;
};

}  // namespace custody::mock::ptx
