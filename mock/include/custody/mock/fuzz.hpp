#pragma once

#include <custody/mock/simulator.hpp>

namespace custody::mock {

/// The schedule, fault and payload that a fuzzer input encodes. Every input is valid. Missing header bytes
/// count as 0, which selects `schedule::latest` and no fault.
struct fuzz_case {
    /// The number of bytes at the start of an input that encode the schedule, the seed and the fault.
    static constexpr std::size_t header_size = 8;

    /// Decodes `input`, which must outlive `payload`.
    explicit fuzz_case(std::span<const std::uint8_t> input) noexcept;

    /// The value for `simulator_options::schedule`.
    mock::schedule schedule = mock::schedule::latest;
    /// The value for `simulator_options::seed`.
    std::uint64_t seed = 0;
    /// The fault to inject, if any.
    std::optional<fault_spec> fault;
    /// The bytes after the header, which the fuzz target may interpret freely.
    std::span<const std::uint8_t> payload;
};

/// The code under test. It receives a new simulator and the `fuzz_case::payload` of the input, and must
/// release everything that it creates before it returns.
using fuzz_target = std::function<void(simulator&, std::span<const std::uint8_t> payload)>;

/// Runs `program` on a new simulator with the schedule and fault that `input` encodes, waits for its queued
/// work, and returns the findings, including leaks. If the fault was injected, `finding_kind::not_modelled`
/// findings are omitted.
/// @param options Configures the simulator. Its `schedule` and `seed` are replaced by those in `input`.
std::vector<finding> run_fuzz_case(std::span<const std::uint8_t> input, const fuzz_target& program,
                                   simulator_options options = {});

/// Implements the body of an `LLVMFuzzerTestOneInput`: runs `run_fuzz_case` on the `size` bytes at `data`,
/// and returns 0 if there are no findings. Otherwise it prints the findings and the input to standard error,
/// and aborts the process.
/// @param options Configures the simulator. Its `schedule` and `seed` are replaced by those in the input.
int fuzz(const std::uint8_t* data, std::size_t size, const fuzz_target& program,
         simulator_options options = {});

}  // namespace custody::mock
