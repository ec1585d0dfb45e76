#pragma once

#include "jit/jit_options.hpp"

// The test oracle for the JIT option marshaller. It is written from cuda.h and from observed driver behavior,
// and shares no code or table with the marshaller.
namespace custody::fuzz {

/// The options that a pair of option arrays encodes, and the output slots that the driver writes to.
struct decoded_options {
    link_options options;
    std::span<char> info_log;
    std::span<char> error_log;
    void** wall_time = nullptr;
    void** threads_per_block = nullptr;
    std::vector<void**> log_sizes;
};

/// Decodes the option arrays as the driver would. Aborts on a repeated key, an unknown key or an invalid
/// value.
decoded_options decode_options(std::span<const CUjit_option> keys, std::span<void*> values);

/// Returns true if the driver would reject, ignore or crash on any of `options` in `scope`.
bool violates_option_rules(const link_options& options, const detail::jit_environment& scope);

}  // namespace custody::fuzz
