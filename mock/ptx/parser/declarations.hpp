#pragma once

#include "ptx/parser/lexer.hpp"

namespace custody::mock::ptx {

/// Returns the state space that `directive` names, such as ".shared", or `std::nullopt` if it names none.
std::optional<state_space> parse_state_space(std::string_view directive) noexcept;

/// Parses the tokens that follow a state-space directive: qualifiers, a type and one declarator. If `is_list`
/// is true, parses a comma-separated list of declarators and a ';'. Throws `syntax_error`.
std::vector<variable> parse_variables(lexer& tokens, state_space space, bool is_list);

/// Returns the encoding of `literal` as a `value_type`, converting between `f32` and `f64` if necessary.
std::uint64_t convert_literal(const operand& literal, type value_type) noexcept;

}  // namespace custody::mock::ptx
