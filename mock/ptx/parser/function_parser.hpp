#pragma once

#include "ptx/parser/lexer.hpp"

namespace custody::mock::ptx {

/// Parses the tokens that follow `.entry` or `.func`, and resolves the function's registers, variables and
/// labels. Throws `syntax_error`.
function parse_function(lexer& tokens, bool is_kernel);

}  // namespace custody::mock::ptx
