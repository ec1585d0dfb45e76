#pragma once

#include <custody/driver.hpp>
#include <custody/mock/finding.hpp>
#include <custody/mock/kernel_stub.hpp>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace custody::mock {

class call_dispatcher;

/// Selects when the simulator runs queued work. Races are detected under every schedule.
enum class schedule : std::uint8_t {
    latest,    ///< Work runs only when the host could otherwise observe that it has not run.
    earliest,  ///< Work runs as soon as it is enqueued.
    random,    ///< `simulator_options::seed` determines when, and in which order, work runs.
};

/// Configures a `simulator`. The defaults model one NVIDIA H200.
struct simulator_options {
    /// The number of devices.
    int devices = 1;
    /// The memory capacity of each device. Large allocations use host memory only where they are accessed.
    std::size_t memory_bytes = 150'109'880'320;
    /// The CUDA version that the driver supports. The driver rejects PTX from a newer version, so the default
    /// is at least the version of the toolkit.
    version driver_version = std::max(version{13, 0}, version{CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10});
    /// The device attributes whose values differ from those of an H200.
    std::map<CUdevice_attribute, int> attributes{};
    /// The approximate number of instructions that the warps of one block may execute in total. A kernel that
    /// exceeds it faults with a `finding_kind::step_budget` finding.
    std::uint64_t step_budget = 100'000'000;
    /// The pairs of device ordinals that can access each other's memory. If it has no value, all devices can.
    std::optional<std::vector<std::pair<int, int>>> peers{};
    /// The entry points that the driver does not provide, such as "cuMemAllocManaged". Entry points that are
    /// newer than `driver_version` are also missing.
    std::vector<std::string> missing_calls{};
    /// Selects when queued work runs.
    mock::schedule schedule = mock::schedule::latest;
    /// The seed for `schedule::random`.
    std::uint64_t seed = 0;
    /// How long a host wait may be blocked by a stream that waits for a value in memory, with no driver call
    /// and no completed work, before it is reported as a deadlock.
    std::chrono::milliseconds value_wait_timeout{1'000};
    /// How long a host wait may be blocked by a running host function, with no driver call and no completed
    /// work, before it is reported as a deadlock.
    std::chrono::milliseconds callback_timeout{30'000};
    /// If true, every completed operation is recorded for `simulator::write_timeline`.
    bool records_timeline = false;
};

/// Selects how long an injected fault lasts.
enum class fault : std::uint8_t {
    once,          ///< Only the selected call fails.
    from_then_on,  ///< The selected call and every later matching call fail.
    sticky,        ///< The device faults: queued work is discarded, and every later call that needs it fails.
};

/// Specifies which driver call fails, and how. A release that is made to fail still takes effect, so a leak
/// finding always means that the program never tried to release the object.
struct fault_spec {
    /// The entry point that fails, such as "cuMemHostAlloc". If it is empty, every call matches.
    std::string call{};
    /// The number of matching calls that run normally before the fault.
    std::size_t skip_count = 0;
    /// How long the fault lasts.
    fault mode = fault::once;
    /// The error to return. The default is the most likely error of each failing call, or
    /// `CUDA_ERROR_LAUNCH_FAILED` for `fault::sticky`.
    std::optional<CUresult> status{};
};

/// Prints the call of `simulator::fail` or `simulator::fail_call` that injects the fault `spec`.
std::ostream& operator<<(std::ostream& out, const fault_spec& spec);

/// A CUDA driver that needs no GPU. By default it runs queued work as late as CUDA allows, and it reuses
/// handles immediately. It records a `finding` wherever a real driver would crash or hide a defect.
///
/// All methods are thread-safe. The simulator may be destroyed before the objects created from its driver.
class simulator {
public:
    /// Creates a simulator whose driver is already initialized.
    explicit simulator(simulator_options options = {});

    /// Returns the driver to pass to the code under test. A copy of it may outlive this object.
    const custody::driver& driver() const noexcept { return driver_; }

    /// Runs all queued work that can run, blocks until its host functions return, and returns every finding
    /// so far. The result includes a leak for each live object and a deadlock for each stream that is still
    /// blocked, so call this after the program has released its objects.
    std::vector<finding> findings() const;
    /// Runs all queued work that can run, blocks until its host functions return, and returns every finding
    /// so far. Live objects and blocked streams are not findings here, so this may be called while objects
    /// are in use.
    std::vector<finding> misuse() const;

    /// Makes later launches of every kernel that matches `name` run `stub` on the host instead. It replaces
    /// an earlier stub with the same `name`.
    /// @param name An unqualified, qualified or mangled kernel name.
    void replace_kernel(std::string name, kernel_stub stub);

    /// Runs all queued work that can run, blocks until its host functions return, and returns the text that
    /// kernels have printed since the previous call.
    std::string take_printed();

    /// Tells the race detector that the host, or the calling host function, reads `bytes` now. It has no
    /// effect unless `bytes` is pinned, registered or managed memory.
    void host_reads(std::span<const std::byte> bytes) const;
    /// Tells the race detector that the host, or the calling host function, writes `bytes` now. It has no
    /// effect unless `bytes` is pinned, registered or managed memory.
    void host_writes(std::span<const std::byte> bytes) const;

    /// Injects the fault `spec` into a later driver call, and cancels any earlier fault.
    /// @throws std::invalid_argument if `spec.call` names a call that the simulator does not model.
    void fail(const fault_spec& spec);
    /// Injects a fault into the driver call that follows the next `skip_count` calls, and cancels any earlier
    /// fault.
    void fail_call(std::size_t skip_count, fault mode = fault::once) { fail({{}, skip_count, mode}); }
    /// Injects a fault into the next call of the entry point `call`, and cancels any earlier fault.
    void fail_call(call_id call, fault mode = fault::once) { fail({get_call_description(call).symbol, 0, mode}); }
    /// Returns true if the fault from the latest `fail` or `fail_call` has been injected into a driver call.
    bool was_fault_injected() const;
    /// Makes later allocations fail with `CUDA_ERROR_OUT_OF_MEMORY` if the memory in use on their device
    /// would exceed `limit_bytes`.
    void cap_memory(std::size_t limit_bytes);

    /// Returns the total number of driver calls so far, including those that failed.
    std::size_t calls_made() const;
    /// Returns the number of calls of the entry point `call` so far, including those that failed.
    std::size_t calls_made(call_id call) const;

    /// Resets the primary context of device `ordinal`, as a call of `cudaDeviceReset` in another library
    /// would. It blocks until the work in that context has completed.
    /// @throws std::out_of_range if there is no such device.
    void reset_primary_context(int ordinal = 0);

    /// Returns the JIT options that the latest call of the entry point `call` received, with the values that
    /// they had on entry. The result is empty if there has been no such call.
    std::map<CUjit_option, std::uintptr_t> options_received(call_id call) const;

    /// Runs all queued work that can run, blocks until its host functions return, and writes the completed
    /// operations to `out` as JSON that Perfetto can open, with one track for each stream.
    /// @throws std::logic_error unless `simulator_options::records_timeline` is true.
    void write_timeline(std::ostream& out) const;

private:
    friend call_dispatcher& get_call_dispatcher(const simulator& gpu) noexcept;

    std::shared_ptr<call_dispatcher> dispatcher_;
    custody::driver driver_;
};

/// Configures `sweep_faults` and `fail_each_call`.
struct sweep_options {
    /// The options of the simulator that is created for each run.
    simulator_options simulator_config{};
    /// If set, is called with each new simulator before the fault is armed and the program runs.
    std::function<void(simulator&)> setup{};
    /// If the program makes more driver calls than this, the sweep stops with a `finding_kind::incomplete`
    /// finding.
    std::size_t max_calls = 10'000;
};

/// Runs `program(driver)` repeatedly, each time on a new simulator with one injected fault, and returns the
/// findings of all runs, including leaks. Each driver call of the program fails once with each error that it
/// can return, with `fault::from_then_on`, and with `fault::sticky`.
///
/// Returning an error after a fault, or recovering from it, is not a finding. The first run has no fault; if
/// it has findings, only those are returned. If it returns an error, the result is a
/// `finding_kind::incomplete` finding, because the calls after the error could not be tested.
std::vector<finding> sweep_faults(const std::function<result<void>(const custody::driver&)>& program,
                                  const sweep_options& options);

/// Runs `program(driver)` repeatedly with a fault injected into each of its driver calls, and returns the
/// findings of all runs; see `sweep_faults` for the faults. `program` may return any type. If it returns a
/// `result`, an error counts as a failure of the program.
template <class Program>
std::vector<finding> fail_each_call(Program&& program, const sweep_options& options = {}) {
    const auto run_program = [&](const custody::driver& cuda) -> result<void> {
        if constexpr (requires {
                          { program(cuda).error() } -> std::convertible_to<error>;
                      }) {
            if (auto program_result = program(cuda); !program_result) return program_result.error();
        } else {
            static_cast<void>(program(cuda));
        }
        return success();
    };
    return sweep_faults(run_program, options);
}

/// Runs `program(driver)` repeatedly with a fault injected into each of its driver calls, using the default
/// `sweep_options`, and returns the findings of all runs.
/// @param setup Is called with each new simulator before the program runs, for example to register kernel
/// stubs.
template <class Program, std::invocable<simulator&> Setup>
std::vector<finding> fail_each_call(Program&& program, Setup setup) {
    return fail_each_call(program, sweep_options{.setup = std::move(setup)});
}

}  // namespace custody::mock
