// Generates the operands of instruction cases, and the kernel that runs them.
#pragma once

#include "interpreter/instructions/instruction_cases.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace custody::testing {

/// The number of operand combinations on which each case runs.
inline constexpr std::size_t samples_per_case = 4096;
/// The number of edge values of each type.
inline constexpr std::size_t edge_value_count = 48;

/// Returns the bits of the operand `operand_index`, of the PTX type `type`, in the sample `sample_index`. The
/// first samples pair every edge value with every other, and the remaining ones are pseudorandom.
std::uint64_t generate_operand_bits(const std::string& type, std::size_t operand_index,
                                    std::size_t sample_index);

/// Returns the value that `bits` represents in `type`, which is "f16", "bf16", "f32" or "f64".
double decode_float(const std::string& type, std::uint64_t bits);

/// Returns the PTX of a kernel `run(const u64* operands, u64* results)` for blocks of 256 threads, with one
/// thread per sample. For each of `cases` in order, `operands` has four rows and `results` has one. A row has
/// `samples_per_case` elements.
std::string generate_instruction_ptx(std::span<const instruction_case> cases);

}  // namespace custody::testing
