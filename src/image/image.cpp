#include "image/binary_validator.hpp"
#include "image/bounded_read.hpp"
#include "image/image_state.hpp"
#include "image/ptx_text.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody {
namespace {

result<image> make_image(std::string contents, std::string name) {
    return map(detail::image_state::create(std::move(contents), std::move(name)), detail::to_image);
}

}  // namespace

result<std::shared_ptr<detail::image_state>> detail::image_state::create(std::string contents,
                                                                         std::string name) {
    auto state = std::make_shared<image_state>();
    state->name = std::move(name);
    CUSTODY_TRY_ASSIGN(auto metadata, validate_binary_image(contents));
    if (metadata) {
        state->bytes = std::move(contents);
        state->kind = metadata->kind;
        state->has_ptx = metadata->has_ptx;
        state->variables = std::move(metadata->variables);
        state->may_have_unlisted_variables = metadata->may_have_unlisted_variables;
    } else {
        CUSTODY_TRY_ASSIGN(state->bytes, normalize_ptx(contents));
        state->variables = find_ptx_variables(state->bytes);
    }
    return state;
}

result<image> image::from_bytes(std::span<const std::byte> bytes, call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<image> {
        CUSTODY_TRY(detail::validate_image_size(bytes.size(), max_bytes));
        return make_image(
            std::string{std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()}},
            "input");
    });
}

result<image> image::from_ptx(std::string_view text, call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<image> {
        CUSTODY_TRY_ASSIGN(const auto new_image, from_bytes(std::as_bytes(std::span{text})));
        if (new_image.kind() != image_kind::ptx)
            return error{errc::invalid_image, "text is a binary image, not PTX"};
        return new_image;
    });
}

result<image> image::read_file(const std::filesystem::path& path, call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<image> {
        auto new_image = and_then(detail::read_bounded_file(path, max_bytes), [&](std::string contents) {
            return make_image(std::move(contents), path);
        });
        if (new_image) return new_image;
        const std::string cause{new_image.error().detail()};
        return new_image.error().with_detail(cause.empty() ? path.string() : path.string() + ": " + cause);
    });
}

image_kind image::kind() const noexcept { return state_->kind; }
std::span<const std::byte> image::bytes() const noexcept { return std::as_bytes(std::span{state_->bytes}); }
std::string_view image::ptx() const noexcept {
    return kind() == image_kind::ptx ? state_->bytes : std::string_view{};
}
std::string_view image::name() const noexcept { return state_->name; }
std::string_view image::log() const noexcept { return state_->log; }

result<std::string> image::get_mangled_name(std::string_view expression, call_site site) const noexcept {
    return detail::run_api_call(site, [&]() -> result<std::string> {
        const auto entry = state_->symbols_by_expression.find(expression);
        if (entry != state_->symbols_by_expression.end()) return entry->second;
        return error{errc::not_found, "expression is not listed in compile_options::instantiate"}.with_detail(
            std::string{expression});
    });
}

}  // namespace custody
