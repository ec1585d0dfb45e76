#pragma once

#include <string>
#include <vector>

namespace custody::testing {

/// One form of an instruction, which runs with the same operands on a GPU and on the simulator.
struct instruction_case {
    /// PTX in which `d` is the result and `a`, `b`, `c` and `e` are the operands.
    std::string code;
    /// The type of the result, followed by the type of each operand. "count" denotes a u32 with a small
    /// value.
    std::vector<std::string> types;
    /// The error bounds that the PTX ISA specifies for an approximate instruction. Both are 0 for an exact
    /// one.
    double relative_tolerance = 0;
    double absolute_tolerance = 0;
    /// The largest magnitude of the first operand for which the error bounds hold, or 0 if there is no limit.
    double max_operand_magnitude = 0;

    bool is_approximate() const noexcept { return relative_tolerance != 0 || absolute_tolerance != 0; }
};

/// Returns all cases, in the order of the lines of instruction_results.txt.
const std::vector<instruction_case>& get_instruction_cases();

}  // namespace custody::testing
