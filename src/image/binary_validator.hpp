#pragma once

#include "image/image_variable.hpp"

#include <custody/image.hpp>

#include <optional>
#include <vector>

namespace custody::detail {

/// The information that validation extracts from a binary image.
struct binary_metadata {
    image_kind kind = image_kind::cubin;
    bool has_ptx = false;
    /// The variables of every uncompressed PTX or cubin in the image.
    std::vector<image_variable> variables;
    /// True if some architecture has no uncompressed PTX or cubin, so that `variables` may be incomplete.
    bool may_have_unlisted_variables = false;
};

/// Validates that every offset and size in a cubin, fatbin, host object or archive, including nested images,
/// lies within `bytes`. Returns `std::nullopt` if `bytes` starts with the magic number of none of these
/// formats.
result<std::optional<binary_metadata>> validate_binary_image(std::string_view bytes);

}  // namespace custody::detail
