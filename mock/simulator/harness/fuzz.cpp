#include "simulator/harness/fault_sweep.hpp"

#include <custody/mock/fuzz.hpp>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace custody::mock {

// Each parameter is encoded in separate bytes, so that a small mutation changes only one of them.
fuzz_case::fuzz_case(std::span<const std::uint8_t> input) noexcept
    : payload(input.subspan(std::min(input.size(), header_size))) {
    const auto read_little_endian = [&](std::size_t offset, std::size_t byte_count) {
        std::uint64_t value = 0;
        for (std::size_t index = offset; index < std::min(offset + byte_count, input.size()); ++index)
            value |= std::uint64_t{input[index]} << 8 * (index - offset);
        return value;
    };
    schedule = static_cast<mock::schedule>(std::min<std::uint64_t>(read_little_endian(0, 1) % 4, 2));
    seed = read_little_endian(1, 3);
    // Most programs make few calls, so three of four values of byte 7 put the fault among the first 256
    // calls.
    const std::uint64_t skip_count =
        read_little_endian(5, 1) + (read_little_endian(7, 1) % 4 == 3 ? read_little_endian(6, 1) << 8 : 0);
    if (const std::uint64_t mode = read_little_endian(4, 1) % 4; mode != 0)
        fault = {{}, skip_count, static_cast<mock::fault>(mode - 1)};
}

std::vector<finding> run_fuzz_case(std::span<const std::uint8_t> input, const fuzz_target& program,
                                   simulator_options options) {
    const fuzz_case test_case{input};
    options.schedule = test_case.schedule;
    options.seed = test_case.seed;
    simulator gpu{std::move(options)};
    gpu.driver().on_cleanup_failure([](const error&) {});
    if (test_case.fault) gpu.fail(*test_case.fault);
    program(gpu, test_case.payload);
    return test_case.fault ? collect_findings_with_fault(gpu, *test_case.fault) : gpu.findings();
}

int fuzz(const std::uint8_t* data, std::size_t size, const fuzz_target& program, simulator_options options) {
    const std::span input{data, size};
    const std::vector<finding> findings = run_fuzz_case(input, program, std::move(options));
    if (findings.empty()) return 0;
    for (const finding& entry : findings) std::cerr << entry << '\n';
    std::cerr << "To replay, pass these bytes to custody::mock::run_fuzz_case: {";
    for (const std::uint8_t& byte : input) std::cerr << (&byte == data ? "" : ", ") << unsigned{byte};
    std::cerr << "}\n";
    std::abort();
}

}  // namespace custody::mock
