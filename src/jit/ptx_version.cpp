#include "jit/ptx_version.hpp"

#include "image/image_state.hpp"

#include <charconv>
#include <cstring>

namespace custody::detail {
namespace {

/// Returns the newest PTX ISA version that a driver supports. It advances with each CUDA version except 12.6.
version get_max_ptx_version(version driver_version) noexcept {
    return {driver_version.major - 4, driver_version.major == 12 && driver_version.minor >= 6
                                          ? driver_version.minor - 1
                                          : driver_version.minor};
}

/// Returns the operand of the `.version` directive, or an empty view unless `code` is PTX from `compile`.
std::string_view find_declared_ptx_version(const image& code) noexcept {
    constexpr std::string_view directive = "\n.version ";
    const std::size_t position =
        get_state(code).recompile_to_cubin ? code.ptx().find(directive) : std::string_view::npos;
    if (position == std::string_view::npos) return {};
    const std::string_view after_directive = code.ptx().substr(position + directive.size());
    return after_directive.substr(0, after_directive.find('\n'));
}

}  // namespace

bool has_newer_major_ptx_version(version driver_version, const image& code) noexcept {
    const std::string_view declared_version = find_declared_ptx_version(code);
    int major = 0;
    std::from_chars(declared_version.data(), declared_version.data() + declared_version.size(), major);
    return major > get_max_ptx_version(driver_version).major;
}

image clamp_ptx_version(version driver_version, const image& code) {
    const version max_version = get_max_ptx_version(driver_version);
    const std::string max_version_text =
        std::to_string(max_version.major) + '.' + std::to_string(max_version.minor);
    const std::string_view declared_version = find_declared_ptx_version(code);
    if (strverscmp(std::string{declared_version}.c_str(), max_version_text.c_str()) <= 0) return code;
    auto patched_state = std::make_shared<image_state>(get_state(code));
    patched_state->bytes.replace(static_cast<std::size_t>(declared_version.data() - code.ptx().data()),
                                 declared_version.size(), max_version_text);
    return to_image(std::move(patched_state));
}

}  // namespace custody::detail
