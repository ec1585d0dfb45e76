#pragma once

#include "ptx/parser/syntax.hpp"

namespace custody::mock::ptx {

/// Returns the version in the leading `.version` directive of `source`, as 10 * major + minor, or
/// `std::nullopt` if `source` does not start with a valid one.
std::optional<unsigned> parse_isa_version(std::string_view source);

/// Parses the PTX text `source`, which the result owns. Throws `syntax_error` if it is malformed or uses an
/// undeclared symbol.
translation_unit parse_translation_unit(std::string source);

}  // namespace custody::mock::ptx
