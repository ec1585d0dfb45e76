#pragma once

#include <custody/mock/simulator.hpp>

#include <cstdlib>
#include <iostream>
#include <span>

// NOLINTNEXTLINE(readability-identifier-naming): fuzzing engines require this name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace custody::fuzz {

/// Decodes a fuzzer input as a sequence of values. Once the input is exhausted, every value is 0.
class input_reader {
public:
    input_reader(const std::uint8_t* data, std::size_t size) noexcept : remaining_(data, size) {}

    bool has_remaining_bytes() const noexcept { return !remaining_.empty(); }

    /// Reads `sizeof(Integer)` bytes in little-endian order.
    template <class Integer>
    Integer read_integer() noexcept {
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < sizeof(Integer) && has_remaining_bytes();
             ++i, remaining_ = remaining_.subspan(1))
            value |= std::uint64_t{remaining_[0]} << 8 * i;
        return static_cast<Integer>(value);
    }
    /// Reads one byte and returns a value in [0, `count`). `count` must be at most 256.
    std::size_t read_index(std::size_t count) noexcept { return read_integer<std::uint8_t>() % count; }
    bool read_bool() noexcept { return read_index(2) == 1; }

    template <class Range>
    auto& pick_element(Range& range) noexcept {
        return range[read_index(std::size(range))];
    }

    /// True if a driver call is configured to fail.
    bool injects_fault = false;

private:
    std::span<const std::uint8_t> remaining_;
};

/// Prints `property` and aborts unless `condition` holds.
inline void require(bool condition, std::string_view property) {
    if (condition) return;
    std::cerr << "property violated: " << property << '\n';
    std::abort();
}

inline void require_no_findings(const mock::simulator& gpu) {
    const auto findings = gpu.findings();
    for (const mock::finding& finding : findings) std::cerr << finding << '\n';
    require(findings.empty(), "the simulator reports no findings");
}

/// Decodes from `input` whether a driver call fails, its index, and the fault mode: once, persistently, or
/// with a sticky error.
inline void configure_fault_injection(mock::simulator& gpu, input_reader& input) {
    gpu.driver().on_cleanup_failure([](const error&) {});
    const std::size_t mode = input.read_index(4);
    const std::size_t call_index = input.read_integer<std::uint16_t>() % 1024;
    input.injects_fault = mode != 0;
    if (input.injects_fault) gpu.fail_call(call_index, static_cast<mock::fault>(mode - 1));
}

}  // namespace custody::fuzz
