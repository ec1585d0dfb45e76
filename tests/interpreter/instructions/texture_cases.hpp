#pragma once

#include "interpreter/texture_fixture.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace custody::testing {

/// One instruction, the texture or surface and the coordinates that it runs on, and the result recorded on a
/// GPU.
struct texture_case {
    /// The line of texture_results.txt that defines this case.
    std::string line;
    std::uint64_t expected_hash = 0;
    texture_config config;
    std::vector<std::byte> texels;
    /// The bits of the x, y and z coordinates of each sample.
    std::vector<std::uint32_t> coordinates;
    /// PTX in which `t` is the texture or surface object, and `x`, `y` and `z` are the coordinates. The data
    /// registers are `h0` to `h3` (16 bits), `r0` to `r3` (32 bits), or `d0` and `d1` (64 bits).
    std::string instruction;

    bool is_store() const noexcept { return instruction.starts_with("sust"); }
    /// Returns the PTX of a kernel `run(handle, coordinates, results)`. Each thread runs `instruction` on one
    /// sample and writes four 32-bit words to `results`.
    std::string generate_ptx() const;
};

/// Reads the cases from texture_results.txt, and their inputs from texture_inputs.bin.
std::vector<texture_case> read_texture_cases();

}  // namespace custody::testing
