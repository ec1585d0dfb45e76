#pragma once

#include "image/image_variable.hpp"

#include <custody/result.hpp>

#include <string_view>
#include <vector>

namespace custody::detail {

inline constexpr std::string_view utf8_byte_order_mark = "\xef\xbb\xbf";

/// Returns `text` without a leading UTF-8 byte-order mark.
std::string_view strip_byte_order_mark(std::string_view text) noexcept;

/// Converts PTX to the form that the driver accepts: ASCII with LF line endings. The driver rejects a
/// byte-order mark, and non-ASCII bytes even in a comment. Line numbers are preserved. Fails with
/// `errc::invalid_image` if `text` is not PTX.
result<std::string> normalize_ptx(std::string_view text);

/// Returns the `.global` and `.const` variables that the PTX in `text` declares.
std::vector<image_variable> find_ptx_variables(std::string_view text);

}  // namespace custody::detail
