#pragma once

#include "image/image_state.hpp"

#include <string>
#include <string_view>

namespace custody::testing {

/// Validates `bytes` as an image, and returns the error message if that fails. Otherwise returns these words,
/// separated by spaces: "accepted"; "ptx" if the image has PTX; the symbol of each variable, after "const" if
/// it is constant; and "unlisted" if the image may have further variables.
inline std::string describe_image(std::string_view bytes) {
    const auto image_result = image::from_bytes(std::as_bytes(std::span{bytes}));
    if (!image_result) return image_result.error().message();
    const detail::image_state& state = detail::get_state(image_result.value());
    std::string description = state.has_ptx ? "accepted ptx" : "accepted";
    for (const auto& [symbol, is_constant] : state.variables)
        description += (is_constant ? " const " : " ") + symbol;
    return description + (state.may_have_unlisted_variables ? " unlisted" : "");
}

}  // namespace custody::testing
