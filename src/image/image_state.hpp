#pragma once

#include "image/image_variable.hpp"

#include <custody/architecture.hpp>
#include <custody/image.hpp>

#include <functional>
#include <map>
#include <vector>

namespace custody::detail {

/// The validated bytes of an `image` and their metadata. Copies of an image share one immutable state.
struct image_state {
    /// Validates `contents` and takes ownership of them. Fails with `errc::invalid_image`.
    static result<std::shared_ptr<image_state>> create(std::string contents, std::string name);

    /// The string's own terminator provides the NUL byte that the driver requires after PTX.
    std::string bytes;
    std::string name;
    image_kind kind = image_kind::ptx;
    bool has_ptx = true;
    std::vector<image_variable> variables;
    /// True if the image may define variables that are not in `variables`, in parts that only the driver can
    /// read.
    bool may_have_unlisted_variables = false;

    /// The NVRTC log. Empty unless the image is the output of `compile`.
    std::string log;
    /// Maps each expression in `compile_options::instantiate` to its mangled name.
    std::map<std::string, std::string, std::less<>> symbols_by_expression;
    /// Compiles the original source to a cubin for a device. Set only for PTX that is the output of
    /// `compile`.
    std::function<result<image>(architecture)> recompile_to_cubin;
};

inline const image_state& get_state(const image& code) noexcept { return *private_access::get_state(code); }
inline image to_image(std::shared_ptr<const image_state> state) noexcept {
    return private_access::make<image>(std::move(state));
}

}  // namespace custody::detail
